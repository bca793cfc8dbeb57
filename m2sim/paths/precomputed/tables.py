"""The tables behind `Router`: reachability, the subgoal graph and the ALT heuristic's distances."""

import numpy as np

from m2sim.paths.alt import MAX_PIVOTS
from m2sim.paths.astar import Workspace
from m2sim.paths.distances import flood
from m2sim.paths.kernel import SLOW_COST
from m2sim.paths.metric import OCTILE, Metric
from m2sim.paths.precomputed import subgoals
from m2sim.paths.precomputed.reachability import Reachability
from m2sim.paths.precomputed.static_map import StaticMap
from m2sim.paths.route import Route, cell_table
from m2sim.paths.trace import Trace
from m2sim.runtime.jit import Bytes, Flags, Ints, Shorts
from m2sim.terrain import Grid

_FARTHEST = np.iinfo(np.int16).max - SLOW_COST  # a capped distance still gives a lower bound


class RouteTables:
    """Pivots and subgoals are rebuilt only when a wall is removed for the first time."""

    def __init__(self, grid: Grid, corner_cutting: bool, metric: Metric, space: Workspace) -> None:
        self._static_map = StaticMap(grid, corner_cutting, metric.directions)
        self._reachability = Reachability(self._static_map)
        self._metric = metric
        self._space = space
        self._build()

    def _build(self) -> None:
        static_map = self._static_map
        self._walls = static_map.walls
        exits, slow = static_map.open_exits(), static_map.grid.slow
        components = static_map.pieces(all_open=True)
        uniform = self._metric == OCTILE and not slow.any()
        # The subgoal graph estimates so few cells that more pivots are not worth their memory.
        count = MAX_PIVOTS // 2 if uniform else MAX_PIVOTS
        self.pivots = pivot_table(exits, slow, self._metric.directions, components, count)
        self.graph = None
        if uniform:
            cutting = static_map.corner_cutting
            self.graph = subgoals.SubgoalGraph(
                self._space, exits, self._walls, cutting, self.pivots
            )
        self._space.cell_table = cell_table(~self._walls)

    def reachable(self, grid: Grid, start: int, goals: list[int]) -> list[int]:
        self._static_map.refresh()
        if self._walls is not self._static_map.walls:
            self._build()
        return self._reachability.reachable(grid, start, goals)

    def by_subgoals(
        self, exits: Bytes, start: int, goals: list[int], avoid: set[int], trace: Trace | None
    ) -> Route | None:
        """The route over the subgoal graph, where that applies and nothing is in its way."""
        if not self.graph or len(goals) > 1:
            return None
        route = self.graph.search(exits, start, goals[0], trace)
        return None if route and avoid and not avoid.isdisjoint(route.trail.tolist()) else route


def pivot_table(exits: Bytes, slow: Flags, directions: int, components: Ints, count: int) -> Shorts:
    """A row of costs for each cell. Every connected component has `count` pivots of its own."""
    table = np.empty((exits.size, count), np.int16)
    cells = np.flatnonzero(components >= 0)
    component_of = components[cells]

    def costs_to_farthest(distances: Ints) -> Ints:
        best = np.zeros(components.max() + 1, np.int64)
        np.maximum.at(best, component_of, distances.astype(np.int64) << 32 | cells)
        return flood(exits, slow, directions, dict.fromkeys((best & 0xFFFFFFFF).tolist(), 0))[0]

    # Each pivot is the cell farthest from all the earlier ones.
    nearest = np.zeros(len(cells), np.int32)
    for column in range(count):
        costs = costs_to_farthest(nearest)
        table[:, column] = np.minimum(costs, _FARTHEST)
        nearest = np.minimum(nearest, costs[cells]) if column else costs[cells]
    return table
