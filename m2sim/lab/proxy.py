"""The lab's network between a real client and a real server. It changes no byte."""

import asyncio
import contextlib
import itertools
import logging
import socket
from collections.abc import AsyncIterator, Callable
from random import Random
from typing import Any

from m2sim.client.wire import unreachable
from m2sim.lab.clock import Clock
from m2sim.lab.network import Lag, Pipe
from m2sim.protocol.recording import Direction, Segment
from m2sim.runtime.process import LISTEN_BACKLOG
from m2sim.settings.lab import Profile

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 400  # two sockets each, within the usual limit on open files
MAX_HELD_BYTES = 256 << 10  # in one direction. Beyond it the sender is not read
READ_BYTES = 4096
CONNECT_TIMEOUT_S = 10
LINGER_S = 30  # for the other direction to end, once one has
_POLL_S = 0.02

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Observer = Callable[[Segment], None]


class _LoopClock(Clock):
    """Virtual time that keeps step with the event loop's."""

    def __init__(self) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._began_s = self._loop.time()

    def at(self, due_ms: int, call: Callable[..., object], *arguments: Any) -> None:
        super().at(due_ms, call, *arguments)
        self._loop.call_at(self._began_s + due_ms / 1000, self.catch_up, due_ms)

    def catch_up(self, at_least_ms: int = 0) -> None:
        real_ms = int((self._loop.time() - self._began_s) * 1000)
        self.run(max(real_ms, at_least_ms, self.now_ms) - self.now_ms)


class LagProxy:
    """`new_observer` is called for each connection. What it gives sees the data as it leaves."""

    def __init__(
        self,
        server: tuple[str, int],
        profile: Profile,
        seed: int,
        new_observer: Callable[[], Observer],
    ) -> None:
        self._server = server
        self._profile = profile
        self._seed = seed
        self._new_observer = new_observer
        self._clock = _LoopClock()
        self._numbers = itertools.count(1)
        self._connections: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        server = await asyncio.start_server(self._accept, sock=listener, backlog=LISTEN_BACKLOG)
        try:
            yield
        finally:
            server.close()
            for task in self._connections:
                task.cancel()
            await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            log.warning("refused a client: the proxy has %d already", MAX_CONNECTIONS)
            writer.close()
            return
        task = asyncio.create_task(self._serve((reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)

    async def _serve(self, client: Streams) -> None:
        with contextlib.closing(client[1]):
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_S):
                    server = await asyncio.open_connection(*self._server)
            except (OSError, UnicodeError) as error:
                log.error("%s", unreachable(*self._server, error))
                return
            with contextlib.closing(server[1]):
                await self._relay(client, server)

    async def _relay(self, client: Streams, server: Streams) -> None:
        clock, profile, number = self._clock, self._profile, next(self._numbers)
        observe = self._new_observer()

        def passed(direction: Direction, data: bytes, event: str) -> None:
            observe(Segment(clock.now_ms / 1000, number, self._server[1], direction, data, event))

        clock.catch_up()
        passed("c2s", b"", "open")
        traffic = Random(f"{self._seed}/{number}/traffic")
        up = _OneWay("c2s", client[0], server[1], clock, traffic, profile, passed)
        down = _OneWay("s2c", server[0], client[1], clock, traffic, profile, passed)
        # Chance of its own gives one seed the same stalls, whatever is sent.
        lag = Lag(clock, Random(f"{self._seed}/{number}"), profile, up.pipe, down.pipe)
        pumps = [asyncio.create_task(way.pump()) for way in (up, down)]
        try:
            await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait(pumps, timeout=LINGER_S)
            lag.stop()
            for way in (up, down):
                way.pipe.close()
                await way.ended.wait()
        finally:
            for pump, way in zip(pumps, (up, down), strict=True):
                pump.cancel()
                way.pipe.cut()


class _OneWay:
    def __init__(
        self,
        direction: Direction,
        source: asyncio.StreamReader,
        sink: asyncio.StreamWriter,
        clock: _LoopClock,
        random: Random,
        profile: Profile,
        passed: Callable[[Direction, bytes, str], None],
    ) -> None:
        self._direction = direction
        self._source, self._sink = source, sink
        self._clock = clock
        self._passed = passed
        self._ending = "fin"
        bytes_per_s = profile.up_bytes_per_s if direction == "c2s" else profile.down_bytes_per_s
        self.pipe = Pipe(clock, random, profile, self._deliver, self._end, bytes_per_s)
        self.ended = asyncio.Event()

    async def pump(self) -> None:
        """Returns once the source has ended, and the other side has been told."""
        try:
            while data := await self._source.read(READ_BYTES):
                self._clock.catch_up()
                self.pipe.write(data)
                while self._held_bytes() > MAX_HELD_BYTES:
                    await asyncio.sleep(_POLL_S)
        except OSError:
            self._ending = "reset"
        self._clock.catch_up()
        self.pipe.close()
        await self.ended.wait()

    def _held_bytes(self) -> int:
        return self.pipe.get_write_buffer_size() + self._sink.transport.get_write_buffer_size()

    def _deliver(self, data: bytes) -> None:
        if not self._sink.is_closing():
            self._sink.write(data)
        self._passed(self._direction, data, "")

    def _end(self) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # that side has gone too
            if self._ending == "fin":
                self._sink.write_eof()
            else:
                self._sink.close()
        self._passed(self._direction, b"", self._ending)
        self.ended.set()
