"""Visibility updates, as frame payloads. Nearly all traffic is made here, so a kernel does it.

The kernel knows no dialect. Bodies are encoded once for each appearance, and headers through tables
that are read off the dialect's own encoder.
"""

import re

import numpy as np
from numpy.typing import NDArray

from m2sim.definitions import NPC_RACE_IMAGE
from m2sim.names import MAX_NAME_CHARACTERS
from m2sim.protocol import SM, records
from m2sim.protocol.dialects import Dialect
from m2sim.runtime.jit import Bytes, Ints, jit
from m2sim.world.events import Look, UpdateKind

WHITE = 255  # in the client's palette

_NO_BODY, _LOOK, _LOOK_AND_NAME, _LONG_LOOK = range(4)
_FORMS = {
    UpdateKind.APPEAR: (SM.TURN, _LOOK_AND_NAME),
    UpdateKind.VANISH: (SM.DISAPPEAR, _NO_BODY),
    UpdateKind.TURN: (SM.TURN, _LOOK),
    UpdateKind.WALK: (SM.WALK, _LOOK),
    UpdateKind.RUN: (SM.RUN, _LOOK),
    UpdateKind.HIT: (SM.HIT, _NO_BODY),
    UpdateKind.DIE: (SM.NOWDEATH, _LOOK),
    UpdateKind.APPEAR_DEAD: (SM.DEATH, _LOOK),
    UpdateKind.REVIVE: (SM.ALIVE, _LOOK),
    UpdateKind.OPEN: (SM.DIGUP, _LONG_LOOK),
    UpdateKind.CRUMBLE: (SM.DIGUP, _LONG_LOOK),
    UpdateKind.CLOSE: (SM.DIGDOWN, _NO_BODY),
}
_FORM_TABLE = np.array([_FORMS[kind] for kind in UpdateKind])
_VANISH = UpdateKind.VANISH.value

_BODY_BYTES = 112  # a length, room for a look and the longest name, and last the light
_FRAME_BYTES = 16 + _BODY_BYTES + 2
_FIRST_LETTER = 0x3C
_SEPARATOR = (ord("!"), ord("#"))


class VisibilityEncoder:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._code = _code_tables(dialect)
        self._bodies = np.zeros((64, 4, _BODY_BYTES), np.uint8)  # by appearance and kind of body
        self._text = np.empty(0, np.uint8)
        self.encode(np.empty((0, 6), np.int32))  # compiles now, and not in the first tick

    def learn(self, appearance: int, name: str, look: Look) -> None:
        if appearance >= len(self._bodies):
            self._bodies = np.concatenate([self._bodies, np.zeros_like(self._bodies)])
        encode, feature = self._dialect.encode, feature_of(look)
        short = encode(records.char_desc(feature))
        label = label_of(self._dialect, name, look)
        for kind, body in enumerate((b"", short, short + label, encode(records.body_wl(feature)))):
            self._bodies[appearance, kind, : 1 + len(body)] = (len(body), *body)
            self._bodies[appearance, kind, -1] = look.light if body else 0

    def encode(self, updates: Ints) -> Bytes:
        """A payload and `!#` for each update. The result is good until the next call."""
        if len(self._text) < len(updates) * _FRAME_BYTES:
            self._text = np.empty(2 * len(updates) * _FRAME_BYTES, np.uint8)
        return self._text[: _encode(updates, self._code, self._bodies, self._text)]


def shown_name(name: str, look: Look) -> str:
    """Packs tell kinds of one monster apart by a suffix, as in `Wolf1`, which players never see."""
    if look.race_image not in (None, NPC_RACE_IMAGE):
        name = re.split("[0-9-]", name)[0] or name
    return name[:MAX_NAME_CHARACTERS]


def label_of(dialect: Dialect, name: str, look: Look) -> bytes:
    """What follows the look in the SM_TURN that brings an actor into view."""
    return dialect.encode_text(f"{shown_name(name, look)}/{WHITE}")


def feature_of(look: Look) -> int:
    if look.race_image is None:
        return records.player_feature(look.sex, look.hair, dress=1)
    return records.monster_feature(look.race_image & 0xFF, look.appearance & 0xFFFF)


def _code_tables(dialect: Dialect) -> NDArray[np.int64]:
    """What each value of each of 3 bytes adds to their 4 letters.

    Both dialects only move bits about and flip some, so the three parts combine by XOR. So do the
    flipped bits, since three is odd.
    """
    groups = np.zeros((3, 256, 3), np.uint8)
    for position in range(3):
        groups[position, :, position] = range(256)
    letters = np.frombuffer(dialect.encode(groups.tobytes()), np.uint8) - np.uint8(_FIRST_LETTER)
    return letters.view("<u4").reshape(3, 256).astype(np.int64)


@jit
def _encode(updates: Ints, code: NDArray[np.int64], bodies: Bytes, out: Bytes) -> int:
    used = 0
    for i in range(len(updates)):
        kind, actor_id, appearance = updates[i, 0], updates[i, 1], updates[i, 2]
        x, y, facing = (updates[i, 3], updates[i, 4], updates[i, 5])
        if kind == _VANISH:
            x = y = facing = 0
        # The header is recog (32 bits), then ident, param, tag and series (16 each).
        ident, body = _FORM_TABLE[kind, 0], bodies[appearance, _FORM_TABLE[kind, 1]]
        _put(out, used, code, actor_id)
        _put(out, used + 4, code, actor_id >> 24 | ident << 8)
        _put(out, used + 8, code, x | y << 16)
        _put(out, used + 12, code, y >> 8 | facing << 8 | body[_BODY_BYTES - 1] << 16)
        used += 16
        for index in range(body[0]):
            out[used + index] = body[1 + index]
        used += body[0] + 2
        out[used - 2], out[used - 1] = _SEPARATOR
    return used


@jit(inline=True)
def _put(out: Bytes, at: int, code: NDArray[np.int64], bits: int) -> None:
    """Encode the low three bytes of `bits`."""
    letters = code[0, bits & 0xFF] ^ code[1, bits >> 8 & 0xFF] ^ code[2, bits >> 16 & 0xFF]
    for index in range(4):
        out[at + index] = (letters >> 8 * index & 0xFF) + _FIRST_LETTER
