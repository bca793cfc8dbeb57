"""What a search gives back, and what it refuses."""

from collections.abc import Container, Iterator
from functools import cached_property

import numpy as np

from m2sim.errors import UserError
from m2sim.paths.kernel import DIAGONAL_COST, SLOW_COST, STRAIGHT_COST
from m2sim.runtime.jit import Flags, Ints, jit
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import ring
from m2sim.terrain.grid import NEAREST_RINGS


class CellError(UserError, ValueError):
    """A point is off the map, or a start is blocked."""


class Route:
    """A way across a map. `expanded` counts the nodes that the search took from its open list."""

    def __init__(self, cost: int, trail: Ints, width: int, expanded: int) -> None:
        self.cost = cost
        self.steps = len(trail) - 1
        self.expanded = expanded
        self.trail = trail  # the cells as numbers: y * width + x
        self._width = width

    @cached_property
    def cells(self) -> list[Cell]:
        """Every cell from start to goal. Building it can take longer than the search did."""
        ys, xs = np.divmod(self.trail, self._width)
        return list(zip(xs.tolist(), ys.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Route {self.cells[0]} to {self.cells[-1]}: cost {self.cost}, {self.steps} steps>"


def require_on_map(grid: Grid, cell: Cell, role: str) -> None:
    if not grid.contains(cell):
        size = f"{grid.width}x{grid.height}"
        raise CellError(f"the {role} {cell[0]},{cell[1]} is outside the {size} map")


def require_start(grid: Grid, cell: Cell) -> None:
    if not grid.is_free(cell):
        require_on_map(grid, cell, "start")
        cause = "a wall" if grid.blocked[cell[1], cell[0]] else "a closed door"
        raise CellError(f"the start {cell[0]},{cell[1]} is blocked by {cause}")


def checked_ends(grid: Grid, start: Cell, goal: Cell) -> tuple[int, int]:
    """The numbers of a route's two ends, which kernels may then trust."""
    require_start(grid, start)
    require_on_map(grid, goal, "goal")
    return int(start[1]) * grid.width + int(start[0]), int(goal[1]) * grid.width + int(goal[0])


def goal_choices(grid: Grid, goal: int, avoid: Container[int] = ()) -> Iterator[list[int]]:
    """Where a route may end, best first: on a free goal alone, or on each ring round another."""
    if not grid.solid.item(goal) and goal not in avoid:
        yield [goal]
        return
    centre = goal % grid.width, goal // grid.width
    for radius in range(1, NEAREST_RINGS + 1):
        free = (y * grid.width + x for x, y in ring(centre, radius) if grid.is_free((x, y)))
        if cells := [cell for cell in free if cell not in avoid]:
            yield cells


def cost_of(grid: Grid, trail: Ints) -> int:
    return _cost_of(trail, grid.slow.ravel(), grid.width)


@jit
def _cost_of(trail: Ints, slow: Flags, width: int) -> int:
    cost = 0
    for i in range(1, len(trail)):
        before, cell = trail[i - 1], trail[i]
        diagonal = before % width != cell % width and before // width != cell // width
        cost += (DIAGONAL_COST if diagonal else STRAIGHT_COST) + SLOW_COST * slow[cell]
    return cost
