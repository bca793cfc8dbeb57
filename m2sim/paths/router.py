"""Optimal routes on one map, with its doors and walls as they are at the moment of asking."""

from collections.abc import Iterable

from m2sim.paths.astar import AStar
from m2sim.paths.kernel import ALL_DIRECTIONS, STRAIGHT_DIRECTIONS
from m2sim.paths.route import Route, require_on_map, require_start
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import ring
from m2sim.terrain.grid import NEAREST_RINGS


class Router:
    def __init__(
        self,
        grid: Grid,
        corner_cutting: bool = False,
        *,
        directions: int = 8,
        precompute: bool = True,
    ) -> None:
        if directions not in (4, 8):
            raise ValueError(f"directions must be 4 or 8, not {directions!r}")
        self.grid = grid
        self.corner_cutting = corner_cutting
        self._astar = AStar(grid, ALL_DIRECTIONS if directions == 8 else STRAIGHT_DIRECTIONS)

    def find(
        self, start: Cell, goal: Cell, *, avoid: Iterable[Cell] = (), through_doors: bool = False
    ) -> Route | None:
        grid = Grid(self.grid.blocked) if through_doors else self.grid
        require_start(grid, start)
        require_on_map(grid, goal, "goal")
        width, exits = grid.width, grid.exits(self.corner_cutting)
        origin = start[1] * width + start[0]
        avoided = {y * width + x for x, y in avoid if grid.contains((x, y))} - {origin}
        for radius in range(NEAREST_RINGS + 1):
            free = {y * width + x for x, y in ring(goal, radius) if grid.is_free((x, y))}
            if goals := list(free - avoided):
                route = self._astar.search(exits, origin, goals, list(avoided))
                if route or radius == 0:
                    return route
        return None
