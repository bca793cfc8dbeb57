"""The sockets of `m2gate --guard`: each client's, and one to the server for it.

A side is not read while the other cannot take more, so each gets the back-pressure that it would
have got without us, and no more than one read and the transport's 64 KiB waits in between.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import cast

from gate.connections import ClientConnection, Connection, now_ms
from m2sim.guard import Guard, GuardProxy, Tunnel
from m2sim.relay import CLOSE_MS
from m2sim.runtime import process
from m2sim.runtime.process import cause_of

log = logging.getLogger("gate")

_DIAL_TIMEOUT_S = 21  # as long as Windows lets a client try


class Tunnels:
    """Dials the server for each client. A lasting problem is logged once."""

    def __init__(self, guard: Guard, upstream: tuple[str, int]) -> None:
        self.proxy = GuardProxy(guard, self._start_dial, Connection.pause_peer)
        self.clients: set[ClientConnection] = set()
        self.failed_dials = 0
        self._is_broadcast = guard.is_broadcast
        self._upstream = upstream
        self._dead_peer_ms = guard.settings.gate.dead_peer_ms
        self._problem = ""

    def accept(self) -> ClientConnection:
        return _ProxiedClient(self.proxy, self.clients, self._dead_peer_ms)

    def _start_dial(self, tunnel: Tunnel) -> None:
        client = cast(_ProxiedClient, tunnel.client.peer)
        client.dialling = asyncio.create_task(self._dial(tunnel, client))

    async def _dial(self, tunnel: Tunnel, client: "_ProxiedClient") -> None:
        client.pause(True, "dial")
        server = _ServerConnection(self.proxy, tunnel, self._is_broadcast, self._dead_peer_ms)
        name = process.format_address(*self._upstream)
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT_S):
                await asyncio.get_running_loop().create_connection(lambda: server, *self._upstream)
        except (OSError, ValueError) as error:
            self.failed_dials += 1
            self.proxy.server_closed(tunnel)
            if (problem := cause_of(error)) != self._problem:
                self._problem = problem
                log.warning("cannot reach the game gate at %s: %s", name, problem)
            return
        client.pause(False, "dial")
        if self._problem:
            self._problem = ""
            log.info("the game gate at %s is back", name)


class _ProxiedClient(ClientConnection):
    _relay: GuardProxy
    dialling: asyncio.Task[None] | None = None
    server: Connection | None = None

    def eof_received(self) -> bool:
        self._has_ended = True
        return not self._closing and self._relay.client_finished(self._client)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        if self.server:
            asyncio.get_running_loop().call_later(CLOSE_MS / 1000, self.server.abort)
        elif self.dialling:
            self.dialling.cancel()
        self.server = self.dialling = None  # breaks reference cycles

    def pause_writing(self) -> None:
        if self.server:
            self.server.pause(True, "full")

    def resume_writing(self) -> None:
        if self.server:
            self.server.pause(False, "full")


class _ServerConnection(Connection):
    def __init__(
        self,
        proxy: GuardProxy,
        tunnel: Tunnel,
        is_broadcast: Callable[[bytes], object],
        dead_peer_ms: int,
    ) -> None:
        super().__init__(dead_peer_ms)
        self._proxy = proxy
        self._tunnel = tunnel
        self._is_broadcast = is_broadcast
        self._client = cast(_ProxiedClient, tunnel.client.peer)
        self._to_client = self._client.write
        self._full_since_ms = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._client.server = self
        self._proxy.server_opened(self._tunnel, self, now_ms())

    def data_received(self, data: bytes) -> None:
        if self._closing or not self._is_broadcast(data):
            self._proxy.server_data(self._tunnel, bytes(data), now_ms())
            return
        try:  # noqa: SIM105 (nine reads in ten come this way, and `suppress` is slow)
            self._to_client(data)
        except RuntimeError:  # lost already: the close is reported next
            pass

    def eof_received(self) -> None:
        self._has_ended = True
        self._proxy.server_closed(self._tunnel)

    def connection_lost(self, error: Exception | None) -> None:
        self._proxy.server_closed(self._tunnel)

    def pause_writing(self) -> None:
        self._full_since_ms = now_ms()
        self._client.pause(True, "full")

    def resume_writing(self) -> None:
        self._proxy.excuse(self._tunnel, now_ms(), now_ms() - self._full_since_ms)
        self._client.pause(False, "full")
