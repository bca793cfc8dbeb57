"""A* in slices, for callers who share a thread with a server and must never hold it for long.

A search is a generator. It yields how many cells each slice expanded, and returns its result.
"""

from collections.abc import Generator, Iterable
from typing import TypeVar

from m2sim.paths.astar import POCKET_CELLS, AStar
from m2sim.paths.kernel import COST, MARK
from m2sim.paths.metric import DIJKSTRA
from m2sim.paths.route import Route, avoided_numbers, checked_ends, goal_choices
from m2sim.paths.router import Router
from m2sim.terrain import Cell, Grid

_NO_GOAL = -1  # no cell has this number, so the search goes on until it has seen all

_Result = TypeVar("_Result")
Sliced = Generator[int, None, _Result]


class SlicedRouter(Router):
    """Its searches share their memory, so finish or drop one before starting the next."""

    def __init__(self, grid: Grid, corner_cutting: bool, *, through_doors: bool = False) -> None:
        super().__init__(grid, corner_cutting, precompute=False)
        self._through_doors = through_doors

    def find_in_slices(
        self, start: Cell, goal: Cell, avoid: Iterable[Cell]
    ) -> Sliced[Route | None]:
        """The route that `find` gives."""
        grid = self.terrain
        origin, target = checked_ends(grid, start, goal)
        avoided = avoided_numbers(grid, avoid, origin)
        reached = None
        for goals in goal_choices(grid, target, avoided):
            if reached is not None:
                goals = [goal for goal in goals if reached.item(goal)]
            if self._is_hopeless(grid, origin, goals, avoided):
                yield len(goals) * POCKET_CELLS
            elif route := (yield from self._slices(grid, origin, goals, avoided)):
                return route
            else:
                reached = self.explored()  # a search that fails has seen all that can be reached
        return None

    def reaches_any(self, start: Cell, goals: list[Cell], avoid: Iterable[Cell]) -> Sliced[bool]:
        """Whether a route leads to one of these free cells."""
        grid = self.terrain
        origin, _ = checked_ends(grid, start, start)
        numbers = [checked_ends(grid, start, goal)[1] for goal in goals]
        avoided = avoided_numbers(grid, avoid, origin)
        if self._is_hopeless(grid, origin, numbers, avoided):
            return False
        return (yield from self._slices(grid, origin, numbers, avoided)) is not None

    def costs_from(self, start: Cell, cells: Iterable[Cell]) -> Sliced[dict[Cell, int]]:
        """The cost of the cheapest route to each of the cells that has one."""
        grid, (origin, _) = self.terrain, checked_ends(self.terrain, start, start)
        dijkstra, nodes = AStar(self._space, DIJKSTRA), self._space.nodes
        yield from dijkstra.search_in_slices(
            grid.exits(self.corner_cutting), origin, [_NO_GOAL], ()
        )
        numbers = {(x, y): y * grid.width + x for x, y in cells if grid.contains((x, y))}
        return {
            cell: nodes.item(number, COST)
            for cell, number in numbers.items()
            if nodes.item(number, MARK) >= self._space.stamp
        }

    @property
    def terrain(self) -> Grid:
        """The grid that it searches."""
        return self._without_doors() if self._through_doors else self.grid

    def _is_hopeless(self, grid: Grid, start: int, goals: list[int], avoid: set[int]) -> bool:
        exits = grid.exits(self.corner_cutting)
        return all(self._astar.is_enclosed(exits, goal, start, avoid) for goal in goals)

    def _slices(
        self, grid: Grid, start: int, goals: list[int], avoid: set[int]
    ) -> Sliced[Route | None]:
        return self._astar.search_in_slices(grid.exits(self.corner_cutting), start, goals, avoid)
