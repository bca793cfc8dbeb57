"""Each monster's latest search in its window: enough of it is kept to run it again, traced.

A monster has a row of integers: the fields below, and then `search_window`'s bits for the cells on
which a search round the crowd met someone. The grid remembers how its doors stood.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.window import Ends, window_origin
from m2sim.runtime.jit import Flags, jit
from m2sim.terrain import Cell
from m2sim.world.maps.occupancy import Occupancy

Latest = NDArray[np.int64]

_X, _Y, _TO_X, _TO_Y, _AT_MS, _REVISION, _KIND, MET = range(8)
_NO_SEARCH, _PLAIN, _ROUND_THE_CROWD = range(3)


class WindowSearch(NamedTuple):
    """All that a search was given. The arrays are copies of the whole map's, as they were then."""

    at_ms: int
    start: Cell
    goal: Cell
    window: int
    crowd: list[Cell]
    solid: Flags
    slow: Flags
    corner_cutting: bool


def new_latest(window: int) -> Latest:
    return np.zeros((0, MET + window), np.int64)


@jit(inline=True)
def remember(latest: Latest, ends: Ends, crowded: bool, now_ms: int, revision: int) -> None:
    """Fills a monster's row up to `MET`. The search itself fills the rest."""
    latest[_X], latest[_Y], latest[_TO_X], latest[_TO_Y] = ends
    latest[_AT_MS], latest[_REVISION] = now_ms, revision
    latest[_KIND] = _ROUND_THE_CROWD if crowded else _PLAIN
    for at in range(MET, len(latest) if crowded else MET):
        latest[at] = 0


def recall(latest: Latest, occupancy: Occupancy) -> WindowSearch | None:
    """None if it has made none, or if the terrain has changed too often since."""
    x, y, to_x, to_y, at_ms, revision, kind, *met = latest.tolist()
    grid, window = occupancy.grid, len(met)
    if kind == _NO_SEARCH or (solid := grid.solid_at(revision)) is None:
        return None
    left, top = window_origin(x, y, to_x, to_y, window)
    crowd = [
        (left + column, top + row)
        for row, bits in enumerate(met if kind == _ROUND_THE_CROWD else ())
        for column in range(window)
        if bits >> column & 1
    ]
    terrain = solid, grid.slow.copy(), occupancy.corner_cutting
    return WindowSearch(at_ms, (x, y), (to_x, to_y), window, crowd, *terrain)
