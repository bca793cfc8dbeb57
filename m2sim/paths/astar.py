"""A* over a whole map, to the cheapest of several goals."""

from collections.abc import Collection, Generator, Sequence
from math import sqrt

import numpy as np

from m2sim.paths.alt import NO_PIVOTS, lower_bound, new_goal_range, set_goal_range
from m2sim.paths.kernel import (
    BUCKETS,
    CLOSED,
    COST,
    DX,
    DY,
    MARK,
    NEXT,
    STAMP_STRIDE,
    clear,
    lowest,
    new_nodes,
    push,
    remove,
)
from m2sim.paths.metric import Metric
from m2sim.paths.route import CellTable, Route
from m2sim.paths.trace import BEGUN, EXPANDED, Trace, log_for_cells, note
from m2sim.runtime.jit import Bytes, Flags, Ints, Shorts, jit
from m2sim.terrain import Grid

POCKET_CELLS = 256  # the largest enclosure that `is_enclosed` recognises
SLICE_CELLS = 4000  # about a third of a millisecond
_FRESH = -1  # in place of the F at which a search paused
_LAST_STAMP = 2**31 - 2 * STAMP_STRIDE
_AVOIDED = -1  # as a node's cost: no route can improve on it, so none enters
# The directions worth trying, by direction of arrival. A turn sharper than a right angle leads
# to a cell that the previous cell reaches directly.
_ONWARD = np.array([sum(1 << (d + turn) % 8 for turn in range(-2, 3)) for d in range(8)], np.uint8)


class Workspace:
    """The memory that a router's searches reuse, without clearing it in between.

    `nodes` has a row for every cell. A kernel writes its route to the end of `trail`, goal first.
    """

    def __init__(self, grid: Grid, buckets: int = BUCKETS) -> None:
        self.width = grid.width
        self.slow = grid.slow.ravel()
        self.nodes = new_nodes(grid.slow.size, buckets)
        self.trail = np.empty(grid.slow.size, np.int32)
        self.goal_range = new_goal_range()
        self.cell_table: CellTable | None = None
        self.stamp = 0

    def next_stamp(self) -> int:
        if self.stamp >= _LAST_STAMP:
            self.nodes[:, MARK] = self.stamp = 0
        self.stamp += STAMP_STRIDE
        return self.stamp

    def route(self, cost: int, first: int, expanded: int) -> Route | None:
        """A kernel's result as a route. A negative cost means that it found none."""
        if cost < 0:
            return None
        return Route(cost, self.trail[first:].copy(), self.width, expanded, self.cell_table)

    def explored(self, searches: int = 1) -> Flags:
        """The cells that the last few searches reached, indexed `[y, x]`."""
        nodes = self.nodes[: len(self.trail)]
        recent = nodes[:, MARK] >= max(self.stamp - (searches - 1) * STAMP_STRIDE, STAMP_STRIDE)
        explored: Flags = recent & (nodes[:, COST] >= 0)  # an avoided cell's cost is negative
        return explored.reshape(-1, self.width)


class AStar:
    """Cells are numbered `y * width + x`, and the caller makes sure that they are on the map."""

    def __init__(self, workspace: Workspace, metric: Metric) -> None:
        self._space = workspace
        self._metric = tuple(metric)  # numba recognises a plain tuple much faster

    def search(
        self,
        exits: Bytes,
        start: int,
        goals: Sequence[int],
        avoid: Collection[int] = (),
        pivots: Shorts = NO_PIVOTS,
        trace: Trace | None = None,
    ) -> Route | None:
        if trace is None:
            return self._space.route(*self._run(exits, start, goals, avoid, pivots, exits.size))
        log = log_for_cells(SLICE_CELLS)
        slices = self.search_in_slices(exits, start, goals, avoid, pivots, log)
        while True:
            try:
                next(slices)
            except StopIteration as end:
                route: Route | None = end.value
                return route
            trace.take(log)

    def search_in_slices(
        self,
        exits: Bytes,
        start: int,
        goals: Sequence[int],
        avoid: Collection[int],
        pivots: Shorts = NO_PIVOTS,
        log: Ints | None = None,
    ) -> Generator[int, None, Route | None]:
        """Yields how many cells each slice expanded. Doors may open and close in between."""
        paused_f, total = _FRESH, 0
        while True:
            cost, at, count = self._run(
                exits, start, goals, avoid, pivots, SLICE_CELLS, paused_f, log
            )
            paused_f, total = at, total + count
            yield count
            if cost >= 0 or count < SLICE_CELLS:
                return self._space.route(cost, at, total)

    def is_enclosed(self, exits: Bytes, cell: int, outside: int, avoid: Collection[int]) -> bool:
        """Whether a short search shows that `cell` lies in a pocket that `outside` is not in."""
        cost, _, expanded = self._run(exits, cell, [outside], avoid, NO_PIVOTS, POCKET_CELLS)
        return cost < 0 and expanded < POCKET_CELLS

    def _run(
        self,
        exits: Bytes,
        start: int,
        goals: Sequence[int],
        avoid: Collection[int],
        pivots: Shorts,
        limit: int,
        paused_f: int = _FRESH,
        log: Ints | None = None,
    ) -> tuple[int, int, int]:
        space = self._space
        stamp = space.next_stamp() if paused_f == _FRESH else space.stamp
        if avoid and paused_f == _FRESH:
            space.nodes[list(avoid)] = stamp, _AVOIDED, 0, 0
        return _search(
            exits.ravel(), space.slow, space.width, self._metric, pivots, space.goal_range,
            start, np.array(goals, np.int32), limit, paused_f, space.nodes, stamp, space.trail, log,
        )  # fmt: skip


