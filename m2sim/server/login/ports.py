"""The LoginGate and SelGate on real sockets. What a client sent is never quoted in the log."""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from functools import partial

from m2sim.addresses import spelling
from m2sim.dismissal import SHUTTING_DOWN, Dismissal
from m2sim.language import Text
from m2sim.protocol import FrameReader, Message, ProtocolError, frame
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.protocol.records import dialect_of
from m2sim.runtime import process
from m2sim.runtime.log_limit import LogLimit
from m2sim.server.game_server import GameServer
from m2sim.server.login.access import Access
from m2sim.server.login.accounts import AccountService
from m2sim.server.login.admission import StoredDirectory
from m2sim.server.login.certs import Certs
from m2sim.server.login.exchanges import Exchange, LoginExchange, Reply, SelectExchange
from m2sim.server.login.seats import Seats
from m2sim.storage.store import Store
from m2sim.world.world import World

log = logging.getLogger(__name__)

MAX_FRAME_BYTES = 1024
MAX_FRAMES = 100  # of one connection. Each gets one short reply, so this also bounds its output.
SPARE_FILES = 256  # for gates, the console and storage

_FLOOD = Text("Too many messages on one connection.", "同一连接发送的消息过多。")
_IDLE = Text("No message came in time (login.idle_ms).", "长时间没有操作 (login.idle_ms)。")
_NO_FRAME = Text("That is no frame of up to {most} bytes.", "数据不是 {most} 字节以内的完整帧。")
_NO_MESSAGE = Text("That frame holds no message.", "该帧中没有消息。")
_WRONG_PORT = Text("This is a login port, not the game gate.", "这是登录端口，不是游戏网关。")
_WRONG_DIALECT = Text(
    "This client speaks {spoken}, but protocol.dialect is {ours}.",
    "客户端使用 {spoken} 协议，但 protocol.dialect 是 {ours}。",
)


class _WrongDialect(Dismissal):
    """The client is told in its own dialect."""

    def __init__(self, spoken: Dialect, ours: Dialect) -> None:
        super().__init__("login_dialect", _WRONG_DIALECT, spoken=spoken.name, ours=ours.name)
        self.spoken = spoken


def new_directory(world: World, store: Store) -> StoredDirectory:
    settings = world.settings.login
    certs = Certs(settings.cert_ms, _now_ms, world.query.player_named)
    return StoredDirectory(store, certs, required=settings.required)


