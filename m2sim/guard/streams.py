"""Finding the frames that matter in each direction, however the stream is split into reads.

Nothing here rejects anything. A client's stream is read as leniently as the original RunGate reads
it, since any spelling of a move that reached M2 unseen would be a way round the guard. That gate
skips bytes between frames, takes any character for the counter, and wraps those above the alphabet.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from m2sim.protocol import CM, SM
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.protocol.messages import ENCODED_HEADER_BYTES
from m2sim.protocol.sixbit import ALPHABET
from m2sim.relay.idents import IDENT, frame_start, is_lone_header, spellings

PROBE = b"*"
MOVES = frozenset((CM.WALK, CM.RUN, CM.HORSERUN))
OTHER = 0  # the kind of a frame that gets no ack, or of bytes that end no frame

_ACTIONS = [ident for ident in CM if CM.TURN <= ident <= CM.TWINHIT and ident != CM.SAY]
_WATCHED = SM.SENDNOTICE, SM.NEWMAP, SM.LOGON, SM.CHANGEMAP, SM.FEATURECHANGED
_KEPT_BYTES = 256  # of each frame: enough for a header or a login line
_WRAP = bytes(c if c < ALPHABET[0] else ALPHABET[(c - ALPHABET[0]) % 64] for c in range(256))
_IDENT_AFTER_COUNTER = slice(IDENT.start + 1, IDENT.stop + 1)
_IDENT_IN_FRAME = slice(IDENT.start + 2, IDENT.stop + 2)
_LOGIN_STARTS = {dialect.encode(b"**")[:2]: dialect for dialect in DIALECTS.values()}
_STAR, _END = PROBE[0], ord("!")


@cache
def _actions(dialect: Dialect) -> dict[bytes, int]:
    return spellings(dialect, _ACTIONS)


@cache
def _watched(dialect: Dialect, with_answers: bool) -> bytes:
    """A regular expression for the start of a server's frame of interest, after its `#`."""
    idents = (*_WATCHED, SM.MOVEFAIL) if with_answers and not dialect.acks_refusals else _WATCHED
    return frame_start(dialect, idents).removeprefix(b"#") + rb"|\+G|\+FAIL" * with_answers


def broadcast_filter(*, with_answers: bool) -> Callable[[bytes], object]:
    """A test for a server's read that holds only whole frames of no interest, in either dialect.

    Most reads do. The test touches no connection's state, which has left the CPU's cache by then.
    """
    watched = b"|".join(_watched(dialect, with_answers) for dialect in DIALECTS.values())
    return re.compile(b"(?:#(?!%b)[^!*]*+!)++" % watched).fullmatch


class Login(NamedTuple):
    dialect: Dialect
    account: str
    character: str
    key: bytes  # of the character. Bytes, because the server's code page may not be GBK


class ClientStream:
    """Until it has read a login line, which tells the dialect, it knows no actions."""

    __slots__ = ("_actions", "_unfinished", "is_foreign", "login")

    def __init__(self) -> None:
        self.login: Login | None = None
        self.is_foreign = False  # it began with something other than a login line
        self._actions: dict[bytes, int] = {}
        self._unfinished = b""  # from the `#`

    def feed(self, data: bytes) -> list[tuple[bytes, int]]:
        """`data` cut after each `!`, and with each piece the action that it completes, or OTHER."""
        if self.login and not self._unfinished and is_lone_header(data):
            return [(data, self._actions.get(data[_IDENT_IN_FRAME], OTHER))]
        if not (self.login or self._unfinished or data.startswith((b"#", PROBE))):
            self.is_foreign = True
        *chunks, rest = data.split(b"!")
        pieces = []
        for chunk in chunks:
            body, self._unfinished = self._frame(chunk)[1:], b""
            pieces.append((chunk + b"!", self._action(body) if self.login else self._log_in(body)))
        if rest:
            self._unfinished = self._frame(rest)
            pieces.append((rest, OTHER))
        return pieces

    def _frame(self, chunk: bytes) -> bytes:
        text = self._unfinished + chunk.translate(_WRAP, PROBE)
        start = text.find(b"#")
        return text[start : start + _KEPT_BYTES] if start >= 0 else b""

    def _action(self, body: bytes) -> int:
        if len(body) > ENCODED_HEADER_BYTES and (
            action := self._actions.get(body[_IDENT_AFTER_COUNTER])
        ):
            return action
        has_no_counter = len(body) >= ENCODED_HEADER_BYTES and not body[:1].isdigit()
        return self._actions.get(body[IDENT], OTHER) if has_no_counter else OTHER

    def _log_in(self, body: bytes) -> int:
        for payload in body[1:], body:
            if dialect := _LOGIN_STARTS.get(payload[:2]):
                line = dialect.decode(payload)
                names = [name for name in line[2:].split(b"/") if name][:2]
                if line.startswith(b"**") and len(names) == 2:
                    account, character = (name.decode("gbk", "replace") for name in names)
                    self.login = Login(dialect, account, character, names[1].strip().lower())
                    self._actions = _actions(dialect)
                    return OTHER
        self.is_foreign = True
        return OTHER


class ServerStream:
    """It need not be fed the reads that pass `broadcast_filter`."""

    __slots__ = ("_find", "unfinished")

    def __init__(self, dialect: Dialect, *, with_answers: bool) -> None:
        self._find = re.compile(b"#(%b)" % _watched(dialect, with_answers)).findall
        self.unfinished = b""  # the start of a frame whose end is still to come

    def feed(self, data: bytes) -> list[bytes]:
        """The start of each ack, from its `+`, and the header of each message of interest."""
        if self.unfinished or data[-1] != _END or _STAR in data:
            data, _, rest = (self.unfinished + data.replace(PROBE, b"")).rpartition(b"!")
            self.unfinished = rest[: 1 + ENCODED_HEADER_BYTES]
        return self._find(data)
