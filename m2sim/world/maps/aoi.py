"""Area of interest: which players must be told of a change, and of whom a mover must be told.

A player sees exactly the actors within `VIEW` cells on both axes. That follows from positions
alone, so no list of who sees whom is kept, and none can go stale. A move compares the square
around its start with the square around its end: players in both see the move, those only in the
new square see the actor appear, and those only in the old one see it vanish. The occupancy grids
are the spatial index.

The kernels fill two arrays. A row of `updates` is (`UpdateKind`, actor's id, appearance, x, y,
facing). `viewers` has, for each of those rows in turn, the ids of the players to tell, then a 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2sim.definitions import VIEW
from m2sim.runtime.jit import Ints, jit
from m2sim.terrain import Cell
from m2sim.world.events import UpdateKind

MOST_IN_SIGHT = (2 * VIEW + 3) ** 2  # cells in sight of either end of a run
NOWHERE = (-100, -100)
STANDING, LYING, PLAYER_IDS = range(3)  # the layers of an `Occupancy`

UPDATE_FIELDS = 6

BODY = np.dtype(
    [(name, np.int32) for name in ("x", "y", "facing", "id", "appearance", "is_player", "is_dead")]
)
Bodies = NDArray[Any]
Row = Any  # one record of an array such as `bodies`

_APPEAR, _APPEAR_DEAD, _VANISH = (
    UpdateKind.APPEAR.value,
    UpdateKind.APPEAR_DEAD.value,
    UpdateKind.VANISH.value,
)


@jit
def publish_steps(
    player_ids: Ints, bodies: Bodies, steps: Ints, updates: Ints, viewers: Ints
) -> tuple[int, int]:
    """The updates for what monsters did. A step is (actor's row, kind, from x, from y).

    Returns how much of `updates` and `viewers` is filled.
    """
    filled = (0, 0)
    for i in range(len(steps)):
        body, origin = bodies[steps[i, 0]], (steps[i, 2], steps[i, 3])
        filled = _tell_others(player_ids, body, steps[i, 1], origin, updates, viewers, filled)
    return filled


@jit
def move_and_publish(
    layers: Ints,
    bodies: Bodies,
    row: int,
    kind: int,
    end: Cell,
    facing: int,
    updates: Ints,
    viewers: Ints,
) -> tuple[int, int]:
    """Put one actor's body at `end`, and write the updates for others and for the mover."""
    body, player_ids = bodies[row], layers[PLAYER_IDS]
    origin = (body.x, body.y)
    body.x, body.y, body.facing = end[0], end[1], facing
    if body.is_player:
        player_ids[origin[1], origin[0]] = 0  # the mover learns of it from the answer
    filled = _tell_others(player_ids, body, kind, origin, updates, viewers, (0, 0))
    if body.is_player and kind != _VANISH:
        player_ids[end[1], end[0]] = body.id
        looked_from = NOWHERE if kind == _APPEAR else origin
        filled = _tell_mover(layers, bodies, row, looked_from, end, updates, viewers, filled)
    return filled


@jit(inline=True)
def _tell_others(
    player_ids: Ints,
    body: Row,
    kind: int,
    origin: Cell,
    updates: Ints,
    viewers: Ints,
    filled: tuple[int, int],
) -> tuple[int, int]:
    """Those who see both ends of a move see the move. To the others it appears or vanishes."""
    (count, used), end = filled, (body.x, body.y)
    for audience in range(3):
        if audience == 0:
            seen_as, last = kind, _seen_from_both(player_ids, origin, end, viewers, used)
        elif audience == 1:
            seen_as, last = _APPEAR, _seen_only_from(player_ids, end, origin, viewers, used)
        else:
            seen_as, last = _VANISH, _seen_only_from(player_ids, origin, end, viewers, used)
        if last > used:
            _write_update(updates, count, seen_as, body)
            viewers[last] = 0
            count, used = count + 1, last + 1
    return count, used


@jit(inline=True)
def _tell_mover(
    layers: Ints,
    bodies: Bodies,
    row: int,
    origin: Cell,
    end: Cell,
    updates: Ints,
    viewers: Ints,
    filled: tuple[int, int],
) -> tuple[int, int]:
    """Whom a player who has moved now sees, and no longer sees."""
    count, used = filled
    for is_new in (True, False):
        here, there = (end, origin) if is_new else (origin, end)
        # `viewers` doubles as scratch space for the rows found, beyond the part being written.
        first = last = used + 4 * MOST_IN_SIGHT
        for layer in (STANDING, LYING):
            last = _seen_only_from(layers[layer], here, there, viewers, last)
        for found in range(first, last):
            if viewers[found] != row:
                other = bodies[viewers[found]]
                kind = (_APPEAR_DEAD if other.is_dead else _APPEAR) if is_new else _VANISH
                _write_update(updates, count, kind, other)
                viewers[used], viewers[used + 1] = bodies[row].id, 0
                count, used = count + 1, used + 2
    return count, used


@jit(inline=True)
def _write_update(updates: Ints, at: int, kind: int, body: Row) -> None:
    updates[at, 0], updates[at, 1], updates[at, 2] = kind, body.id, body.appearance
    updates[at, 3], updates[at, 4], updates[at, 5] = body.x, body.y, body.facing


@jit(inline=True)
def _seen_from_both(grid: Ints, a: Cell, b: Cell, out: Ints, used: int) -> int:
    for y in range(max(max(a[1], b[1]) - VIEW, 0), min(min(a[1], b[1]) + VIEW + 1, len(grid))):
        used = _gather(grid, y, max(a[0], b[0]) - VIEW, min(a[0], b[0]) + VIEW + 1, out, used)
    return used


@jit(inline=True)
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


@jit(inline=True)
def _gather(grid: Ints, y: int, left: int, right: int, out: Ints, used: int) -> int:
    """Append the positive values of part of a row, without a branch for the CPU to mispredict."""
    for x in range(max(left, 0), min(right, grid.shape[1])):
        out[used] = value = grid[y, x]
        used += value > 0
    return used
