"""The sockets of `m2gate --guard`: each client's, and one to the server for it.

They report events to `GuardProxy` and decide nothing. A transport is full above 64 KiB.
"""

import asyncio
from typing import cast

from gate.connections import ClientConnection, Connection, now_ms
from m2sim.guard import GuardProxy, Tunnel
from m2sim.runtime.process import cause_of

_DIAL_TIMEOUT_S = 21  # as long as Windows lets a client try


def dial(upstream: tuple[str, int], tunnel: Tunnel) -> None:
    client = cast(ProxiedClient, tunnel.client.peer)
    client.dialling = asyncio.create_task(client.dial(upstream, tunnel))


class ProxiedClient(ClientConnection):
    _relay: GuardProxy
    dialling: asyncio.Task[None] | None = None

    async def dial(self, upstream: tuple[str, int], tunnel: Tunnel) -> None:
        server = _ServerConnection(self._relay, tunnel, self._dead_peer_ms)
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT_S):
                await asyncio.get_running_loop().create_connection(lambda: server, *upstream)
        except (OSError, ValueError) as error:
            self._relay.dial_failed(tunnel, cause_of(error), now_ms())

    def eof_received(self) -> bool:
        self._has_ended = True
        return not self._closing and self._relay.client_finished(self._client)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        if self.dialling:
            self.dialling.cancel()

    def pause_writing(self) -> None:
        self._relay.client_full(self._client, True)

    def resume_writing(self) -> None:
        self._relay.client_full(self._client, False)


class _ServerConnection(Connection):
    def __init__(self, proxy: GuardProxy, tunnel: Tunnel, dead_peer_ms: int) -> None:
        super().__init__(dead_peer_ms)
        self._proxy = proxy
        self._tunnel = tunnel
        # The loop calls it directly, since a call in between would be paid for on every read.
        self.data_received = proxy.server_reader(tunnel, now_ms)  # type: ignore[assignment, method-assign]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._proxy.server_opened(self._tunnel, self, now_ms())

    def eof_received(self) -> None:
        self._has_ended = True
        self._proxy.server_closed(self._tunnel)

    def connection_lost(self, error: Exception | None) -> None:
        self._proxy.server_closed(self._tunnel)

    def pause_writing(self) -> None:
        self._proxy.server_full(self._tunnel, True, now_ms())

    def resume_writing(self) -> None:
        self._proxy.server_full(self._tunnel, False, now_ms())
