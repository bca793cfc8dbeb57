"""The memory that one search after another runs in, without being cleared in between."""

import numpy as np

from m2sim.paths.kernel import COST, MARK, STAMP_STRIDE, new_nodes
from m2sim.paths.landmarks import new_span
from m2sim.paths.route import Route
from m2sim.runtime.jit import Flags
from m2sim.terrain import Grid

_LAST_STAMP = 2**31 - 2 * STAMP_STRIDE


class Workspace:
    """A node for every cell, and a trail, which a kernel fills with its route from the far end."""

    def __init__(self, grid: Grid) -> None:
        self.width = grid.width
        self.slow = grid.slow.ravel()
        self.nodes = new_nodes(grid.slow.size)
        self.trail = np.empty(grid.slow.size, np.int32)
        self.span = new_span()
        self._stamp = 0

    def next_stamp(self) -> int:
        if self._stamp >= _LAST_STAMP:
            self.nodes[:, MARK] = self._stamp = 0
        self._stamp += STAMP_STRIDE
        return self._stamp

    def route(self, cost: int, first: int, expanded: int) -> Route | None:
        """A kernel's result as a route. A negative cost means that it found none."""
        return None if cost < 0 else Route(cost, self.trail[first:].copy(), self.width, expanded)

    def explored(self, searches: int = 1) -> Flags:
        """The cells that the last few searches reached, indexed `[y, x]`."""
        nodes = self.nodes[: len(self.trail)]
        recent = nodes[:, MARK] >= max(self._stamp - (searches - 1) * STAMP_STRIDE, STAMP_STRIDE)
        explored: Flags = recent & (nodes[:, COST] >= 0)  # an avoided cell's cost is negative
        return explored.reshape(-1, self.width)
