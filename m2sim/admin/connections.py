"""Bounds the console's connections, so that they cannot use up the host's file descriptors.

They are accepted one at a time, so a burst waits in the kernel and never holds more than the bound.
At the bound a newcomer replaces the connection that is least in use. Refusing it instead would let
idle connections lock out the operator and the health check.
"""

import asyncio
import logging
import socket
from collections.abc import Callable
from typing import NoReturn

from aiohttp import web
from aiohttp.typedefs import Handler

log = logging.getLogger(__name__)

LIVE_PATH = "/api/live"  # where a host may offer its page a WebSocket
MAX_CONNECTIONS = 128
IDLE_S = 15.0  # to take the last answer and send the next request, body and all
ACCEPT_RETRY_S = 0.1


class ConnectionLimit:
    def __init__(self) -> None:
        # Each connection is in one of these two, oldest first.
        self._idle: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        self._busy: dict[asyncio.Transport, web.Request] = {}

    async def accept(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol]
    ) -> NoReturn:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                connection, _ = await loop.sock_accept(listener)
                transport, _ = await loop.connect_accepted_socket(protocol, connection)
            except OSError as error:  # no descriptor is free, or the peer has left already
                log.debug("the console could not accept a connection: %s", error)
                await asyncio.sleep(ACCEPT_RETRY_S)
                continue
            if transport not in self._busy:
                self._start_idling(transport)
            if len(self._idle) + len(self._busy) > MAX_CONNECTIONS:
                self._drop(self._least_in_use(transport))

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A connection is busy from the end of a request to the start of its answer."""
        await request.read()
        transport = request.transport
        if transport is None:
            raise ConnectionResetError
        self._forget(transport)
        self._busy[transport] = request
        try:
            return await handler(request)
        finally:
            if transport in self._busy:
                self._start_idling(transport)

    def hang_up_websockets(self) -> None:
        for transport, request in self._busy.items():
            if _is_websocket(request):
                transport.abort()

    def _start_idling(self, transport: asyncio.Transport) -> None:
        self._forget(transport)
        self._idle[transport] = asyncio.get_running_loop().call_later(IDLE_S, self._drop, transport)

    def _least_in_use(self, newcomer: asyncio.Transport) -> asyncio.Transport:
        closed = [it for it in self._idle if it.is_closing()]
        idle = [it for it in self._idle if it is not newcomer]
        # An open page's WebSocket is spared. The host that offers it bounds their number.
        busy = [it for it, request in self._busy.items() if not _is_websocket(request)]
        return [*closed, *idle, *busy, newcomer][0]

    def _drop(self, transport: asyncio.Transport) -> None:
        self._forget(transport)
        transport.abort()

    def _forget(self, transport: asyncio.Transport) -> None:
        self._busy.pop(transport, None)
        if timer := self._idle.pop(transport, None):
            timer.cancel()


def _is_websocket(request: web.Request) -> bool:
    return request.path == LIVE_PATH
