"""Optimal routes on one map, with its doors and walls as they are at the moment of asking."""

from collections.abc import Iterable

import numpy as np

from m2sim.paths.astar import MANHATTAN, OCTILE, AStar, Metric
from m2sim.paths.jumps import JumpSearch
from m2sim.paths.landmarks import MOST_LANDMARKS, landmark_table
from m2sim.paths.regions import Regions
from m2sim.paths.route import Route, checked_ends, goal_choices
from m2sim.paths.skeleton import Skeleton
from m2sim.paths.workspace import Workspace
from m2sim.runtime.jit import Bytes, Flags
from m2sim.terrain import Cell, Grid


class Router:
    """Steps cost 10 straight and 14 diagonally, plus 5 for entering a slow cell.

    With `precompute`, tables are built now that make long routes many times faster to find.
    Without, each route is a plain A* search. The costs are the same either way.
    """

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
        metric = OCTILE if directions == 8 else MANHATTAN
        self._space = Workspace(grid)
        self._astar = AStar(self._space, metric)
        self._tables = _Tables(grid, corner_cutting, metric, self._space) if precompute else None
        self._doorless: tuple[int, Grid] | None = None

    def find(
        self, start: Cell, goal: Cell, *, avoid: Iterable[Cell] = (), through_doors: bool = False
    ) -> Route | None:
        """The cheapest route that enters no cell in `avoid`, or None if there is none.

        If the goal is blocked or avoided, the route ends on the nearest ring around it that can
        be reached, up to 5 cells out. `through_doors` plans as if every door were open.
        Raises CellError if either cell is off the map, or the start is blocked.
        """
        grid = self._without_doors() if through_doors else self.grid
        origin, target = checked_ends(grid, start, goal)
        avoided = {int(y) * grid.width + int(x) for x, y in avoid if grid.contains((x, y))}
        avoided.discard(origin)
        for goals in goal_choices(grid, target, avoided):
            if route := self._search(grid, origin, goals, avoided):
                return route
        return None

    def explored(self) -> Flags:
        """The cells that the last search reached, indexed `[y, x]`."""
        return self._space.explored()

    def _search(self, grid: Grid, start: int, goals: list[int], avoid: set[int]) -> Route | None:
        exits, tables = grid.exits(self.corner_cutting), self._tables
        if tables:
            goals = tables.reachable(grid, start, goals)
            if not goals:
                return None
            if route := tables.jump(exits, start, goals, avoid):
                return route
        # Regions know nothing of a goal that is hemmed in by avoided cells.
        unsure = avoid or not tables
        if unsure and all(self._astar.is_shut_in(exits, goal, start, avoid) for goal in goals):
            return None
        if tables:
            return self._astar.search(exits, start, goals, avoid, tables.landmarks)
        return self._astar.search(exits, start, goals, avoid)

    def _without_doors(self) -> Grid:
        revision, twin = self._doorless or (self.grid.revision, Grid(self.grid.blocked))
        if revision != self.grid.revision:
            for cell in np.flatnonzero(twin.blocked != self.grid.blocked).tolist():
                y, x = divmod(cell, twin.width)
                twin.set_blocked([(x, y)], blocked=self.grid.blocked.item(cell))
        self._doorless = self.grid.revision, twin
        return twin


class _Tables:
    """All that is precomputed. Landmarks and jumps last until a wall falls for the first time."""

    def __init__(self, grid: Grid, corner_cutting: bool, metric: Metric, space: Workspace) -> None:
        self._skeleton = Skeleton(grid, corner_cutting, metric.directions)
        self._regions = Regions(self._skeleton)
        self._metric = metric
        self._space = space
        self._build()

    def _build(self) -> None:
        skeleton = self._skeleton
        self._walls = skeleton.walls
        exits, slow = skeleton.open_exits(), skeleton.grid.slow
        regions = skeleton.pieces(through_gates=True)
        uniform = self._metric == OCTILE and not slow.any()
        self._jumps = JumpSearch(self._space, exits, skeleton.corner_cutting) if uniform else None
        # Jumping leaves so few cells to estimate that the second half would not repay its memory.
        count = MOST_LANDMARKS // 2 if uniform else MOST_LANDMARKS
        self.landmarks = landmark_table(exits, slow, self._metric.directions, regions, count)

    def reachable(self, grid: Grid, start: int, goals: list[int]) -> list[int]:
        self._skeleton.refresh()
        if self._walls is not self._skeleton.walls:
            self._build()
        return self._regions.reachable(grid, start, goals)

    def jump(self, exits: Bytes, start: int, goals: list[int], avoid: set[int]) -> Route | None:
        """The route by jump point search, where that applies and nothing is in its way."""
        if not self._jumps or len(goals) > 1:
            return None
        route = self._jumps.search(exits, start, goals[0], self.landmarks)
        return None if route and avoid and not avoid.isdisjoint(route.trail.tolist()) else route
