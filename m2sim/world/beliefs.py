"""Where a client may still believe that it stands.

The wire has no sequence numbers, so a move that was in flight during a rollback looks like a
teleport. While the *allowance* is open, a legal step from any cell that the client recently asked
for or was told is merely stale. A rollback or relocation opens it. It closes only when a move is
accepted that arrived long afterwards: an in-flight move can be accepted by coincidence, and a
client that is stalled sends nothing by which to tell that it has caught up.
"""

from collections import deque
from itertools import chain

from m2sim.terrain import Cell, stride

REMEMBERED_CELLS = 64


class Beliefs:
    def __init__(self, allowance_ms: int) -> None:
        self._allowance_ms = allowance_ms
        self._opened_ms: int | None = None
        # Kept apart, so that a long pile of moves cannot push out a correction still on its way.
        self._asked: deque[Cell] = deque(maxlen=REMEMBERED_CELLS)
        self._told: deque[Cell] = deque(maxlen=REMEMBERED_CELLS)

    @property
    def allowance_is_open(self) -> bool:
        return self._opened_ms is not None

    def could_step_to(self, target: Cell, *, run: bool) -> bool:
        for cell in chain(reversed(self._asked), reversed(self._told)):
            if stride(cell, target, run=run):
                return True
        return False

    def asked(self, cell: Cell) -> None:
        self._asked.append(cell)

    def told(self, cell: Cell) -> None:
        self._told.append(cell)

    def corrected(self, cell: Cell, now_ms: int) -> None:
        self.told(cell)
        self._opened_ms = now_ms

    def accepted(self, arrived_ms: int) -> None:
        if self._opened_ms is not None and arrived_ms - self._opened_ms >= self._allowance_ms:
            self._opened_ms = None

    def thawed(self, now_ms: int) -> None:
        """A correction may have been stuck in our own frozen process, so its time starts again."""
        if self._opened_ms is not None:
            self._opened_ms = now_ms
