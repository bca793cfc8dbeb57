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

from collections import deque
from itertools import chain

from m2sim.terrain import Cell
from m2sim.terrain.directions import stride

REMEMBERED_MOVES = 64


class PredictedPositions:
    __slots__ = ("_allowance_ms", "_asked", "_move_count", "_opened_ms", "_piled_until_ms", "_told")

    def __init__(self, allowance_ms: int) -> None:
        self._allowance_ms = allowance_ms
        self._opened_ms: int | None = None
        self._asked: deque[Cell] = deque(maxlen=REMEMBERED_MOVES)
        self._told: deque[tuple[int, Cell]] = deque(maxlen=REMEMBERED_MOVES)  # (move, cell)
        self._move_count = 0
        self._piled_until_ms = 0

    @property
    def allowance_is_open(self) -> bool:
        return self._opened_ms is not None

    def could_step_to(self, target: Cell, *, run: bool) -> bool:
        # Nearly every move continues from the last one, or from the last correction.
        if self._asked and stride(self._asked[-1], target, run=run):
            return True
        at, cell = self._told[-1]
        if self._move_count - at < REMEMBERED_MOVES and stride(cell, target, run=run):
            return True
        told = (cell for at, cell in self._told if self._move_count - at < REMEMBERED_MOVES)
        return any(stride(cell, target, run=run) for cell in chain(reversed(self._asked), told))

    def asked(self, cell: Cell, now_ms: int) -> None:
        self._asked.append(cell)
        # Moves that piled up in a freeze are not counted, or they would push out a correction
        # that the same freeze kept from the client.
        self._move_count += now_ms >= self._piled_until_ms

    def told(self, cell: Cell) -> None:
        if self._told and self._told[-1][1] == cell:
            self._told.pop()  # or a pile of refusals would push out the cells told before it
        self._told.append((self._move_count, cell))

    def corrected(self, cell: Cell, now_ms: int) -> None:
        self.told(cell)
        self._opened_ms = now_ms

    def accepted(self, arrived_ms: int) -> None:
        if self._opened_ms is not None and arrived_ms - self._opened_ms >= self._allowance_ms:
            self._opened_ms = None

    def after_freeze(self, now_ms: int) -> None:
        """A correction may have been stuck in our own frozen process, so its time starts again."""
        self._piled_until_ms = now_ms + self._allowance_ms
        if self._opened_ms is not None:
            self._opened_ms = now_ms
