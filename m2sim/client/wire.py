"""The socket around a `ClientState`, and the next socket if the server hands the player over."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import cast

from m2sim.client.errors import Disconnected, Unreachable
from m2sim.client.events import Event
from m2sim.client.maps import ClientMaps
from m2sim.client.state import ClientState
from m2sim.errors import UserError
from m2sim.protocol import ProtocolError
from m2sim.protocol.dialects import Dialect
from m2sim.runtime.process import cause_of, format_address, parse_address

TIMEOUT_S = 30.0  # for a connection, a login or an answer
REDIAL_S = 0.5  # as a stock client waits, while the servers pass the character between them
MAX_REDIALS = 5  # with no play in between


class Wire:
    def __init__(self, dialect: Dialect, client_maps: ClientMaps | None) -> None:
        self.state = ClientState(self._write, dialect, client_maps)
        self.on_event: Callable[[Event], None] = lambda event: None
        self.closed: str | None = None  # the reason, once the connection has ended
        self._transport: asyncio.Transport | None = None
        self._waiters: set[asyncio.Future[None]] = set()
        self._log_in: Callable[[], None]
        self._redialling: asyncio.Task[None] | None = None
        self._redial_count = 0

    async def enter(
        self, host: str, port: int, name: str, account: str = "", cert: int = 2
    ) -> None:
        """Connect and log in. Raises Disconnected."""
        self._log_in = partial(self.state.log_in, name, account, cert)
        try:
            await self._dial(host, port)
        except asyncio.CancelledError:
            self.close()  # nobody holds this client yet, so its player would stay for good
            raise

    async def _dial(self, host: str, port: int) -> None:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await asyncio.get_running_loop().create_connection(
                    partial(_Socket, self), host, port
                )
        except (OSError, UnicodeError) as error:
            raise unreachable(host, port, error) from None
        await self.until(lambda: self.state.is_playing)

    async def _redial(self, address: str) -> None:
        await asyncio.sleep(REDIAL_S)
        try:
            if self._redial_count > MAX_REDIALS:
                raise Disconnected(f"that makes {self._redial_count} times in a row.")
            await self._dial(*parse_address(address))
            self._redial_count = 0
        except UserError as error:
            self.close(f"The server sent this client on to {address!r}, but {error}")

    async def until(self, condition: Callable[[], object]) -> None:
        """Raises Disconnected if the connection ends, or TIMEOUT_S passes, first."""
        try:
            async with asyncio.timeout(TIMEOUT_S):
                while not condition():
                    if self.closed is not None:
                        raise Disconnected(self.closed)
                    await self.wait_for_data()
        except TimeoutError:
            self.close(f"The server has not answered for {TIMEOUT_S:.0f} s.")
            raise Disconnected(self.closed) from None

    async def wait_for_data(self, timeout_s: float | None = None) -> None:
        """Wait for data, the end of the connection, or the timeout."""
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        timer = None if timeout_s is None else loop.call_later(timeout_s, _wake, waiter)
        self._waiters.add(waiter)
        try:
            await waiter
        finally:
            self._waiters.discard(waiter)
            if timer:
                timer.cancel()

    def close(self, reason: str = "This client has closed the connection.") -> None:
        if self.closed is None:
            self.closed = self.state.dismissal or reason
        self._hang_up()
        self._wake_all()

    def _hang_up(self) -> None:
        if self._redialling:
            self._redialling.cancel()
        if self._transport:
            self._transport.set_protocol(asyncio.Protocol())  # its end is no news
            self._transport.close()
        self._transport = self._redialling = None

    def on_open(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._log_in()

    def on_data(self, data: bytes) -> None:
        try:
            for event in self.state.receive(data):
                self.on_event(event)
        except ProtocolError as error:
            self.close(f"The server does not speak this client's dialect: {error}.")
        if self.state.hand_over is not None and self.closed is None:
            self._hang_up()
            self._redial_count += 1
            self._redialling = asyncio.create_task(self._redial(self.state.hand_over))
        self._wake_all()

    def _write(self, data: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(data)

    def _wake_all(self) -> None:
        for waiter in self._waiters:
            _wake(waiter)


class _Socket(asyncio.Protocol):
    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._wire.on_open(cast(asyncio.Transport, transport))

    def data_received(self, data: bytes) -> None:
        self._wire.on_data(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._wire.close("The server closed the connection without a reason.")


def unreachable(host: str, port: int, error: OSError | UnicodeError) -> Unreachable:
    return Unreachable(f"cannot reach {format_address(host, port)}: {cause_of(error)}.")


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
