"""Area of interest: which players must be told of a change, and of whom a mover must be told.

A player sees exactly the actors within `VIEW` cells on both axes. That follows from positions
alone, so no list of who sees whom is kept, and none can go stale. A move compares the square
around its start with the square around its end: players in both see the move, those only in the
new square see the actor appear, and those only in the old one see it vanish. The occupancy grids
are the spatial index.

Players are sparse, so they are found through a layer of bits. Word `k` of a row has the 32 cells
from column `8 * k` on. The words overlap so that any one row of a view is a single read.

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
STANDING, LYING, PLAYER_IDS, PLAYER_BITS, VACANT = LAYERS = range(5)  # of an `Occupancy`
BITS_PER_READ = 25
assert 2 * VIEW + 1 <= BITS_PER_READ

# Times this number, each of the 32 powers of two has other top bits (a de Bruijn sequence).
_DE_BRUIJN = 0x077CB531
_EXPONENTS = np.argsort([_DE_BRUIJN << exponent >> 27 & 31 for exponent in range(32)])

UPDATE_FIELDS = 6
MOVE_UPDATES, MOVE_VIEWERS = 3 + 2 * MOST_IN_SIGHT, 7 * MOST_IN_SIGHT  # the room that a move needs

_BODY_FIELDS = ("x", "y", "facing", "id", "appearance", "is_player", "is_dead", "group")
BODY = np.dtype([(name, np.int32) for name in _BODY_FIELDS])
Bodies = NDArray[Any]
Box = tuple[int, int, int, int]  # left, top, right and bottom, of which the last two lie outside
Row = Any  # one record of an array such as `bodies`

_APPEAR, _APPEAR_DEAD, _VANISH = (
    UpdateKind.APPEAR.value,
    UpdateKind.APPEAR_DEAD.value,
    UpdateKind.VANISH.value,
)


@jit
def publish_steps(
    layers: Ints, bodies: Bodies, steps: Ints, updates: Ints, viewers: Ints
) -> tuple[int, int]:
    """The updates for what monsters did. A step is (actor's row, kind, from x, from y).

    Returns how much of `updates` and `viewers` is filled.
    """
    filled = (0, 0)
    for i in range(len(steps)):
        body, origin = bodies[steps[i, 0]], (steps[i, 2], steps[i, 3])
        filled = _tell_others(layers, body, steps[i, 1], origin, updates, viewers, filled)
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
    body = bodies[row]
    origin = (body.x, body.y)
    body.x, body.y, body.facing = end[0], end[1], facing
    if body.is_player:
        _set_player(layers, origin, 0)  # so that the mover is not among those told
    filled = _tell_others(layers, body, kind, origin, updates, viewers, (0, 0))
    if body.is_player and kind != _VANISH:
        _set_player(layers, end, body.id)
        looked_from = NOWHERE if kind == _APPEAR else origin
        filled = _tell_mover(layers, bodies, row, looked_from, end, updates, viewers, filled)
    return filled


@jit(inline=True)
def _set_player(layers: Ints, cell: Cell, player_id: int) -> None:
    x, y = cell
    layers[PLAYER_IDS, y, x] = player_id
    for word in range(max((x >> 3) - 3, 0), (x >> 3) + 1):
        bit = 1 << x - 8 * word
        others = layers[PLAYER_BITS, y, word] & ~bit
        layers[PLAYER_BITS, y, word] = others | bit if player_id else others


@jit(inline=True)
def players_in_row(layers: Ints, y: int, left: int, right: int) -> int:
    """Bit `n` is set if a player is in column `left + n`. At most `BITS_PER_READ` columns."""
    word = layers[PLAYER_BITS, np.uint32(y), np.uint32(left >> 3)]
    return int(word >> (left & 7) & (1 << right - left) - 1)


@jit(inline=True)
def trailing_zeros(bits: int) -> int:
    """The number of the lowest bit that is set, among the low 32."""
    return int(_EXPONENTS[(bits & -bits) * _DE_BRUIJN >> 27 & 31])


@jit(inline=True)
def _tell_others(
    layers: Ints,
    body: Row,
    kind: int,
    origin: Cell,
    updates: Ints,
    viewers: Ints,
    filled: tuple[int, int],
) -> tuple[int, int]:
    """Those who see both ends of a move see the move. To the others it appears or vanishes."""
    (count, used), end = filled, (body.x, body.y)
    for audience in range(1 if origin == end else 3):
        if audience == 0:
            seen_as, last = kind, _gather(layers, PLAYER_IDS, _overlap(origin, end), viewers, used)
        else:
            seen_as, a, b = (_APPEAR, end, origin) if audience == 1 else (_VANISH, origin, end)
            last = _seen_only_from(layers, PLAYER_IDS, a, b, viewers, used)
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
            last = _seen_only_from(layers, layer, here, there, viewers, last)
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
def _overlap(a: Cell, b: Cell) -> Box:
    """What is in sight of both cells."""
    left, top = max(a[0], b[0]) - VIEW, max(a[1], b[1]) - VIEW
    return left, top, min(a[0], b[0]) + VIEW + 1, min(a[1], b[1]) + VIEW + 1


@jit(inline=True)
def _seen_only_from(layers: Ints, layer: int, a: Cell, b: Cell, out: Ints, used: int) -> int:
    """Gathers what is in sight of `a` but not `b`: above their overlap, beside it and below it."""
    left, top, right, bottom = _overlap(a, a)
    both_left, both_top, both_right, both_bottom = _overlap(a, b)
    strip = (left, min(both_left, right)) if a[0] < b[0] else (max(both_right, left), right)
    for box in (
        (left, top, right, min(both_top, bottom)),
        (strip[0], both_top, strip[1], both_bottom),
        (left, max(both_bottom, top), right, bottom),
    ):
        used = _gather(layers, layer, box, out, used)
    return used


@jit(inline=True)
def _gather(layers: Ints, layer: int, box: Box, out: Ints, used: int) -> int:
    """Append the positive values in part of a layer. Unsigned indices skip numba's sign test."""
    left, right = max(box[0], 0), min(box[2], layers.shape[2])
    if left >= right:
        return used
    for y in range(max(box[1], 0), min(box[3], layers.shape[1])):
        if layer == PLAYER_IDS:
            bits = players_in_row(layers, y, left, right)
            while bits:
                x = left + trailing_zeros(bits)
                out[np.uint32(used)] = layers[PLAYER_IDS, np.uint32(y), np.uint32(x)]
                used, bits = used + 1, bits & bits - 1
        else:
            for x in range(left, right):
                out[np.uint32(used)] = value = layers[layer, np.uint32(y), np.uint32(x)]
                used += value > 0  # no branch for the CPU to mispredict
    return used
