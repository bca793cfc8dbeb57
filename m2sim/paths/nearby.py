"""Breadth-first search, for small areas where every step counts the same."""

from collections.abc import Callable, Container

from m2sim.paths.route import require_start
from m2sim.terrain import OFFSETS, Cell, Grid


def nearest(
    grid: Grid,
    start: Cell,
    targets: Callable[[Cell], bool] | Container[Cell],
    radius: int,
    corner_cutting: bool = False,
) -> Cell | None:
    """The target that the fewest legal steps lead to, if `radius` steps are enough.

    `targets` is a collection of cells or a test for one. The start itself may be the answer.
    """
    require_start(grid, start)
    is_target = targets if callable(targets) else targets.__contains__
    exits = grid.exits(corner_cutting)
    queue, seen = [(start, 0)], {start}
    for (x, y), steps in queue:
        if is_target((x, y)):
            return x, y
        legal = exits.item(y, x) if steps < radius else 0
        for direction in (0, 2, 4, 6, 1, 3, 5, 7):  # a straight neighbour is the nearer one
            cell = x + OFFSETS[direction][0], y + OFFSETS[direction][1]
            if legal >> direction & 1 and cell not in seen:
                seen.add(cell)
                queue.append((cell, steps + 1))
    return None
