"""The way in that stock clients take: LoginGate, SelGate, then the game gate."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from itertools import cycle
from os import PathLike
from typing import TypedDict, Unpack

from m2sim.client.connection import Client
from m2sim.client.errors import Disconnected
from m2sim.client.wire import TIMEOUT_S, unreachable
from m2sim.errors import UserError
from m2sim.protocol import CM, SM, Message, ProtocolError, frame
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.protocol.text import to_gbk
from m2sim.runtime.process import format_address, parse_address

NEW_CHARACTER_WAIT_S = 1.1  # the original drops CM_NEWCHR within 1 s of CM_QUERYCHR

_REFUSALS: dict[int, dict[int, str]] = {
    SM.PASSWD_FAIL: {
        0: "the account is unknown, or cannot be registered",
        -1: "the password is wrong",
        -2: "the account is locked for now, or the server is busy",
        -3: "the account is online already",
    },
    SM.NEWCHR_FAIL: {
        0: "the character's name or look is not allowed",
        2: "the character's name is taken",
        3: "the account has two characters already",
        4: "the character could not be stored",
    },
    SM.QUERYCHR_FAIL: {0: "the cert is wrong or has expired"},
    SM.STARTFAIL: {0: "that server or character cannot be chosen"},
}


class LoginRefused(Disconnected):
    """`ident` is the server's failure message, such as SM.PASSWD_FAIL, and `code` its recog."""

    def __init__(self, ident: int, code: int) -> None:
        super().__init__(f"login refused: {_REFUSALS[ident].get(code, f'code {code}')}.")
        self.ident = SM(ident)
        self.code = code


class _PlayOptions(TypedDict, total=False):
    world: str | PathLike[str]
    corner_cutting: bool | None
    slow_front_images: Sequence[int]
    step_ms: int


async def log_in(
    host: str,
    port: int,
    name: str,
    *,
    account: str,
    password: str,
    job: int = 0,
    sex: int = 0,
    hair: int = 0,
    dialect: str = "classic",
    **options: Unpack[_PlayOptions],
) -> Client:
    """Enter the game through the LoginGate at `host` and `port`.

    If the account has no character `name`, one is created with that job, sex and hair. `options`
    go to `Client.connect`. Raises `LoginRefused`, or another `Disconnected`.
    """
    if dialect not in DIALECTS:
        raise UserError(f"there is no dialect {dialect!r}; use {' or '.join(DIALECTS)}.")
    address, cert = await select_character(
        host, port, DIALECTS[dialect], name, account, password, (hair, job, sex)
    )
    return await Client.connect(
        *address, name, account=account, cert=cert, dialect=dialect, **options
    )


async def select_character(
    host: str,
    port: int,
    dialect: Dialect,
    name: str,
    account: str,
    password: str,
    look: tuple[int, int, int] = (0, 0, 0),
) -> tuple[tuple[str, int], int]:
    """The game gate's address, and the cert for it. `look` is the hair, job and sex."""
    for what, text in (("name", name), ("account", account), ("password", password)):
        to_gbk(text, f"the {what}")
    async with _dial(host, port, dialect) as login:
        server, *_ = await login.ask(CM.IDPASSWORD, SM.PASSOK_SELECTSERVER, account, password)
        host, port_text, cert_text = await login.ask(CM.SELECTSERVER, SM.SELECTSERVER_OK, server)
        address, cert = parse_address(f"{host}:{port_text}"), int(cert_text)
    async with _dial(*address, dialect) as select:
        listing = await select.ask(CM.QUERYCHR, SM.QUERYCHR, account, cert)
        if name.casefold() not in {each.removeprefix("*").casefold() for each in listing[::5]}:
            await asyncio.sleep(NEW_CHARACTER_WAIT_S)
            await select.ask(CM.NEWCHR, SM.NEWCHR_SUCCESS, account, name, *look)
            await select.ask(CM.QUERYCHR, SM.QUERYCHR, account, cert)  # as a stock client does
        address = parse_address(":".join(await select.ask(CM.SELCHR, SM.STARTPLAY, account, name)))
    return address, cert


class _LoginConnection:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, dialect: Dialect
    ) -> None:
        self._reader, self._writer, self._dialect = reader, writer, dialect
        self._counter = cycle(range(1, 10))

    async def ask(self, ident: CM, wanted: SM, *parts: object) -> list[str]:
        """Send a request, and return the fields of the `wanted` answer."""
        body = self._dialect.encode_text("/".join(map(str, parts)))
        self._writer.write(
            frame(self._dialect.pack(Message(ident, body=body)), next(self._counter))
        )
        reason = "The server closed the connection without a reason."
        while (message := await self._next()) and message.ident != SM.OUTOFCONNECTION:
            if message.ident == wanted:
                return self._dialect.decode_text(message.body).split("/")
            if message.ident in _REFUSALS:
                raise LoginRefused(message.ident, message.recog)
            if message.ident == SM.SYSMESSAGE:
                reason = self._dialect.decode_text(message.body)
        raise Disconnected(reason)

    async def _next(self) -> Message | None:
        try:
            data = await self._reader.readuntil(b"!")
        except asyncio.IncompleteReadError:
            return None
        message = self._dialect.unpack(data.replace(b"*", b"")[1:-1])
        return message if isinstance(message, Message) else None


@asynccontextmanager
async def _dial(host: str, port: int, dialect: Dialect) -> AsyncIterator[_LoginConnection]:
    """Whatever goes wrong on this connection is raised as Disconnected."""
    address = format_address(host, port)
    try:
        async with asyncio.timeout(TIMEOUT_S):
            reader, writer = await asyncio.open_connection(host, port)
            with closing(writer):
                yield _LoginConnection(reader, writer, dialect)
    except Disconnected:
        raise
    except OSError as error:
        raise unreachable(host, port, error) from None
    except (ProtocolError, ValueError, asyncio.LimitOverrunError):
        raise Disconnected(f"{address} does not answer as a {dialect.name} login port.") from None
