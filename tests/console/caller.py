"""A script's view of the console: HTTP requests and the WebSocket."""

import asyncio
import base64
import json
import struct
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp

PATIENCE_S = 20


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Caller:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    @classmethod
    def of(cls, server):
        return cls(server.addresses["console"][1])

    async def request(self, method, path, **options):
        async with aiohttp.request(
            method, self.url + path, allow_redirects=False, **options
        ) as response:
            return Reply(response.status, response.headers, await response.text())

    async def get(self, path, **headers):
        return await self.request("GET", path, headers=headers)

    async def post(self, path, **fields):
        return await self.request("POST", path, json=fields)

    async def until(self, path, condition):
        async with asyncio.timeout(PATIENCE_S):
            while not condition(answer := (await self.get(path)).json):
                await asyncio.sleep(0.03)
        return answer

    @asynccontextmanager
    async def watching(self, map_id="test", **headers):
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(self.url + "/api/live", headers=headers) as socket,
        ):
            yield Watcher(socket, map_id)


class Watcher:
    def __init__(self, socket, map_id):
        self.socket = socket
        self.map_id = map_id

    async def ask(self, **wish):
        await self.socket.send_json({"watch": self.map_id, **wish})
        return await self.socket.receive_json(timeout=PATIENCE_S)

    async def until(self, condition, **wish):
        """The first frame that meets the condition. The wish goes with the first request."""
        async with asyncio.timeout(PATIENCE_S):
            while not condition(frame := await self.ask(**wish)):
                assert "error" not in frame, frame
                wish = {}
        return frame

    async def join(self, name):
        return await self.until(lambda frame: frame["you"] and frame["you"]["id"], join=name)


def cells_in(frame):
    records = struct.iter_unpack("<iHHBB", base64.b64decode(frame["actors"]))
    return {id: (x, y) for id, x, y, _, _ in records}
