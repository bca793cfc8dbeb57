"""Who sees what.

A player sees exactly the actors within `VIEW` cells on both axes. That follows from positions
alone, so nothing is remembered and nothing can go stale: each move compares the square around its
start with the square around its end. Grids of occupants are the spatial index.

The kernels fill two arrays. A row of `sights` is (deed, actor's row, x, y, facing). `viewers` has,
for each of those rows in turn, the ids of the players who see it, and then a 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import Ints, helper, kernel
from m2sim.terrain import Cell
from m2sim.world.events import Deed

VIEW = 12
MOST_IN_SIGHT = (2 * VIEW + 3) ** 2  # cells in sight of either end of a run
NOWHERE = (-100, -100)

BODY = np.dtype([(name, np.int32) for name in ("x", "y", "facing", "id", "is_player", "is_dead")])
Bodies = NDArray[Any]

_APPEAR, _APPEAR_DEAD, _VANISH = Deed.APPEAR.value, Deed.APPEAR_DEAD.value, Deed.VANISH.value


@kernel
def witness(watchers: Ints, deeds: Ints, sights: Ints, viewers: Ints) -> tuple[int, int]:
    """What players see of some deeds. Returns how much of `sights` and `viewers` is filled.

    A deed is (actor's row, from x, from y, to x, to y, facing, deed). Those who see both its ends
    see the deed. To those who see only one, the actor appears or vanishes.
    """
    count = used = 0
    for i in range(len(deeds)):
        origin, end = (deeds[i, 1], deeds[i, 2]), (deeds[i, 3], deeds[i, 4])
        for audience in range(3):
            if audience == 0:
                deed, filled = deeds[i, 6], _seen_from_both(watchers, origin, end, viewers, used)
            elif audience == 1:
                deed, filled = _APPEAR, _seen_only_from(watchers, end, origin, viewers, used)
            else:
                deed, filled = _VANISH, _seen_only_from(watchers, origin, end, viewers, used)
            if filled > used:
                _note(sights, count, deed, deeds[i, 0], end[0], end[1], deeds[i, 5])
                viewers[filled] = 0
                count, used = count + 1, filled + 1
    return count, used


@kernel
def look_around(
    standing: Ints,
    lying: Ints,
    bodies: Bodies,
    row: int,
    origin: Cell,
    end: Cell,
    sights: Ints,
    viewers: Ints,
    count: int,
    used: int,
) -> tuple[int, int]:
    """Add what a player who has moved now sees, and no longer sees, after `count` and `used`."""
    for is_new in (True, False):
        here, there = (end, origin) if is_new else (origin, end)
        # The rows are gathered past the room that their viewers will take.
        first = used + 4 * MOST_IN_SIGHT
        last = _seen_only_from(standing, here, there, viewers, first)
        last = _seen_only_from(lying, here, there, viewers, last)
        for found in range(first, last):
            if viewers[found] != row:
                other = bodies[viewers[found]]
                deed = (_APPEAR_DEAD if other.is_dead else _APPEAR) if is_new else _VANISH
                _note(sights, count, deed, viewers[found], other.x, other.y, other.facing)
                viewers[used], viewers[used + 1] = bodies[row].id, 0
                count, used = count + 1, used + 2
    return count, used


@helper
def _note(sights: Ints, at: int, deed: int, row: int, x: int, y: int, facing: int) -> None:
    sights[at, 0], sights[at, 1], sights[at, 2] = deed, row, x
    sights[at, 3], sights[at, 4] = y, facing


@helper
def _seen_from_both(grid: Ints, a: Cell, b: Cell, out: Ints, used: int) -> int:
    for y in range(max(max(a[1], b[1]) - VIEW, 0), min(min(a[1], b[1]) + VIEW + 1, len(grid))):
        used = _gather(grid, y, max(a[0], b[0]) - VIEW, min(a[0], b[0]) + VIEW + 1, out, used)
    return used


@helper
def _seen_only_from(grid: Ints, a: Cell, b: Cell, out: Ints, used: int) -> int:
    left, right = a[0] - VIEW, a[0] + VIEW + 1
    for y in range(max(a[1] - VIEW, 0), min(a[1] + VIEW + 1, len(grid))):
        if abs(y - b[1]) > VIEW:
            used = _gather(grid, y, left, right, out, used)
        elif a[0] < b[0]:
            used = _gather(grid, y, left, min(b[0] - VIEW, right), out, used)
        else:
            used = _gather(grid, y, max(b[0] + VIEW + 1, left), right, out, used)
    return used


@helper
def _gather(grid: Ints, y: int, left: int, right: int, out: Ints, used: int) -> int:
    """Append the positive values of part of a row. A branch here would mostly be mispredicted."""
    for x in range(max(left, 0), min(right, grid.shape[1])):
        out[used] = value = grid[y, x]
        used += value > 0
    return used
