"""Predicted positions: the cells on which a client may think that it stands.

A client moves at once and hears later whether we agreed. The wire has no sequence numbers, so a
move sent before a rollback reached the client starts from a cell where the player never stood, and
looks just like a teleport. An honest player must not be kicked for that.

So we remember the cells that the client asked for, and those that we told it, over its last 64
moves. While the *allowance* is open, a legal step from any of them is `stale`: it is rolled back,
and is no offence. It never moves the player, so a cheat gains nothing from it.

A rollback or relocation opens the allowance. It closes only when a move is accepted that arrived
long afterwards. The next accepted move would not do, since one in flight can fit by coincidence.
Time alone would not do, since a stalled client shows no sign of having caught up.
"""

from itertools import chain
from struct import Struct

from m2sim.terrain import Cell
from m2sim.terrain.directions import stride

REMEMBERED_MOVES = 64

# Cells are kept packed, for the reasons that `history` gives.
_ASKED = Struct("<qq")  # x and y
_TOLD = Struct("<qqq")  # the count of moves at the time, x and y
_CELL_BYTES, _RING_BYTES = _ASKED.size, REMEMBERED_MOVES * _ASKED.size


class PredictedPositions:
    __slots__ = (
        "_allowance_ms", "_asked", "_asked_at", "_move_count", "_opened_ms", "_piled_until_ms",
        "_told", "_told_at_move", "_told_earlier",
    )  # fmt: skip

    def __init__(self, start: Cell, allowance_ms: int) -> None:
        self._allowance_ms = allowance_ms
        self._opened_ms: int | None = None
        self._asked = bytearray()  # grows to a ring
        self._asked_at = -_CELL_BYTES  # where the latest is
        self._told, self._told_at_move = start, 0
        self._told_earlier = bytearray()
        self._move_count = 0
        self._piled_until_ms = 0

    @property
    def allowance_is_open(self) -> bool:
        return self._opened_ms is not None

    def could_step_to(self, target: Cell, *, run: bool) -> bool:
        # Nearly every move continues from the last one, or from the last correction.
        if self._asked and stride(_ASKED.unpack_from(self._asked, self._asked_at), target, run=run):
            return True
        every = chain([(self._told_at_move, *self._told)], _TOLD.iter_unpack(self._told_earlier))
        told = ((x, y) for at, x, y in every if self._move_count - at < REMEMBERED_MOVES)
        cells = chain(told, _ASKED.iter_unpack(self._asked))
        return any(stride(cell, target, run=run) for cell in cells)

    def asked(self, cell: Cell, now_ms: int) -> None:
        at = self._asked_at = (self._asked_at + _CELL_BYTES) % _RING_BYTES
        self._asked[at : at + _CELL_BYTES] = _ASKED.pack(*cell)
        # Moves that piled up in a freeze are not counted, or they would push out a correction
        # that the same freeze kept from the client.
        self._move_count += now_ms >= self._piled_until_ms

    def corrected(self, cell: Cell, now_ms: int) -> None:
        if cell != self._told:  # or a pile of refusals would push out the cells told before it
            self._told_earlier += _TOLD.pack(self._told_at_move, *self._told)
            del self._told_earlier[: -(REMEMBERED_MOVES - 1) * _TOLD.size]
        self._told, self._told_at_move, self._opened_ms = cell, self._move_count, now_ms

    def accepted(self, arrived_ms: int) -> None:
        if self._opened_ms is not None and arrived_ms - self._opened_ms >= self._allowance_ms:
            self._opened_ms = None

    def after_freeze(self, now_ms: int) -> None:
        """A correction may have been stuck in our own frozen process, so its time starts again."""
        self._piled_until_ms = now_ms + self._allowance_ms
        if self._opened_ms is not None:
            self._opened_ms = now_ms
