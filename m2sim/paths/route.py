"""What a search gives back, and what it refuses."""

from functools import cached_property

import numpy as np

from m2sim.errors import UserError
from m2sim.paths.kernel import Ints
from m2sim.terrain import Cell, Grid


class CellError(UserError, ValueError):
    """A point is off the map, or a start is blocked."""


class Route:
    """A way across a map. `expanded` counts the nodes that the search took from its open list."""

    def __init__(self, cost: int, trail: Ints, width: int, expanded: int) -> None:
        self.cost = cost
        self.steps = len(trail) - 1
        self.expanded = expanded
        self._trail = trail
        self._width = width

    @cached_property
    def cells(self) -> list[Cell]:
        """Every cell from start to goal. Building it can take longer than the search did."""
        ys, xs = np.divmod(self._trail, self._width)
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
