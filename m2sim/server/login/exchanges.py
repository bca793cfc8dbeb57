"""What the LoginGate and the SelGate say to one client, without I/O.

`receive` gives the reply to a message, or a request for slow work. The caller has that done, hands
the result to `finish` for the reply, and only then passes the next message. A banned account or
character raises Dismissal.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from m2sim.names import keys_of, name_key
from m2sim.protocol import CM, SM, Message, ProtocolError
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.records import read_user_entry
from m2sim.server.login import fields
from m2sim.server.login.certs import Certs
from m2sim.server.login.requests import (
    ChangePassword,
    CheckPassword,
    CreateCharacter,
    DeleteCharacter,
    LoginFailure,
    NewAccount,
    Request,
    Result,
)
from m2sim.storage.bans import Bans
from m2sim.storage.characters import Characters
from m2sim.storage.database import AccountRow, CharacterRow

SERVER_NAME = "m2sim"
_JOBS, _SEXES, _HAIRS = range(3), range(2), range(128)

# Each request's success and failure.
_ANSWERS: dict[int, tuple[SM, SM]] = {
    CM.PROTOCOL: (SM.CERTIFICATION_SUCCESS, SM.CERTIFICATION_FAIL),
    CM.IDPASSWORD: (SM.PASSOK_SELECTSERVER, SM.PASSWD_FAIL),
    CM.ADDNEWUSER: (SM.NEWID_SUCCESS, SM.NEWID_FAIL),
    CM.CHANGEPASSWORD: (SM.CHGPASSWD_SUCCESS, SM.CHGPASSWD_FAIL),
    CM.UPDATEUSER: (SM.UPDATEID_SUCCESS, SM.UPDATEID_FAIL),
    CM.SELECTSERVER: (SM.SELECTSERVER_OK, SM.STARTFAIL),
    CM.QUERYCHR: (SM.QUERYCHR, SM.QUERYCHR_FAIL),
    CM.NEWCHR: (SM.NEWCHR_SUCCESS, SM.NEWCHR_FAIL),
    CM.DELCHR: (SM.DELCHR_SUCCESS, SM.DELCHR_FAIL),
    CM.SELCHR: (SM.STARTPLAY, SM.STARTFAIL),
}


class Reply(NamedTuple):
    message: Message
    failure: LoginFailure | None = None


_Step = Reply | Request | LoginFailure


class Exchange:
    """`onward` is the address of the next connection, as the client is to dial it."""

    def __init__(self, dialect: Dialect, certs: Certs, bans: Bans, onward: tuple[str, int]) -> None:
        self._dialect = dialect
        self._certs = certs
        self._bans = bans
        self._onward = onward
        self.account = ""  # the key of the account that the client last named, proved or not
        self._handlers: Mapping[int, Callable[[bytes], _Step]] = {}

    def receive(self, message: Message) -> Reply | Request | None:
        """None for a message that neither port knows."""
        if message.ident not in _ANSWERS:
            return None
        handler = self._handlers.get(message.ident)
        step = handler(message.body) if handler else LoginFailure.OUT_OF_ORDER
        return _refusal(message.ident, step) if isinstance(step, LoginFailure) else step

    def finish(self, asked: int, result: Result) -> Reply:
        return _refusal(asked, result) if isinstance(result, LoginFailure) else self._success(asked)

    def _success(self, asked: int, *parts: object, **header: int) -> Reply:
        body = self._dialect.encode_text("/".join(map(str, parts)))
        return Reply(Message(_ANSWERS[asked][0], **header, body=body))


class LoginExchange(Exchange):
    def __init__(
        self,
        dialect: Dialect,
        certs: Certs,
        bans: Bans,
        onward: tuple[str, int],
        is_current: Callable[[AccountRow], bool],
    ) -> None:
        super().__init__(dialect, certs, bans, onward)
        self._is_current = is_current
        self._login: AccountRow | None = None  # as it was when the client proved its password
        self._password = self._new_password = ""  # of the latest login, and the latest update
        self._handlers = {
            CM.PROTOCOL: lambda _: self._success(CM.PROTOCOL),
            CM.IDPASSWORD: self._check_password,
            CM.ADDNEWUSER: self._new_account,
            CM.CHANGEPASSWORD: self._change_password,
            CM.UPDATEUSER: self._update_account,
            CM.SELECTSERVER: self._select_server,
        }

    def finish(self, asked: int, result: Result) -> Reply:
        if isinstance(result, AccountRow) and asked == CM.IDPASSWORD:
            self._login = result
            return self._success(asked, SERVER_NAME, 1, "", series=1)
        if isinstance(result, AccountRow) and asked == CM.UPDATEUSER:
            self._login, self._password = result, self._new_password
        return super().finish(asked, result)

    def _check_password(self, body: bytes) -> _Step:
        self._login = None
        account, _, self._password = self._dialect.decode_text(body).partition("/")
        return self._check_fields(account, self._password) or CheckPassword(account, self._password)

    def _new_account(self, body: bytes) -> _Step:
        account, password = self._read_record(body)
        if self._check_fields(account, password):
            return LoginFailure.BAD_ACCOUNT
        return NewAccount(account, password)

    def _change_password(self, body: bytes) -> _Step:
        if self._login is not None:
            return LoginFailure.OUT_OF_ORDER
        account, password, new, *_ = *self._dialect.decode_text(body).split("\t", 2), "", ""
        if not fields.is_password(new, fields.MIN_CHANGED_PASSWORD_BYTES):
            return LoginFailure.BAD_ACCOUNT
        return self._check_fields(account, password) or ChangePassword(account, password, new)

    def _update_account(self, body: bytes) -> _Step:
        """The password is the only field of the record that we keep."""
        account, new = self._read_record(body)
        if self._login is None or self._login.key not in keys_of(account):
            return LoginFailure.OUT_OF_ORDER
        password, self._new_password = self._password, new
        return self._check_fields(account, new) or ChangePassword(self._login.key, password, new)

    def _select_server(self, _name: bytes) -> _Step:
        """There is one server, and bots name it from their own settings, so any name will do."""
        if self._login is None:
            return LoginFailure.OUT_OF_ORDER
        if not self._is_current(self._login):
            return LoginFailure.WRONG_PASSWORD
        self._bans.check(accounts=[self._login.key])
        cert, self._login = self._certs.issue(self._login.key), None
        return self._success(CM.SELECTSERVER, *self._onward, cert, recog=cert)

    def _read_record(self, body: bytes) -> tuple[str, str]:
        try:
            return read_user_entry(self._dialect, body)
        except ProtocolError:
            return "", ""

    def _check_fields(self, account: str, password: str) -> LoginFailure | None:
        if not fields.is_account(account):
            return LoginFailure.UNKNOWN_ACCOUNT
        self.account = name_key(account)
        self._bans.check(accounts=[account])
        return None if fields.is_password(password) else LoginFailure.WRONG_PASSWORD


class SelectExchange(Exchange):
    def __init__(
        self,
        dialect: Dialect,
        certs: Certs,
        bans: Bans,
        onward: tuple[str, int],
        characters: Characters,
    ) -> None:
        super().__init__(dialect, certs, bans, onward)
        self._characters = characters
        self._account: str | None = None  # its key, once a cert has proved it
        self._cert = 0
        self._handlers = {
            CM.QUERYCHR: self._list,
            CM.NEWCHR: self._create,
            CM.DELCHR: self._delete,
            CM.SELCHR: self._choose,
        }

    def _list(self, body: bytes) -> _Step:
        account, _, cert = self._dialect.decode_text(body).partition("/")
        self._bans.check(accounts=[account])
        self._cert = _number(cert)
        self._account = self._certs.use(account, self._cert)
        if self._account is None:
            return LoginFailure.WRONG_CERT
        self.account = self._account
        rows = self._characters.of_account(self._account)
        latest = max((row.played for row in rows if row.played), default=None)
        listing = "".join(
            f"{'*' * (row.played == latest)}{row.name}/{row.job}/{row.hair}/1/{row.sex}/"
            for row in rows
        )
        return self._success(CM.QUERYCHR, listing, recog=len(rows), tag=1)

    def _create(self, body: bytes) -> _Step:
        account, *rest = self._dialect.decode_text(body).removesuffix("/").split("/")
        if failure := self._check(account):
            return failure
        if len(rest) != 4 or not fields.is_character(name := rest[0]):
            return LoginFailure.BAD_CHARACTER
        hair, job, sex = map(_number, rest[1:])
        if not (hair in _HAIRS and job in _JOBS and sex in _SEXES):
            return LoginFailure.BAD_CHARACTER
        self._bans.check(character=name)
        return CreateCharacter(CharacterRow(name_key(name), name, self._account, job, sex, hair))

    def _delete(self, body: bytes) -> _Step:
        row = self._check(self._account or "") or self._own(self._dialect.decode_text(body))
        return row if isinstance(row, LoginFailure) else DeleteCharacter(row)

    def _choose(self, body: bytes) -> _Step:
        account, _, name = self._dialect.decode_text(body).partition("/")
        row = self._check(account) or self._own(name)
        if isinstance(row, LoginFailure):
            return row
        self._characters.mark_played(row)
        return self._success(CM.SELCHR, *self._onward)

    def _check(self, account: str) -> LoginFailure | None:
        if self._account is None or self._account not in keys_of(account):
            return LoginFailure.OUT_OF_ORDER
        self._bans.check(accounts=[self._account])
        return None if self._certs.use(self._account, self._cert) else LoginFailure.WRONG_CERT

    def _own(self, name: str) -> CharacterRow | LoginFailure:
        row = self._characters.find(name.removesuffix("/"))
        if row is None or row.account != self._account:
            return LoginFailure.NO_SUCH_CHARACTER
        self._bans.check(character=row.name)
        return row


def _refusal(asked: int, failure: LoginFailure) -> Reply:
    """The later screens of the stock client have codes of their own."""
    ident, code = _ANSWERS[asked][1], failure.code
    match asked, failure:
        case CM.ADDNEWUSER, LoginFailure.ACCOUNT_TAKEN:
            pass
        case CM.ADDNEWUSER, _:
            code = -2 if code == -2 and failure is not LoginFailure.ACCOUNT_STORAGE else -1
        case CM.UPDATEUSER, _:
            code = 0 if failure is LoginFailure.UNKNOWN_ACCOUNT else -1
        case CM.DELCHR, LoginFailure.WRONG_CERT:
            ident = SM.OUTOFCONNECTION
        case CM.DELCHR | CM.SELECTSERVER, _:
            code = 0
    return Reply(Message(ident, code), failure)


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() else -1
