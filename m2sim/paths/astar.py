"""A* over a whole map, to the cheapest of several goals."""

from collections.abc import Collection, Generator, Sequence
from typing import NamedTuple

import numpy as np

from m2sim.paths.alt import NO_PIVOTS, lower_bound, new_goal_range, set_goal_range
from m2sim.paths.kernel import (
    ALL_DIRECTIONS,
    COST,
    DIAGONAL_COST,
    DX,
    DY,
    MARK,
    SLOW_COST,
    STAMP_STRIDE,
    STRAIGHT_COST,
    STRAIGHT_DIRECTIONS,
    clear,
    lowest,
    new_nodes,
    push,
    remove,
)
from m2sim.paths.route import CellTable, Route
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


class Metric(NamedTuple):
    """Which steps a search takes, what they cost, and how it estimates the rest."""

    directions: int = ALL_DIRECTIONS
    straight: int = STRAIGHT_COST
    diagonal: int = DIAGONAL_COST
    slow: int = SLOW_COST
    per_longer_axis: int = STRAIGHT_COST
    per_shorter_axis: int = DIAGONAL_COST - STRAIGHT_COST


OCTILE = Metric()
MANHATTAN = Metric(STRAIGHT_DIRECTIONS, per_shorter_axis=STRAIGHT_COST)
DIJKSTRA = Metric(per_longer_axis=0, per_shorter_axis=0)
BREADTH_FIRST = DIJKSTRA._replace(straight=1, diagonal=1, slow=0)


class Workspace:
    """The memory that a router's searches reuse, without clearing it in between.

    `nodes` has a row for every cell. A kernel writes its route to the end of `trail`, goal first.
    """

    def __init__(self, grid: Grid) -> None:
        self.width = grid.width
        self.slow = grid.slow.ravel()
        self.nodes = new_nodes(grid.slow.size)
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
    ) -> Route | None:
        return self._space.route(*self._run(exits, start, goals, avoid, pivots, exits.size))

    def search_in_slices(
        self, exits: Bytes, start: int, goals: Sequence[int], avoid: Collection[int]
    ) -> Generator[int, None, Route | None]:
        """Yields how many cells each slice expanded. Doors may open and close in between."""
        paused_f, total = _FRESH, 0
        while True:
            cost, at, count = self._run(
                exits, start, goals, avoid, NO_PIVOTS, SLICE_CELLS, paused_f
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
    ) -> tuple[int, int, int]:
        space = self._space
        stamp = space.next_stamp() if paused_f == _FRESH else space.stamp
        if avoid and paused_f == _FRESH:
            space.nodes[list(avoid)] = stamp, _AVOIDED, 0, 0
        return _search(
            exits.ravel(), space.slow, space.width, self._metric, pivots, space.goal_range,
            start, np.array(goals, np.int32), limit, paused_f, space.nodes, stamp, space.trail,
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
) -> tuple[int, int, int]:
    """The cost or -1, where the route begins in `trail`, and the number of cells expanded.

    At the limit, the second is instead the `paused_f` with which another call can go on.
    """
    directions, straight, diagonal, slow_cost, per_longer, per_shorter = metric
    box = _box_around(goals, width)
    set_goal_range(pivots, slow, goals, goal_range)
    f = max(
        _estimate(start % width, start // width, box, per_longer, per_shorter),
        lower_bound(pivots, goal_range, start, slow[start]),
    )
    if paused_f == _FRESH:
        clear(nodes)
        nodes[start, MARK], nodes[start, COST] = stamp, 0
        push(nodes, start, f)
    else:
        f = paused_f
    for expanded in range(limit):
        node, f = lowest(nodes, f)
        if node < 0:
            return -1, 0, expanded
        remove(nodes, node)
        cost_here = nodes[node, COST]
        if cost_here == f:
            for i in range(len(goals)):
                if goals[i] == node:
                    return f, _trace(nodes, stamp, width, start, node, trail), expanded + 1
        x, y, legal = node % width, node // width, exits[node] & directions
        if node != start:
            legal &= _ONWARD[nodes[node, MARK] - stamp]
        for direction in range(8):
            if not legal >> direction & 1:
                continue
            near = node + DY[direction] * width + DX[direction]
            cost = cost_here + (diagonal if direction & 1 else straight) + slow_cost * slow[near]
            if nodes[near, MARK] >= stamp:
                if cost >= nodes[near, COST]:
                    continue
                remove(nodes, near)
            nodes[near, MARK], nodes[near, COST] = stamp + direction, cost
            rest = _estimate(x + DX[direction], y + DY[direction], box, per_longer, per_shorter)
            push(nodes, near, cost + max(rest, lower_bound(pivots, goal_range, near, slow[near])))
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
def _estimate(
    x: int, y: int, box: tuple[int, int, int, int], per_longer: int, per_shorter: int
) -> int:
    left, top, right, bottom = box
    dx, dy = abs(x - min(max(x, left), right)), abs(y - min(max(y, top), bottom))
    return per_longer * max(dx, dy) + per_shorter * min(dx, dy)


@jit(inline=True)
def _trace(nodes: Ints, stamp: int, width: int, start: int, node: int, trail: Ints) -> int:
    first = len(trail) - 1
    trail[first] = node
    while node != start:
        direction = nodes[node, MARK] - stamp
        node -= DY[direction] * width + DX[direction]
        first -= 1
        trail[first] = node
    return first
