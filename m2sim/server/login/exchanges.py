"""What the LoginGate and the SelGate say to one client, without I/O.

`receive` gives the reply to a message, or a request for slow work. The caller has that done, hands
the outcome to `finish` for the reply, and only then passes the next message.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from m2sim.protocol import CM, SM, Dialect, Message
from m2sim.server.login import fields
from m2sim.server.login.admission import Certs
from m2sim.server.storage.characters import Characters
from m2sim.server.storage.database import CharacterRow

SERVER_NAME = "m2sim"
_JOBS, _SEXES, _HAIRS = range(3), range(2), range(128)


class LoginFailure(Enum):
    """Each is a name among the refusals in /metrics, and the code that the client gets."""

    OUT_OF_ORDER = "login_out_of_order", 0
    UNKNOWN_ACCOUNT = "login_unknown_account", 0
    NO_MORE_ACCOUNTS = "login_max_accounts", 0
    WRONG_PASSWORD = "login_password", -1
    LOCKED = "login_locked", -2
    BUSY = "login_busy", -2
    ACCOUNT_STORAGE = "login_storage", -2
    WRONG_CERT = "login_cert", 0
    NO_SUCH_CHARACTER = "login_unknown_character", 0
    BAD_CHARACTER = "login_bad_character", 0
    NAME_TAKEN = "login_name_taken", 2
    NO_MORE_CHARACTERS = "login_max_characters", 3
    CHARACTER_STORAGE = "login_storage", 4

    def __init__(self, reason: str, code: int) -> None:
        self.reason = reason
        self.code = code


_FAILURE_IDENTS: dict[int, SM] = {
    CM.PROTOCOL: SM.CERTIFICATION_FAIL,
    CM.IDPASSWORD: SM.PASSWD_FAIL,
    CM.SELECTSERVER: SM.STARTFAIL,
    CM.QUERYCHR: SM.QUERYCHR_FAIL,
    CM.NEWCHR: SM.NEWCHR_FAIL,
    CM.SELCHR: SM.STARTFAIL,
}


class Reply(NamedTuple):
    message: Message
    failure: LoginFailure | None = None


@dataclass(frozen=True)
class CheckPassword:
    account: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class CreateCharacter:
    row: CharacterRow


Request = CheckPassword | CreateCharacter


class Exchange:
    """`onward` is the address of the next connection, as the client is to dial it."""

    def __init__(self, dialect: Dialect, certs: Certs, onward: tuple[str, int]) -> None:
        self._dialect = dialect
        self._certs = certs
        self._onward = onward
        self._account: str | None = None  # its key, once the client has proved it
        self._handlers: Mapping[int, Callable[[str], Reply | Request | LoginFailure]] = {}

    def receive(self, message: Message) -> Reply | Request | None:
        """None for a message that neither port knows."""
        if message.ident not in _FAILURE_IDENTS:
            return None
        handler = self._handlers.get(message.ident)
        step = (
            handler(self._dialect.decode_text(message.body))
            if handler
            else LoginFailure.OUT_OF_ORDER
        )
        return _refusal(message.ident, step) if isinstance(step, LoginFailure) else step

    def finish(self, request: Request, failure: LoginFailure | None) -> Reply:
        if isinstance(request, CreateCharacter):
            return _refusal(CM.NEWCHR, failure) if failure else self._reply(SM.NEWCHR_SUCCESS)
        if failure:
            return _refusal(CM.IDPASSWORD, failure)
        self._account = request.account.casefold()
        return self._reply(SM.PASSOK_SELECTSERVER, SERVER_NAME, 1, "", series=1)

    def _reply(self, ident: SM, *parts: object, **header: int) -> Reply:
        body = self._dialect.encode_text("/".join(map(str, parts)))
        return Reply(Message(ident, **header, body=body))


class LoginExchange(Exchange):
    def __init__(self, dialect: Dialect, certs: Certs, onward: tuple[str, int]) -> None:
        super().__init__(dialect, certs, onward)
        self._handlers = {
            CM.PROTOCOL: lambda _: self._reply(SM.CERTIFICATION_SUCCESS),
            CM.IDPASSWORD: self._check_password,
            CM.SELECTSERVER: self._select_server,
        }

    def _check_password(self, text: str) -> CheckPassword | LoginFailure:
        self._account = None
        account, _, password = text.partition("/")
        if not fields.is_account(account):
            return LoginFailure.UNKNOWN_ACCOUNT
        if not fields.is_password(password):
            return LoginFailure.WRONG_PASSWORD
        return CheckPassword(account, password)

    def _select_server(self, _name: str) -> Reply | LoginFailure:
        """There is one server, and bots name it from their own settings, so any name will do."""
        if self._account is None:
            return LoginFailure.OUT_OF_ORDER
        cert, self._account = self._certs.issue(self._account), None
        return self._reply(SM.SELECTSERVER_OK, *self._onward, cert, recog=cert)


class SelectExchange(Exchange):
    def __init__(
        self, dialect: Dialect, certs: Certs, onward: tuple[str, int], characters: Characters
    ) -> None:
        super().__init__(dialect, certs, onward)
        self._characters = characters
        self._cert = 0
        self._handlers = {
            CM.QUERYCHR: self._list,
            CM.NEWCHR: self._create,
            CM.SELCHR: self._choose,
        }

    def _list(self, text: str) -> Reply | LoginFailure:
        account, _, cert = text.casefold().partition("/")
        self._account, self._cert = account, _number(cert)
        if not self._certs.use(account, self._cert):
            self._account = None
            return LoginFailure.WRONG_CERT
        rows = self._characters.of_account(account)
        latest = max((row.played for row in rows if row.played), default=None)
        listing = "".join(
            f"{'*' * (row.played == latest)}{row.name}/{row.job}/{row.hair}/1/{row.sex}/"
            for row in rows
        )
        return self._reply(SM.QUERYCHR, listing, recog=len(rows), tag=1)

    def _create(self, text: str) -> CreateCharacter | LoginFailure:
        account, *rest = text.split("/")
        if failure := self._check(account):
            return failure
        if len(rest) != 4 or not fields.is_character(name := rest[0]):
            return LoginFailure.BAD_CHARACTER
        hair, job, sex = map(_number, rest[1:])
        if not (hair in _HAIRS and job in _JOBS and sex in _SEXES):
            return LoginFailure.BAD_CHARACTER
        return CreateCharacter(CharacterRow(name.casefold(), name, self._account, job, sex, hair))

    def _choose(self, text: str) -> Reply | LoginFailure:
        account, _, name = text.partition("/")
        if failure := self._check(account):
            return failure
        row = self._characters.find(name)
        if row is None or row.account != self._account:
            return LoginFailure.NO_SUCH_CHARACTER
        self._characters.mark_played(row)
        return self._reply(SM.STARTPLAY, *self._onward)

    def _check(self, account: str) -> LoginFailure | None:
        if account.casefold() != self._account:
            return LoginFailure.OUT_OF_ORDER
        return None if self._certs.use(account.casefold(), self._cert) else LoginFailure.WRONG_CERT


def _refusal(asked: int, failure: LoginFailure) -> Reply:
    return Reply(Message(_FAILURE_IDENTS[asked], failure.code), failure)


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() else -1
