"""Reading a hostile client's bytes, however they are split into reads.

The guard is a second parser in front of the server's, and wherever the two disagree, a cheat can
slip through. The original RunGate drops short frames even before the login, skips empty fields,
and completes a broken header from the frame before. Other engines have other habits. We cannot copy
them all, so we define what is *plain*, which all of them read alike and all honest clients send:

- A frame is `#`, a digit, 16 or more characters from `<` to `{`, and `!`.
- Between frames there is nothing but probes (`*`).
- The first frame is a whole login line, and no other comes before the player is in the game.

The first thing that is not plain sets `fault`. What to do about it is the session's business.
Reading goes on as leniently as the original's, so that `report` mode still sees what it can.
"""

import re
from functools import cache
from typing import NamedTuple

from m2sim.guard.actions import KINDS, SPELL, WARRIOR_SKILL, Action, Kind
from m2sim.guard.offences import Fault
from m2sim.protocol import CM
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.protocol.messages import ENCODED_HEADER_BYTES
from m2sim.protocol.sixbit import ALPHABET
from m2sim.relay.idents import IDENT, is_lone_header, spellings

PROBE = b"*"

Piece = tuple[bytes, Action | None]  # bytes of the stream, and the action that they complete

_is_plain = re.compile(rb"\**#\d[<-{]{16,}").fullmatch
_may_become_plain = re.compile(rb"\**(?:#(?:\d[<-{]*)?)?").fullmatch
_is_login_line = re.compile(rb"\*\*[^/]+/[^/]+/\d+/\d+/[^/]+(?:/[^/]+)?").fullmatch
# The original takes a character above the alphabet for one inside it.
_WRAP = bytes(c if c < ALPHABET[0] else ALPHABET[(c - ALPHABET[0]) % 64] for c in range(256))
_LOGIN_STARTS = {dialect.encode(b"**")[:2]: dialect for dialect in DIALECTS.values()}
# What follows the Recog of CM_LOGINNOTICEOK. That is a clock's reading, which can spell `**`.
_NOTICE_OK = CM.LOGINNOTICEOK.to_bytes(6, "little")


@cache
def _kinds(dialect: Dialect) -> dict[bytes, Kind]:
    return {spelling: KINDS[ident] for spelling, ident in spellings(dialect, KINDS).items()}


class Login(NamedTuple):
    dialect: Dialect
    account: bytes  # since the server's code page may not be GBK
    name: bytes


class ClientStream:
    """It knows no actions until a plain login line or the server has shown the dialect."""

    __slots__ = (
        "_begun",
        "_dialect",
        "_is_in_game",
        "_kinds",
        "_max_frame_bytes",
        "_withheld",
        "claims",
        "fault",
        "has_accepted_notice",
        "login",
        "other_frames",
    )

    _dialect: Dialect

    def __init__(self, max_frame_bytes: int) -> None:
        self.login: Login | None = None  # while its first frame is the only login line, and plain
        self.claims: list[Login] = []  # all that a lenient server might take for one
        self.fault: Fault | None = None
        self.has_accepted_notice = False
        self.other_frames = 0  # that are no action
        self._max_frame_bytes = max_frame_bytes
        self._kinds: dict[bytes, Kind] = {}
        self._is_in_game = False
        # An unfinished frame is in two parts: what `feed` has returned already, and the rest.
        self._begun = self._withheld = b""

    def enter_game(self, dialect: Dialect) -> None:
        """The server has sent SM_LOGON in this dialect."""
        if not self.login or self.login.dialect is not dialect:
            self._fail(Fault.DIALECT if self.login else Fault.LOGIN)
            self.login = None
        self._dialect, self._kinds, self._is_in_game = dialect, _kinds(dialect), True

    def feed(self, data: bytes, now_ms: int, whole_frames: bool) -> list[Piece]:
        """`data` cut after each `!`. With `whole_frames`, the start of one waits for its end."""
        if self._is_in_game and not (self._begun or self._withheld) and is_lone_header(data):
            return [(data, self._action(data[2:-1], now_ms))]
        *chunks, rest = (self._withheld + data).split(b"!")
        pieces: list[Piece] = [(chunk + b"!", self._end_frame(chunk, now_ms)) for chunk in chunks]
        self._check(self._begun + rest, is_whole=False)
        self._withheld = rest if whole_frames and b"#" in rest else b""
        if rest and not self._withheld:
            self._begun = _as_the_original_reads(self._begun + rest)[: self._max_frame_bytes]
            self.other_frames += bool(self.fault)  # this client may have frames of another shape
            pieces.append((rest, None))
        return pieces

    def _end_frame(self, chunk: bytes, now_ms: int) -> Action | None:
        text, self._begun = self._begun + chunk, b""
        self._check(text, is_whole=True)
        body = _as_the_original_reads(text)[1:]
        # The original takes any character for the counter. Other gates need none.
        payloads = (body[1:],) if body[:1].isdigit() else (body[1:], body)
        if not self._is_in_game and self._take_login(payloads):
            return None
        header = next((it for it in payloads if it[IDENT] in self._kinds), b"")
        is_whole = len(header) >= ENCODED_HEADER_BYTES
        return self._action(header[:ENCODED_HEADER_BYTES] * is_whole, now_ms)

    def _check(self, text: bytes, *, is_whole: bool) -> None:
        if not (_is_plain if is_whole else _may_become_plain)(text):
            self._fail(Fault.FRAME if self.login or self._is_in_game else Fault.LOGIN)
        elif len(text.lstrip(PROBE)) >= self._max_frame_bytes:
            self._fail(Fault.SIZE)

    def _action(self, header: bytes, now_ms: int) -> Action | None:
        if (kind := self._kinds.get(header[IDENT])) is None:
            self.other_frames += 1
            return None
        action = Action(kind, self._dialect, header, now_ms)
        if kind is SPELL and action.is_warrior_skill():
            action.kind = WARRIOR_SKILL
        return action

    def _take_login(self, payloads: tuple[bytes, ...]) -> bool:
        """Look at a frame from before the game. True if it is anything like a login line."""
        for payload in payloads:
            dialect = _LOGIN_STARTS.get(payload[:2])
            line = dialect.decode(payload) if dialect else b""
            if self.login and self._dialect.decode(payload[:8])[4:] == _NOTICE_OK[:2]:
                self.has_accepted_notice = True
            if dialect and line.startswith(b"**") and line[4:10] != _NOTICE_OK:
                account, name, *_ = *filter(None, line[2:].split(b"/")), b"", b""
                self.claims.append(claim := Login(dialect, _bare(account), _bare(name)))
                if self.login or self.fault or not _is_login_line(line):
                    self._fail(Fault.SECOND_LOGIN if self.login else Fault.LOGIN)
                    self.login, self._kinds = None, {}
                else:
                    self.login, self._dialect, self._kinds = claim, dialect, _kinds(dialect)
                return True
        if not self.login:
            self._fail(Fault.LOGIN)
        return False

    def _fail(self, fault: Fault) -> None:
        self.fault = self.fault or fault


def _bare(name: bytes) -> bytes:
    """A server may ignore the rest, which then must not make a new budget or dodge a ban."""
    return name.partition(b"\0")[0].strip()


def _as_the_original_reads(text: bytes) -> bytes:
    """From the first `#` on, without probes."""
    _, start, rest = text.partition(b"#")
    return start + rest.translate(_WRAP, PROBE)
