"""The gate's main loop: listen, keep a link to M2, tick, and shut down cleanly."""

import asyncio
import gc
import logging
import os
import time
from collections.abc import Callable
from typing import cast

from gate.connections import ClientConnection, LinkConnection, now_ms
from m2sim.errors import UserError
from m2sim.protocol import DIALECTS
from m2sim.relay import CLOSE_MS, SPARE_SOCKETS, TICK_MS, Relay
from m2sim.runtime import process
from m2sim.settings import Settings
from m2sim.settings.gate import GateSettings

log = logging.getLogger("gate")

_REDIAL_S = 1
_DIAL_TIMEOUT_S = 3
_LINGER_MS = 300  # on stopping, for clients that have all their output but have not hung up
_OTHER_FILES = SPARE_SOCKETS + 32


async def serve(
    settings: Settings, stop: asyncio.Event, *, share_port: bool = False, is_child: bool = False
) -> None:
    """Prints the ready line once M2 has first answered, and returns after `stop` is set."""
    try:
        m2 = process.parse_address(settings.gate.m2)
    except UserError as error:
        raise UserError(f"--m2 (gate.m2): {error}") from None
    loop = asyncio.get_running_loop()
    listener = process.bind(settings.gate.host, settings.gate.port, "gate.port", share_port)
    here = process.format_address(*listener.getsockname()[:2])
    clients: set[ClientConnection] = set()

    def hold(held: bool) -> None:
        for client in clients:
            client.pause(held, "link")

    def announce() -> None:
        print(f"ready gate={here} m2={process.format_address(*m2)}", flush=True)

    relay = Relay(
        _within_file_limit(settings.gate),
        DIALECTS[settings.protocol.dialect],
        defer=loop.call_soon,
        hold=hold,
        pause=lambda peer, paused: cast(ClientConnection, peer).pause(paused),
        cpu_seconds=time.process_time,
        language=settings.protocol.language,
    )
    server = await loop.create_server(
        lambda: ClientConnection(relay, clients, settings.gate.dead_peer_ms),
        sock=listener,
        backlog=process.LISTEN_BACKLOG,
    )
    gc.freeze()  # full collections need not walk all that was imported
    dialler = _Dialler(relay, m2, announce, is_child=is_child)
    async with asyncio.TaskGroup() as tasks:
        ticking = tasks.create_task(_tick(relay))
        dialling = tasks.create_task(dialler.keep_link())
        await stop.wait()
        server.close()
        dialling.cancel()
        relay.stop()
        await _wait_for_close(clients, dialler.link)
        ticking.cancel()


def _within_file_limit(settings: GateSettings) -> GateSettings:
    """With too few files it is better to refuse clients with a reason than to fail in accept."""
    files = process.raise_open_file_limit(settings.max_connections + _OTHER_FILES)
    room = max(files - _OTHER_FILES, files // 2)
    if room >= settings.max_connections:
        return settings
    log.warning("gate.max_connections is lowered to %d", room)
    return settings.model_copy(update={"max_connections": room})


async def _tick(relay: Relay) -> None:
    while True:
        relay.tick(now_ms())
        await asyncio.sleep(TICK_MS / 1000)


class _Dialler:
    """Keeps a link up. Each dial resolves the host anew, and a lasting problem is logged once."""

    def __init__(
        self, relay: Relay, m2: tuple[str, int], announce: Callable[[], None], *, is_child: bool
    ) -> None:
        self._is_child = is_child  # our parent is M2, and answers only after our ready line
        self._announce: Callable[[], None] | None = announce  # until M2 first answers
        self._relay = relay
        self._m2 = m2
        self._name = process.format_address(*m2)
        self._problem = ""
        self.link: LinkConnection | None = None

    async def keep_link(self) -> None:
        while True:
            if link := await self._dial():
                self.link = link
                await self._watch(link)
            await asyncio.sleep(_REDIAL_S)

    async def _dial(self) -> LinkConnection | None:
        link = LinkConnection(self._relay)
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT_S):
                await asyncio.get_running_loop().create_connection(lambda: link, *self._m2)
        except (OSError, ValueError) as error:
            self._warn_once(f"cannot reach M2 at {self._name}: {_cause(error)}")
            return None
        return link

    def _announce_once(self) -> None:
        if self._announce:
            self._announce()
            self._announce = None

    async def _watch(self, link: LinkConnection) -> None:
        if self._is_child:
            self._announce_once()
        elif not (await asyncio.wait([link.answered], timeout=_DIAL_TIMEOUT_S))[0]:
            log.warning("%s accepted the link but does not answer: is it an M2?", self._name)
        if await link.answered:
            self._announce_once()
            self._problem = ""
            log.info("linked to M2 at %s", self._name)
            await link.lost.wait()
            self._warn_once(f"lost the link to M2 at {self._name}")
        else:
            self._warn_once(f"{self._name} hung up unheard: is this gate in m2.gate_networks?")

    def _warn_once(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            log.warning("%s (dialling again each second)", problem)


def _cause(error: OSError | ValueError) -> str:
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or "no answer"


async def _wait_for_close(clients: set[ClientConnection], link: LinkConnection | None) -> None:
    """Wait, for a bounded time, until the link has closed and the clients have their output."""
    give_up_ms = now_ms() + CLOSE_MS
    leave_ms = now_ms() + _LINGER_MS
    while now_ms() < give_up_ms:
        if (link and not link.lost.is_set()) or any(c.get_write_buffer_size() for c in clients):
            leave_ms = now_ms() + _LINGER_MS
        elif not clients or now_ms() >= leave_ms:
            break
        await asyncio.sleep(0.01)
    for client in list(clients):
        client.abort()
