"""The gate's baseline: the least that a proxy can do, and a stand-in server to feed it.

    server FILES PACKETS_PER_S BYTES    acks each move, and sends that traffic to each client
    proxy FILES PORT                    copies bytes, with a connection to the server per client

FILES is the number of open files that the process needs.
"""

import asyncio
import sys
import time
from collections.abc import Callable
from typing import cast

from m2sim.protocol import CLASSIC, SM, Message, frame
from m2sim.runtime import process

HOST = "127.0.0.1"
TICK_S = 0.01


class _End(asyncio.Protocol):
    """One of the proxy's two sockets for a client."""

    writes = 0

    def __init__(self, other: asyncio.Transport | None = None) -> None:
        self._other = other
        self._early: list[bytes] = []

    def data_received(self, data: bytes) -> None:
        _End.writes += 1
        if self._other is None:
            self._early.append(data)
        elif not self._other.is_closing():
            self._other.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self._other:
            self._other.close()


class _Front(_End):
    def __init__(self, port: int) -> None:
        super().__init__()
        self._port = port

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._dialling = asyncio.create_task(self._dial(cast(asyncio.Transport, transport)))

    async def _dial(self, client: asyncio.Transport) -> None:
        loop = asyncio.get_running_loop()
        self._other, _ = await loop.create_connection(lambda: _End(client), HOST, self._port)
        self._other.writelines(self._early)


class _Counter(asyncio.Protocol):
    """Tells whoever connects how many writes the proxy has made."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).write(b"%d" % _End.writes)
        transport.close()


class _Player(asyncio.Protocol):
    """The stand-in server's end of a connection."""

    def __init__(self, clients: list[asyncio.Transport]) -> None:
        self._clients = clients
        self._reply = frame(CLASSIC.pack(Message(SM.NEWMAP, 1, 30_000, 30_000)))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._transport.write(self._reply)
        if self._reply[1:2] != b"+":
            self._reply = frame(CLASSIC.ack(True, 123456))
            self._clients.append(self._transport)


async def _listen(factory: Callable[[], asyncio.Protocol]) -> str:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(factory, HOST, 0, backlog=process.LISTEN_BACKLOG)
    return process.format_address(*server.sockets[0].getsockname())


async def _proxy(port: int) -> None:
    front, counter = await _listen(lambda: _Front(port)), await _listen(_Counter)
    print(f"ready gate={front} counter={counter}", flush=True)
    await asyncio.Event().wait()


async def _server(packets_per_s: float, size: int) -> None:
    clients: list[asyncio.Transport] = []
    print(f"ready server={await _listen(lambda: _Player(clients))}", flush=True)
    broadcast = frame(b"<" * max(size - 2, 1))
    turn, owed, last_s = 0, 0.0, time.monotonic()
    while True:
        await asyncio.sleep(TICK_S)
        now_s = time.monotonic()
        owed = min(owed + (now_s - last_s) * packets_per_s * len(clients), len(clients))
        last_s = now_s
        for _ in range(int(owed)):
            turn = (turn + 1) % len(clients)
            if not clients[turn].is_closing():
                clients[turn].write(broadcast)
        owed %= 1


if __name__ == "__main__":
    process.raise_open_file_limit(int(sys.argv[2]))
    match sys.argv[1], sys.argv[3:]:
        case "proxy", [port]:
            process.run(_proxy(int(port)))
        case "server", [rate, size]:
            process.run(_server(float(rate), int(size)))