class LoginPorts:
    """Give the game server a `new_directory`, make these, and enter `serving`."""

    def __init__(self, game: GameServer, store: Store, directory: StoredDirectory) -> None:
        world = game.world
        self._settings = settings = world.settings.login
        self._dialect = DIALECTS[world.settings.protocol.dialect]
        self._language = world.settings.protocol.language
        self._characters, self._bans = store.characters, store.bans
        self._certs, self._refusals = directory.certs, game.refusals
        self.access = Access(store, self._certs, game.sessions)
        self._accounts = AccountService(
            settings, store, self.access, _now_ms, world.query.player_named
        )
        self._seats = Seats(settings)
        self._tasks: set[asyncio.Task[None]] = set()
        self._log_limit = LogLimit(log, logging.INFO)

    @contextlib.asynccontextmanager
    async def serving(
        self, login: socket.socket, select: socket.socket, gate_port: int
    ) -> AsyncIterator[None]:
        """On leaving, every client is told."""
        await self.access.catch_up()
        self._tasks.add(asyncio.create_task(self.access.follow_forever()))
        process.raise_open_file_limit(self._settings.max_connections + SPARE_FILES)
        exchanges = {
            login: partial(self._login_exchange, select.getsockname()[1]),
            select: partial(self._select_exchange, gate_port),
        }
        servers = [
            await asyncio.start_server(
                partial(self._accept, new_exchange),
                sock=listener,
                limit=MAX_FRAME_BYTES,
                backlog=process.LISTEN_BACKLOG,
            )
            for listener, new_exchange in exchanges.items()
        ]
        try:
            yield
        finally:
            for server in servers:
                server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _login_exchange(self, select_port: int, dialled: str) -> Exchange:
        settings = self._settings
        onward = settings.public_host or dialled, settings.public_select_port or select_port
        return LoginExchange(self._dialect, self._certs, self._bans, onward, self.access.is_current)

    def _select_exchange(self, gate_port: int, dialled: str) -> Exchange:
        settings = self._settings
        host = settings.public_gate_host or settings.public_host or dialled
        onward = host, settings.public_gate_port or gate_port
        return SelectExchange(self._dialect, self._certs, self._bans, onward, self._characters)

    def _accept(
        self,
        new_exchange: Callable[[str], Exchange],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        peer, local = writer.get_extra_info("peername"), writer.get_extra_info("sockname")
        if not (peer and local):  # it has hung up already
            writer.close()
            return
        exchange = new_exchange(spelling(local[0]))
        visit = asyncio.create_task(self._visit(exchange, spelling(peer[0]), reader, writer))
        self._tasks.add(visit)
        visit.add_done_callback(self._tasks.discard)

    async def _visit(
        self,
        exchange: Exchange,
        address: str,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        visit = asyncio.current_task()
        assert visit is not None

        def evict(dismissal: Dismissal) -> None:
            self._dismiss(dismissal, address, writer)
            writer.close()
            visit.cancel()

        try:
            with self._seats.taken(exchange, address, evict):
                async with contextlib.aclosing(self._messages(reader)) as messages:
                    async for message in messages:
                        if reply := await self._answer(exchange, message, address):
                            _send(writer, self._dialect.pack(reply.message))
        except Dismissal as dismissal:
            self._dismiss(dismissal, address, writer)
        except asyncio.CancelledError:
            _send(writer, *self._dialect.refusal(SHUTTING_DOWN(self._language)))
            raise
        except OSError:
            log.debug("lost the connection to %s", address)
        except Exception:
            log.exception("failed on a message from %s", address)
        finally:
            if writer.transport.get_write_buffer_size():  # it does not read, so do not wait
                writer.transport.abort()
            writer.close()

    async def _messages(self, reader: asyncio.StreamReader) -> AsyncGenerator[Message, None]:
        frames, count = FrameReader(MAX_FRAME_BYTES), 0
        while payloads := await self._next_payloads(reader, frames):
            for payload in payloads:
                if (count := count + 1) > MAX_FRAMES:
                    raise Dismissal("login_flood", _FLOOD)
                if count == 1:
                    self._check_opening(payload)
                yield self._unpack(payload)
                await asyncio.sleep(0)  # others get a turn, however much this client has sent

    async def _next_payloads(
        self, reader: asyncio.StreamReader, frames: FrameReader
    ) -> list[bytes]:
        """None are left once the client has hung up."""
        try:
            async with asyncio.timeout(self._settings.idle_ms / 1000):
                while not frames.error:
                    data = await reader.read(MAX_FRAME_BYTES)
                    if (payloads := frames.feed(data)) or not data:
                        return payloads
        except TimeoutError:
            raise Dismissal("login_idle", _IDLE) from None
        raise Dismissal("login_garbage", _NO_FRAME, most=MAX_FRAME_BYTES)

    def _check_opening(self, payload: bytes) -> None:
        spoken, ours = dialect_of(payload), self._dialect
        if spoken and spoken is not ours:
            raise _WrongDialect(spoken, ours)
        if spoken and spoken.decode(payload).startswith(b"**"):
            raise Dismissal("login_garbage", _WRONG_PORT)

    def _unpack(self, payload: bytes) -> Message:
        with contextlib.suppress(ProtocolError):
            if isinstance(message := self._dialect.unpack(payload), Message):
                return message
        raise Dismissal("login_garbage", _NO_MESSAGE)

    async def _answer(self, exchange: Exchange, message: Message, address: str) -> Reply | None:
        self._bans.check(address=address)
        await self.access.catch_up()
        step = exchange.receive(message)
        if step is not None and not isinstance(step, Reply):
            step = exchange.finish(message.ident, await self._accounts.perform(step, address))
        if step and step.failure:
            self._refusals[step.failure.reason] += 1
            log.debug("refused %s: %s", address, step.failure.reason)
        return step

    def _dismiss(self, dismissal: Dismissal, address: str, writer: asyncio.StreamWriter) -> None:
        self._refusals[dismissal.reason] += 1
        dialect = dismissal.spoken if isinstance(dismissal, _WrongDialect) else self._dialect
        if self._log_limit.allows(dismissal.reason, _now_ms()):
            level = logging.INFO if dialect is self._dialect else logging.WARNING
            log.log(level, "closing %s (%s): %s", address, dismissal.reason, dismissal)
        _send(writer, *dialect.refusal(dismissal.words(self._language)))


def _send(writer: asyncio.StreamWriter, *payloads: bytes) -> None:
    if not writer.is_closing():
        writer.write(b"".join(map(frame, payloads)))


def _now_ms() -> int:
    return time.monotonic_ns() // 1_000_000
