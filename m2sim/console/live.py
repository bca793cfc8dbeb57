"""The page's WebSocket.

A browser asks for each frame once it has taken in the last. So nothing queues up behind a slow one,
one that stops asking or reading is dropped, and with none open nothing runs at all.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from aiohttp import WSMsgType, web

from m2sim.admin.requests import MAX_REQUEST_BYTES, Json, RequestError, require_gbk
from m2sim.console.chat import PrivateChat
from m2sim.console.details import describe_actor
from m2sim.console.feed import Feed
from m2sim.console.frames import MapFrame, take_frame
from m2sim.console.gate_endpoint import GateEndpoint
from m2sim.console.requests import ViewerMessage
from m2sim.server.m2 import M2
from m2sim.world.commands import Refused

if TYPE_CHECKING:
    from m2sim.console.avatar import Avatar

log = logging.getLogger(__name__)

FRAME_S = 0.1
MESSAGE_GAP_S = 0.01  # between a browser's other messages
PATIENCE_S = 10.0
MAX_VIEWERS = 16
MAX_NOTICES = 8  # between two frames; the oldest go


class Live:
    def __init__(self, m2: M2, feed: Feed, endpoint: GateEndpoint) -> None:
        self._m2 = m2
        self._feed = feed
        self._endpoint = endpoint
        self._map_frames: dict[str, MapFrame] = {}

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False)
        transport = request.transport
        if not transport or not socket.can_prepare(request):
            raise RequestError(400, "this path takes a WebSocket", "Upgrade")
        if self._feed.viewer_count >= MAX_VIEWERS:
            raise RequestError(429, f"{MAX_VIEWERS} browsers are open already")
        viewer = _Viewer(self._m2, self._feed, self._endpoint, self._map_frame)
        self._feed.viewer_count += 1
        try:
            await socket.prepare(request)
            await _converse(socket, viewer)
        except TimeoutError:
            log.info("dropped the browser at %s, which stopped taking frames", request.remote)
            transport.abort()
        except ConnectionError:
            pass
        finally:
            self._feed.viewer_count -= 1
            await viewer.leave()
        return socket

    def _map_frame(self, map_id: str) -> MapFrame:
        """Frames go to all browsers at the same moments, so one is kept briefly for the others."""
        if map_id not in self._map_frames:
            self._map_frames[map_id] = take_frame(self._m2.world, map_id)
            asyncio.get_running_loop().call_later(FRAME_S / 2, self._map_frames.pop, map_id)
        return self._map_frames[map_id]


async def _converse(socket: web.WebSocketResponse, viewer: "_Viewer") -> None:
    while True:
        async with asyncio.timeout(PATIENCE_S):
            message = await socket.receive()
            if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                return
            await asyncio.sleep(MESSAGE_GAP_S)
            try:
                reply = await viewer.handle(ViewerMessage.parse(message.data))
            except RequestError as problem:
                reply = problem.to_json()
            except Refused as refusal:
                reply = RequestError(409, str(refusal)).to_json()
            if reply:
                await socket.send_json(reply)


class _Viewer:
    """One browser: what it has been sent so far, and its player."""

    def __init__(
        self, m2: M2, feed: Feed, endpoint: GateEndpoint, frame_of: Callable[[str], MapFrame]
    ) -> None:
        self._m2 = m2
        self._feed = feed
        self._endpoint = endpoint
        self._frame_of = frame_of
        self._map_id = ""
        self._map_frame = MapFrame({}, {})
        self._last_serial = 0
        self._notices: deque[str] = deque(maxlen=MAX_NOTICES)
        self._avatar: Avatar | None = None
        self._chat = PrivateChat(m2, feed, lambda: self._avatar.id if self._avatar else 0)

    async def handle(self, message: ViewerMessage) -> Json | None:
        if message.leave or (self._avatar and self._avatar.is_gone):
            await self.leave()
        if message.join:
            self._join(message.join)
        if self._avatar and message.go:
            await self._avatar.go(message.go)
        if self._avatar and message.misbehave:
            await self._avatar.misbehave(message.misbehave)
        if message.say:
            await self._say(message.say)
        if not message.watch:
            return None
        if message.watch not in self._m2.world.definition.maps:
            raise RequestError(404, f"there is no map {message.watch!r}", "watch")
        await asyncio.sleep(FRAME_S - time.monotonic() % FRAME_S)
        return self._frame(message.watch, message.select, message.track)

    async def leave(self) -> None:
        if self._avatar:
            self._chat.stop_listening()
            await self._avatar.leave()
            self._avatar = None

    async def _say(self, line: str) -> None:
        try:
            require_gbk(line, "the line", "say")
        except RequestError:
            self._chat.refused.append(line)
            raise
        if self._avatar and self._avatar.id:
            self._chat.unanswered.append(line)
            await self._avatar.say(line)
        else:
            self._chat.refused.append(line)

    def _join(self, name: str) -> None:
        from m2sim.console.avatar import Avatar  # the client is imported only when it is needed

        client_config = self._endpoint.client_config
        require_gbk(name, "the name", "join")
        if "/" in name:
            raise RequestError(400, "a name has no slash", "join")
        if self._avatar:
            raise Refused("you are playing already")
        if self._m2.world.query.player_named(name):  # the login would throw that player out
            raise Refused(f"someone called {name} is playing already")
        self._avatar = Avatar(client_config, name, self._notices.append)
        self._chat.listen()

    def _frame(self, map_id: str, selected_id: int, tracked_id: int) -> Json:
        query, now_ms = self._m2.world.query, self._m2.now_ms()
        selected, tracked = query.actor(selected_id), query.actor(tracked_id)
        frame = {
            "now_ms": now_ms,
            "map": map_id,
            "players": query.player_count,
            "gates": len(self._m2.game.links),
            "inhabited": query.players_by_map(),
            "select": selected_id,
            "selected": selected and describe_actor(self._m2, selected),
            "track": tracked_id,
            "tracked": tracked and describe_actor(self._m2, tracked),
            "you": self._avatar and self._avatar.describe(),
            "feed": self._feed.since(self._last_serial, self._chat.whispers),
            "refused_lines": list(self._chat.refused),
            "notices": list(self._notices),
            **self._changes(map_id),
        }
        self._last_serial = self._feed.last_serial
        self._notices.clear()
        self._chat.refused.clear()
        return frame

    def _changes(self, map_id: str) -> Json:
        """The parts of the map that differ from the last frame's, and newcomers' names."""
        old = self._map_frame if map_id == self._map_id else MapFrame({}, {})
        new = self._map_frame = self._frame_of(map_id)
        self._map_id = map_id
        newcomers = [(id, *new.labels[id]) for id in new.labels.keys() - old.labels.keys()]
        changes = {name: part for name, part in new.parts.items() if part != old.parts.get(name)}
        return changes | {"newcomers": newcomers}