@jit
def _search(
    exits: Bytes,
    slow: Flags,
    width: int,
    metric: tuple[int, ...],
    pivots: Shorts,
    goal_range: Shorts,
    start: int,
    goals: Ints,
    limit: int,
    paused_f: int,
    nodes: Ints,
    stamp: int,
    trail: Ints,
    log: Ints | None,
) -> tuple[int, int, int]:
    """The cost or -1, where the route begins in `trail`, and the number of cells expanded.

    At the limit, the second is instead the `paused_f` with which another call can go on.
    """
    directions, straight, diagonal, slow_cost, per_longer, per_shorter, per_square = metric
    box, weights = _box_around(goals, width), (per_longer, per_shorter, per_square)
    buckets = len(nodes) - len(trail)
    set_goal_range(pivots, slow, goals, goal_range)
    f = paused_f
    if paused_f == _FRESH:
        f = _estimate(start % width, start // width, box, weights)
        f = max(f, lower_bound(pivots, goal_range, start, slow[start]))
        clear(nodes, buckets)
        nodes[start, MARK], nodes[start, COST] = stamp, 0
        push(nodes, buckets, start, f)
        if log is not None:
            note(log, start, 0, f, BEGUN)
    for expanded in range(limit):
        node, f = lowest(nodes, buckets, f)
        if node < 0:
            return -1, 0, expanded
        remove(nodes, node)
        cost_here = nodes[node, COST]
        if log is not None:
            note(log, node, cost_here, f - cost_here, EXPANDED)
        if cost_here == f:
            for i in range(len(goals)):
                if goals[i] == node:
                    return f, _follow_parents(nodes, stamp, width, start, node, trail), expanded + 1
        x, y, legal = node % width, node // width, exits[node] & directions
        if node != start:
            legal &= _ONWARD[nodes[node, MARK] - stamp]
        for direction in range(8):
            if not legal >> direction & 1:
                continue
            near = node + DY[direction] * width + DX[direction]
            cost = cost_here + (diagonal if direction & 1 else straight) + slow_cost * slow[near]
            if nodes[near, MARK] >= stamp:
                # After an overestimate, a cheaper way to a closed cell may turn up. As in the
                # article, the cell stays closed.
                if cost >= nodes[near, COST] or nodes[near, NEXT] == CLOSED:
                    continue
                remove(nodes, near)
            nodes[near, MARK], nodes[near, COST] = stamp + direction, cost
            rest = _estimate(x + DX[direction], y + DY[direction], box, weights)
            rest = max(rest, lower_bound(pivots, goal_range, near, slow[near]))
            push(nodes, buckets, near, cost + rest)
            f = min(f, cost + rest)
            if log is not None:
                note(log, near, cost, rest, node)
    return -1, f, limit


@jit(inline=True)
def _box_around(goals: Ints, width: int) -> tuple[int, int, int, int]:
    left = right = goals[0] % width
    top = bottom = goals[0] // width
    for i in range(len(goals)):
        x, y = goals[i] % width, goals[i] // width
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return left, top, right, bottom


@jit(inline=True)
def _estimate(x: int, y: int, box: tuple[int, int, int, int], weights: tuple[int, int, int]) -> int:
    (left, top, right, bottom), (per_longer, per_shorter, per_square) = box, weights
    dx, dy = abs(x - min(max(x, left), right)), abs(y - min(max(y, top), bottom))
    if per_square:
        return int(sqrt(per_square * (dx * dx + dy * dy)))
    return per_longer * max(dx, dy) + per_shorter * min(dx, dy)


@jit(inline=True)
def _follow_parents(nodes: Ints, stamp: int, width: int, start: int, node: int, trail: Ints) -> int:
    first = len(trail) - 1
    trail[first] = node
    while node != start:
        direction = nodes[node, MARK] - stamp
        node -= DY[direction] * width + DX[direction]
        first -= 1
        trail[first] = node
    return first
