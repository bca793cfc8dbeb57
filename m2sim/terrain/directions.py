"""Cells and the eight directions. x grows rightwards, y downwards; 0 is up, then clockwise."""

from collections.abc import Iterator
from functools import lru_cache

from m2sim.errors import UserError

Cell = tuple[int, int]

OFFSETS: tuple[Cell, ...] = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1))
DOWN = 4

_STRIDES = {
    (dx * length, dy * length): (direction, length)
    for direction, (dx, dy) in enumerate(OFFSETS)
    for length in (1, 2)
}


class CellError(UserError, ValueError):
    """A point is no cell or is off the map, or a start is blocked."""


def as_cell(point: Cell, role: str = "cell") -> Cell:
    """A caller's point in plain ints. numpy's small integers would overflow in our sums."""
    try:
        x, y = point
        if (cell := (int(x), int(y))) == (x, y):
            return cell
    except (TypeError, ValueError, OverflowError):
        pass
    raise CellError(f"the {role} must be two whole numbers, not {point!r}")


def stride(origin: Cell, target: Cell, *, run: bool) -> tuple[int, int] | None:
    """The direction and length of a legal step, or None if the move has no legal shape.

    A walk covers 1 cell and a run 2. A run to an adjacent cell counts as a walk.
    """
    found = _STRIDES.get((target[0] - origin[0], target[1] - origin[1]))
    return found if found and (run or found[1] == 1) else None


def ahead(cell: Cell, direction: int, length: int = 1) -> Cell:
    dx, dy = OFFSETS[direction]
    return int(cell[0]) + dx * length, int(cell[1]) + dy * length


def direction_towards(origin: Cell, target: Cell) -> int:
    """The direction given by the signs of the offset; down if the cells are the same."""
    (x, y), (to_x, to_y) = origin, target
    signs = ((to_x > x) - (to_x < x), (to_y > y) - (to_y < y))
    return _STRIDES.get(signs, (DOWN, 0))[0]


def chebyshev(a: Cell, b: Cell) -> int:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]))


def manhattan(a: Cell, b: Cell) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def ring(centre: Cell, radius: int) -> Iterator[Cell]:
    """The cells exactly `radius` steps from `centre`, nearest as the crow flies first."""
    x, y = as_cell(centre)
    return ((x + dx, y + dy) for dx, dy in _ring_offsets(radius))


@lru_cache(maxsize=64)
def _ring_offsets(radius: int) -> list[Cell]:
    span = range(-radius, radius + 1)
    offsets = [(dx, dy) for dy in span for dx in span if max(abs(dx), abs(dy)) == radius]
    return sorted(offsets, key=lambda offset: abs(offset[0]) + abs(offset[1]))
