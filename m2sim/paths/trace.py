"""What a search did, step by step, as its own kernel noted it.

A kernel takes a `log`, and notes each cell that it opens or expands there. For `None`, numba
compiles the kernel without those lines, so an untraced search pays nothing for them. The traced
form is compiled when it is first used.
"""

from typing import NamedTuple

import numpy as np

from m2sim.runtime.jit import Ints, jit
from m2sim.terrain import Cell

# An event's columns. Cells are numbered `y * width + x`.
CELL, G, H, PARENT = range(4)
# In place of a parent: a search begins on this cell; or the cell leaves the open list.
BEGUN, EXPANDED = -1, -2

MAX_EVENTS = 4_000_000  # 64 MB. Dijkstra over an open 1000x1000 map has about 2 million.


class Expansion(NamedTuple):
    cell: Cell
    g: int
    h: int


class Trace:
    """Give one to a router's `find`. A cell is opened again each time that its G improves.

    A layered route is several searches, each with its own `BEGUN` event: first the one over
    rooms, then one for each leg. After `max_events` it notes no more, and `is_cut` is set.
    """

    def __init__(self, max_events: int = MAX_EVENTS) -> None:
        self._max_events = max_events
        self.restart(1)

    def restart(self, width: int) -> None:
        self.width = width
        self.is_cut = False
        self._events = np.empty((0, 4), np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def events(self) -> Ints:
        """A row of `CELL`, `G`, `H` and `PARENT` for each, in order."""
        return self._events[: self._count]

    def expansions(self) -> list[Expansion]:
        rows = self.events[self.events[:, PARENT] == EXPANDED].tolist()
        return [Expansion(divmod(cell, self.width)[::-1], g, h) for cell, g, h, _ in rows]

    def take(self, log: Ints) -> None:
        """Move a kernel's notes here, which leaves its log empty."""
        room = self._max_events - self._count
        self.is_cut |= log.item(0) > room
        end = self._count + min(log.item(0), room)
        if end > len(self._events):
            earlier, self._events = self.events, np.empty((2 * end, 4), np.int32)
            self._events[: self._count] = earlier
        self._events[self._count : end] = log[1 : 1 + end - self._count]
        self._count, log[0, 0] = end, 0

    def forget_from(self, count: int) -> None:
        """Drop the events after the first `count`, which were of a search that went unused."""
        self._count = count
        self.is_cut &= count == self._max_events


def new_log(events: int) -> Ints:
    """Room for so many events, after a first row that counts them."""
    return np.zeros((1 + events, 4), np.int32)


def log_for_cells(expansions: int) -> Ints:
    """Room for a search over cells, each of which opens at most 8."""
    return new_log(1 + 9 * expansions)


@jit(inline=True)
def note(log: Ints, cell: int, g: int, h: int, parent: int) -> None:
    row = log[0, 0] + 1
    if row < len(log):
        log[row, CELL], log[row, G], log[row, H], log[row, PARENT] = cell, g, h, parent
        log[0, 0] = row
