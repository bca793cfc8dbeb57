"""What all routers share: the `Route` that they give, and the checks on their arguments."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import DIAGONAL_COST, SLOW_COST, STRAIGHT_COST
from m2sim.runtime.jit import Flags, Ints, jit
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import CellError, as_cell, ring
from m2sim.terrain.grid import NEAREST_RINGS

CellTable = NDArray[np.object_]


class Route:
    """A way across a map. `expanded` counts the nodes that the search took from its open list."""

    def __init__(
        self, cost: int, trail: Ints, width: int, expanded: int, cell_table: CellTable | None = None
    ) -> None:
        self.cost = cost
        self.steps = len(trail) - 1
        self.expanded = expanded
        self.trail = trail  # the cells as numbers: y * width + x
        self._width = width
        self._cell_table = cell_table
        self._cells: list[Cell] | None = None

    @property
    def cells(self) -> list[Cell]:
        """Every cell from start to goal. Building it can take longer than the search did."""
        if self._cells is None:
            table = self._cell_table
            self._cells = (
                _as_cells(self.trail, self._width)
                if table is None
                else table.take(self.trail).tolist()
            )
        return self._cells

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle leaves the map's table behind."""
        return Route, (self.cost, self.trail, self._width, self.expanded)

    def __repr__(self) -> str:
        return f"<Route {self.cells[0]} to {self.cells[-1]}: cost {self.cost}, {self.steps} steps>"


def cell_table(floor: Flags) -> CellTable:
    """Each floor cell's tuple, by its number. Looking a route's up is faster than making them."""
    numbers, width = np.flatnonzero(floor), floor.shape[1]
    ints = np.arange(max(floor.shape)).astype(object)  # shared, so that a cell is only its tuple
    table = np.empty(floor.size, object)
    table[numbers] = np.fromiter(
        zip(ints[numbers % width], ints[numbers // width], strict=True), object
    )
    return table


def _as_cells(numbers: Ints, width: int) -> list[Cell]:
    ys, xs = np.divmod(numbers, width)
    return list(zip(xs.tolist(), ys.tolist(), strict=True))


class MapSearch:
    """A router's map and corner rule. Its arrays are made for them, so neither can be replaced."""

    def __init__(self, grid: Grid, corner_cutting: bool | None) -> None:
        self._grid = grid
        self._corner_cutting = grid.corner_rule(corner_cutting)

    @property
    def grid(self) -> Grid:
        return self._grid

    @property
    def corner_cutting(self) -> bool:
        return self._corner_cutting


def cell_number(grid: Grid, point: Cell, role: str) -> int:
    """Kernels check no bounds, so every point that a caller gives them comes through here."""
    x, y = as_cell(point, role)
    if not (0 <= x < grid.width and 0 <= y < grid.height):
        raise CellError(f"the {role} {x},{y} is outside the {grid.width}x{grid.height} map")
    return y * grid.width + x


def start_number(grid: Grid, point: Cell) -> int:
    number = cell_number(grid, point, "start")
    if grid.solid.item(number):
        cause = "a wall" if grid.blocked.item(number) else "a closed door"
        raise CellError(f"the start {point[0]},{point[1]} is blocked by {cause}")
    return number


def checked_ends(grid: Grid, start: Cell, goal: Cell) -> tuple[int, int]:
    return start_number(grid, start), cell_number(grid, goal, "goal")


def avoided_numbers(grid: Grid, avoid: Iterable[Cell], start: int) -> set[int]:
    """Cells off the map need no avoiding, and the start cannot be avoided."""
    numbers = set()
    for point in avoid:
        x, y = as_cell(point, "cell to avoid")
        if grid.contains((x, y)):
            numbers.add(y * grid.width + x)
    numbers.discard(start)
    return numbers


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
