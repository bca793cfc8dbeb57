"""Optimal routes on one map, with its doors and walls as they are at the moment of asking."""

from collections.abc import Iterable

import numpy as np

from m2sim.paths.alt import NO_PIVOTS
from m2sim.paths.astar import AStar, Workspace
from m2sim.paths.distances import DistanceTable
from m2sim.paths.metric import BREADTH_FIRST, METRICS, Estimate
from m2sim.paths.precomputed.tables import RouteTables
from m2sim.paths.route import MapSearch, Route, avoided_numbers, checked_ends, cost_of, goal_choices
from m2sim.paths.trace import Trace
from m2sim.runtime.jit import SCRATCH_LOCK, Flags
from m2sim.terrain import Cell, Grid


class Router(MapSearch):
    """Steps cost 10 straight and 14 diagonally, plus 5 for entering a slow cell.

    With `precompute`, tables are built now that make long routes many times faster to find.
    Without, each route is a plain A* search. The costs are the same either way.
    Naming an `estimate` asks for plain A* with that estimate, and so for no tables.
    Left out, `corner_cutting` follows the map, as in the server.
    """

    def __init__(
        self,
        grid: Grid,
        corner_cutting: bool | None = None,
        *,
        directions: int = 8,
        precompute: bool = True,
        estimate: Estimate | str | None = None,
    ) -> None:
        if estimate is not None and estimate not in METRICS:
            raise ValueError(f"estimate must be one of {', '.join(Estimate)}, not {estimate!r}")
        precompute = precompute and estimate is None
        estimate = estimate or (Estimate.OCTILE if directions == 8 else Estimate.MANHATTAN)
        super().__init__(grid, corner_cutting)
        metric = METRICS[Estimate(estimate)].with_directions(directions)
        self._space = Workspace(grid, metric.buckets(grid))
        self._astar = AStar(self._space, metric)
        self._tables = (
            RouteTables(grid, self.corner_cutting, metric, self._space) if precompute else None
        )
        self._doorless: tuple[int, Grid] | None = None

    def find(
        self,
        start: Cell,
        goal: Cell,
        *,
        avoid: Iterable[Cell] = (),
        through_doors: bool = False,
        trace: Trace | None = None,
    ) -> Route | None:
        """The cheapest route that enters no cell in `avoid`, or None if there is none.

        If the goal is blocked or avoided, the route ends on the nearest ring around it that can
        be reached, up to 5 cells out. `through_doors` plans as if every door were open.
        `trace` is filled with the search that found the route, or with the last that failed.
        Raises CellError if either cell is off the map, or the start is blocked.
        """
        with SCRATCH_LOCK:
            grid = self._without_doors() if through_doors else self._grid
            origin, target = checked_ends(grid, start, goal)
            avoided = avoided_numbers(grid, avoid, origin)
            if trace is not None:
                trace.restart(grid.width)
            for goals in goal_choices(grid, target, avoided):
                if route := self._search(grid, origin, goals, avoided, trace):
                    return route
        return None

    def explored(self) -> Flags:
        """The cells that the last search reached, indexed `[y, x]`."""
        explored = self._space.explored()
        if self._tables and self._tables.graph:
            explored.flat[self._tables.graph.explored()] = True
        return explored

    def _search(
        self, grid: Grid, start: int, goals: list[int], avoid: set[int], trace: Trace | None
    ) -> Route | None:
        exits, tables = grid.exits(self._corner_cutting), self._tables
        if tables:
            goals = tables.reachable(grid, start, goals)
            if not goals:
                return None
            if route := tables.by_subgoals(exits, start, goals, avoid, trace):
                return route
        if trace is not None:
            trace.forget_from(0)  # and with no short cut, a failure shows the open list run dry
        elif (avoid or not tables) and all(  # the tables do not know the avoided cells
            self._astar.is_enclosed(exits, goal, start, avoid) for goal in goals
        ):
            return None
        pivots = tables.pivots if tables else NO_PIVOTS
        return self._astar.search(exits, start, goals, avoid, pivots, trace)

    def _without_doors(self) -> Grid:
        revision, doorless = self._doorless or (self.grid.revision, Grid(self.grid.blocked))
        if revision != self.grid.revision:
            for cell in np.flatnonzero(doorless.blocked != self.grid.blocked).tolist():
                y, x = divmod(cell, doorless.width)
                doorless.set_blocked([(x, y)], blocked=self.grid.blocked.item(cell))
        self._doorless = self.grid.revision, doorless
        return doorless


class BreadthFirstRouter(Router):
    """Finds the route with the fewest steps, whatever they cost."""

    def __init__(
        self, grid: Grid, corner_cutting: bool | None = None, *, directions: int = 8
    ) -> None:
        super().__init__(grid, corner_cutting, precompute=False)
        self._astar = AStar(self._space, BREADTH_FIRST.with_directions(directions))

    def find(
        self,
        start: Cell,
        goal: Cell,
        *,
        avoid: Iterable[Cell] = (),
        through_doors: bool = False,
        trace: Trace | None = None,
    ) -> Route | None:
        route = super().find(start, goal, avoid=avoid, through_doors=through_doors, trace=trace)
        if route:
            route.cost = cost_of(self.grid, route.trail)
        return route


def warm_up() -> None:
    """Compile, or load from the cache, what a server needs: plain A* and Dijkstra."""
    grid = Grid([[False, False]])
    Router(grid, precompute=False).find((0, 0), (1, 0))
    DistanceTable(grid, {(0, 0): 0})
