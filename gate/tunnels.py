"""The sockets of `m2gate --guard`: each client's, and one to the server for it.

They report events to `GuardProxy` and decide nothing. A transport is full above 64 KiB.
"""

import asyncio
import hashlib
import secrets
import socket
from collections.abc import Callable
from functools import cache, partial
from ipaddress import IPv4Address
from typing import cast

from gate.connections import ClientConnection, Connection
from m2sim.addresses import Address, limit_key
from m2sim.guard import GuardProxy, Tunnel
from m2sim.runtime.process import cause_of, now_ms

_DIAL_TIMEOUT_S = 21  # as long as Windows lets a client try
_SOURCE_KEY = secrets.token_bytes(16)  # so that nobody can pick an address that shares a victim's


def call_at(at_ms: int, call: Callable[[int], None]) -> None:
    """The guard's timer. A loop may round down, so it is set a ms late."""
    asyncio.get_running_loop().call_later((at_ms + 1 - now_ms()) / 1000, lambda: call(now_ms()))


def source_for(client: Address) -> str:
    """An address from 127.1.0.0 to 127.254.255.255, to dial a game gate on this machine from.

    A RunGate can close everybody from one address for the fault of one. With an address for each
    client's, that hits the same people as it would without the guard.
    """
    digest = hashlib.blake2s(limit_key(str(client)).encode(), key=_SOURCE_KEY).digest()
    return str(IPv4Address("127.1.0.0") + int.from_bytes(digest) % (254 << 16))


@cache
def _can_spread() -> bool:
    """Linux and Windows own all of 127.0.0.0/8. macOS has only the one address."""
    try:
        with socket.socket() as probe:
            probe.bind(("127.1.0.1", 0))
    except OSError:
        return False
    return True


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
                connect = partial(asyncio.get_running_loop().create_connection, lambda: server)
                if self._spreads(upstream[0], tunnel.client.address):
                    await connect(*upstream, local_addr=(source_for(tunnel.client.address), 0))
                else:
                    await connect(*upstream)
        except (OSError, ValueError) as error:
            self._relay.dial_failed(tunnel, cause_of(error), now_ms())

    def _spreads(self, host: str, client: Address) -> bool:
        """A player on this machine keeps its address, which may be that of a GM."""
        is_local = host == "127.0.0.1" and client != IPv4Address(host)
        return is_local and self._relay.guard.settings.guard.spread_addresses and _can_spread()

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
