"""M2 on real sockets and a real clock."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import cast

from m2sim.addresses import spelling
from m2sim.runtime.log_limit import LogLimit
from m2sim.server.directory import CharacterDirectory
from m2sim.server.event_log import EventLog
from m2sim.server.game_server import GameServer
from m2sim.server.links import GateLink
from m2sim.server.metrics import Metrics
from m2sim.world.commands import Command
from m2sim.world.events import Event
from m2sim.world.world import World

log = logging.getLogger(__name__)

STATS_WAIT_S = 0.5
READ_BYTES = 16_384  # of a link in one turn of the loop: 500 moves
GOODBYE_WAIT_S = 2.0


class M2:
    def __init__(self, world: World, directory: CharacterDirectory) -> None:
        self.world = world
        self.settings = world.settings
        self.has_tick_failed = False  # the latest one
        self._started_s = time.monotonic()
        self.game = GameServer(world, directory)
        self.metrics = Metrics(self.game, self._clock_ms)
        self.game.observers += [EventLog().observe, self.metrics.observe]

    def _clock_ms(self) -> float:
        return (time.monotonic() - self._started_s) * 1000

    def now_ms(self) -> int:
        return int(self._clock_ms())

    def submit(self, command: Command) -> list[Event]:
        """An operator's command. Raises Refused."""
        return self.game.submit(command, self.now_ms())

    async def render_metrics(self) -> bytes:
        """Gates report only when asked. One that is slow to answer shows its earlier figures."""
        gates = [gate for gate in self.game.links if gate.stats or not gate.was_asked_for_stats]
        earlier = [(gate, gate.stats) for gate in gates]
        for gate in gates:
            gate.ask_for_stats()
        await _until(lambda: all(gate.stats is not old for gate, old in earlier), STATS_WAIT_S)
        return self.metrics.render()

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        """Accept gates and tick. On leaving, every client is told."""
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: _GateConnection(self), sock=listener)
        ticking = asyncio.create_task(self._tick_forever())
        try:
            yield
        finally:
            ticking.cancel()
            server.close()
            self.game.shut_down(self.now_ms())
            await _until(lambda: not self.game.links, GOODBYE_WAIT_S)

    async def _tick_forever(self) -> None:
        log_limit = LogLimit(log, logging.ERROR, lines=1, period_ms=60_000)
        while True:
            started_s = time.perf_counter()
            try:
                self.game.tick(self.now_ms())
                self.has_tick_failed = False
            except Exception:
                if log_limit.allows("failed ticks", self.now_ms()):
                    log.exception("a tick failed")
                self.has_tick_failed = True
            took_s = time.perf_counter() - started_s
            self.metrics.observe_tick(took_s)
            await asyncio.sleep(max(self.game.tick_rate.tick_ms / 1000 - took_s, 0.001))


async def _until(condition: Callable[[], bool], timeout_s: float) -> None:
    deadline_s = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline_s:
        await asyncio.sleep(0.005)


class _GateConnection(asyncio.BufferedProtocol):
    """A backlog is read a piece at a time, so that it holds up neither ticks nor other gates."""

    def __init__(self, m2: M2) -> None:
        self._m2 = m2
        self._buffer = memoryview(bytearray(READ_BYTES))
        self._link: GateLink | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        m2, self._transport = self._m2, cast(asyncio.Transport, transport)
        host, *_ = transport.get_extra_info("peername") or [None]
        if host is None:  # reset before it was accepted
            transport.close()
        elif m2.settings.m2.admits_gate(host := spelling(host)):
            self._link = m2.game.connect(self._transport, host, m2.now_ms())
        else:
            m2.game.count_refused_gate(host, "gate_address", "which is not in m2.gate_networks")
            transport.close()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self._link:
            self._m2.game.receive(self._link, bytes(self._buffer[:nbytes]), self._m2.now_ms())
        if nbytes == READ_BYTES and not self._transport.is_closing():
            self._transport.pause_reading()  # or libuv would read on at once
            asyncio.get_running_loop().call_soon(self._read_on)

    def _read_on(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        if self._link:
            self._m2.game.disconnect(self._link, self._m2.now_ms())
