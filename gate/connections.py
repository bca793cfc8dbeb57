"""The sockets on both sides of the relay. They report events and decide nothing."""

import asyncio
import contextlib
import socket
from typing import cast

from m2sim.guard import GuardProxy
from m2sim.relay import Peer, Relay
from m2sim.runtime.process import now_ms

_MAX_DISCARDED_BYTES = 1 << 20
_KEEPALIVES = 3


class Connection(asyncio.Protocol):
    """A socket, and the Peer that the relay sees of it."""

    def __init__(self, dead_peer_ms: int) -> None:
        self._dead_peer_ms = dead_peer_ms
        self._closing = False  # we have ended our half of the connection
        self._has_ended = False  # the peer has ended its half
        self._pauses: set[str] = set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport = cast(asyncio.Transport, transport)
        self.write = transport.write
        self.abort = transport.abort
        self.get_write_buffer_size = transport.get_write_buffer_size
        _set_dead_peer_timeout(transport.get_extra_info("socket"), self._dead_peer_ms)

    def pause(self, paused: bool, cause: str) -> None:
        """It is read again when no cause is left."""
        (self._pauses.add if paused else self._pauses.discard)(cause)
        self._apply_pauses()

    def _apply_pauses(self) -> None:
        if self._closing or self._has_ended or self._transport.is_closing():
            return
        if self._pauses:
            self._transport.pause_reading()
        else:
            self._transport.resume_reading()

    def close(self) -> None:
        """End only our half, and read on until the peer ends its own.

        A socket closed with input unread is reset, and the peer may then lose its last output.
        """
        self._pauses.clear()
        self._apply_pauses()
        self._closing = True
        try:
            if self._has_ended:
                self._transport.close()
            else:
                self._transport.write_eof()
        except (OSError, RuntimeError):
            self.abort()


def pause(peer: Peer, paused: bool, cause: str = "relay") -> None:
    cast(Connection, peer).pause(paused, cause)


class ClientConnection(Connection):
    def __init__(self, relay: Relay | GuardProxy, dead_peer_ms: int) -> None:
        super().__init__(dead_peer_ms)
        self._relay = relay
        self._discarded_bytes = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        peername = transport.get_extra_info("peername")
        if not peername:  # reset before it was accepted, as health checks are
            self._closing = True
            self.abort()
            return
        self._client = self._relay.client_opened(self, peername[0], now_ms())
        if self._pauses:  # uvloop starts reading after this call, even if it was paused in it
            asyncio.get_running_loop().call_soon(self._apply_pauses)

    def data_received(self, data: bytes) -> None:
        if not self._closing:
            # On Windows asyncio gives a bytearray.
            self._relay.client_data(self._client, bytes(data), now_ms())
            return
        self._discarded_bytes += len(data)
        if self._discarded_bytes > _MAX_DISCARDED_BYTES:
            self._transport.pause_reading()

    def connection_lost(self, error: Exception | None) -> None:
        if hasattr(self, "_client"):
            self._relay.client_closed(self._client, timed_out=isinstance(error, TimeoutError))
            del self._client  # breaks a reference cycle


class LinkConnection(asyncio.Protocol):
    """The socket to M2."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self.answered: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.lost = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        # A failed write closes the transport, with M2's last output unread.
        # A duplicate of the socket can still read it.
        original = transport.get_extra_info("socket")  # winloop's cannot dup() itself
        self._spare = socket.fromfd(original.fileno(), original.family, socket.SOCK_STREAM)
        self._relay.link_opened(cast(asyncio.Transport, transport), now_ms())

    def data_received(self, data: bytes) -> None:
        self._relay.link_data(data, now_ms())
        if not self.answered.done() and self._relay.m2_answers():
            self.answered.set_result(True)

    def connection_lost(self, error: Exception | None) -> None:
        with self._spare, contextlib.suppress(OSError):
            self._spare.setblocking(False)
            while isinstance(error, OSError) and (data := self._spare.recv(1 << 18)):
                self.data_received(data)
        self._relay.link_closed()
        self.lost.set()
        if not self.answered.done():
            self.answered.set_result(False)


def _set_dead_peer_timeout(connection: socket.socket | None, timeout_ms: int) -> None:
    """Have TCP give up on a peer that answers neither data nor keepalives, where the system can."""
    options = {
        "TCP_KEEPIDLE": timeout_ms // 2000,
        "TCP_KEEPINTVL": timeout_ms // 2000 // _KEEPALIVES,
        "TCP_KEEPCNT": _KEEPALIVES,
        "TCP_USER_TIMEOUT": timeout_ms,
    }
    if connection is None:  # reset already
        return
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in options.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
