"""A stand-in for the original RunGate: what M2 gets of a client's bytes.

The RunGate forgives much, and a cheat can use each thing that it forgives to show a guard one
message and M2 another. So this reads as the original does, and shares no code with the guard's
reading, not even the six-bit code. What M2 then does is in stand_in_m2.py.
"""

from collections.abc import Callable
from struct import Struct
from typing import NamedTuple

READ_TIMERS_MS = 10, 25, 50, 90  # what arrives between two reads is one read
SMALL_READ_BYTES, MAX_READ_BYTES, MAX_READ_FRAMES = 150, 7000, 15
MAX_UNFINISHED_BYTES, MAX_REPEATS = 20_000, 10  # beyond either, the client is ignored

_HEADER = Struct("<iHHHH")
_HEADER_CHARACTERS = 16


class Login(NamedTuple):
    account: bytes = b""
    character: bytes = b""
    cert: bytes = b""


class Header(NamedTuple):
    recog: int
    ident: int
    param: int
    tag: int
    series: int


def is_too_much(read: bytes) -> bool:
    """Whether this one read makes a RunGate with `BlockMethod` 1 close all from its address."""
    size = len(read)
    return size > SMALL_READ_BYTES and (size > MAX_READ_BYTES or read.count(b"!") > MAX_READ_FRAMES)


class RunGateReader:
    """One client's share of it. `on_damage` hears of what no stock client sends."""

    def __init__(self, on_damage: Callable[[str], None] = lambda text: None) -> None:
        self._on_damage = on_damage
        self._unfinished = self._counter = b""
        self._header = bytes(_HEADER.size)
        self._repeat_count = 0
        self._has_login = False

    def feed(self, read: bytes) -> list[Login | Header | None]:
        """For each `!` of one read, what M2 gets of the frame that it ends."""
        if self._repeat_count >= MAX_REPEATS or len(self._unfinished) > MAX_UNFINISHED_BYTES:
            return [None] * read.count(b"!")
        *pieces, self._unfinished = (self._unfinished + read.replace(b"*", b"", 1)).split(b"!")
        return [self._read_frame(piece.partition(b"#")[2]) for piece in pieces]

    def _read_frame(self, text: bytes) -> Login | Header | None:
        if len(text) > 2:
            counter = text[:1] if text[:1].isdigit() else b"?"
            if counter == self._counter:
                self._repeat_count += 1
                self._on_damage("a counter digit came twice, so the RunGate dropped a frame")
                return None
            self._counter = counter
        if len(text) <= _HEADER_CHARACTERS:
            self._on_damage(f"the RunGate dropped a short frame: {text!r}")
            return None
        if not self._has_login:
            self._has_login = True
            return _read_login(text[1:])
        start = _decode(text[1 : 1 + _HEADER_CHARACTERS])
        if len(start) < _HEADER.size:
            self._on_damage(f"the RunGate got a broken header: {text[:24]!r}")
        self._header = start + self._header[len(start) :]
        return Header._make(_HEADER.unpack(self._header))


def _read_login(encoded: bytes) -> Login:
    line = _decode(encoded).partition(b"\0")[0]
    if min(encoded) < ord("<") or not line.startswith(b"**"):
        return Login()
    return Login(*[field for field in line[2:].split(b"/") if field][:3])


def _decode(encoded: bytes) -> bytes:
    """The whole bytes before the first character below `<`."""
    bits = bit_count = 0
    for character in encoded:
        if character < 0x3C:
            break
        bits, bit_count = bits << 6 | (character - 0x3C) & 63, bit_count + 6
    return (bits >> bit_count % 8).to_bytes(bit_count // 8)
