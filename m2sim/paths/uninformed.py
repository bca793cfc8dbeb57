"""Searches with no estimate of what is left, to set beside A*."""

from collections.abc import Iterable

from m2sim.paths.astar import BREADTH_FIRST, DIJKSTRA, AStar
from m2sim.paths.route import Route, cost_of
from m2sim.paths.router import Router
from m2sim.terrain import Cell, Grid


class DijkstraRouter(Router):
    """Finds the cheapest route, by spreading evenly in cost."""

    def __init__(self, grid: Grid, corner_cutting: bool = False) -> None:
        super().__init__(grid, corner_cutting, precompute=False)
        self._astar = AStar(self._space, DIJKSTRA)


class BreadthFirstRouter(Router):
    """Finds the route with the fewest steps, whatever they cost."""

    def __init__(self, grid: Grid, corner_cutting: bool = False) -> None:
        super().__init__(grid, corner_cutting, precompute=False)
        self._astar = AStar(self._space, BREADTH_FIRST)

    def find(
        self, start: Cell, goal: Cell, *, avoid: Iterable[Cell] = (), through_doors: bool = False
    ) -> Route | None:
        route = super().find(start, goal, avoid=avoid, through_doors=through_doors)
        if route:
            route.cost = cost_of(self.grid, route.trail)
        return route
