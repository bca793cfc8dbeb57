"""A* over a whole map, to the cheapest of several goals."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from m2sim.paths.kernel import (
    ALL_DIRECTIONS,
    COST,
    DIAGONAL_COST,
    DX,
    DY,
    MARK,
    SLOW_COST,
    STRAIGHT_COST,
    STRAIGHT_DIRECTIONS,
    clear,
    lowest,
    push,
    remove,
)
from m2sim.paths.landmarks import NO_LANDMARKS, aim, lower_bound
from m2sim.paths.route import Route
from m2sim.paths.workspace import Workspace
from m2sim.runtime.jit import Bytes, Flags, Ints, Shorts, jit

POCKET_CELLS = 256  # the largest enclosure that `is_shut_in` recognises
_AVOIDED = -1  # as a node's cost: no route can improve on it, so none enters
# By direction of arrival. A turn sharper than a right angle leads where the parent could step.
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
        landmarks: Shorts = NO_LANDMARKS,
    ) -> Route | None:
        return self._space.route(*self._run(exits, start, goals, avoid, landmarks, exits.size))

    def is_shut_in(self, exits: Bytes, cell: int, outside: int, avoid: Collection[int]) -> bool:
        """Whether a short search shows that `cell` lies in a pocket that `outside` is not in."""
        cost, _, expanded = self._run(exits, cell, [outside], avoid, NO_LANDMARKS, POCKET_CELLS)
        return cost < 0 and expanded < POCKET_CELLS

    def _run(
        self,
        exits: Bytes,
        start: int,
        goals: Sequence[int],
        avoid: Collection[int],
        landmarks: Shorts,
        limit: int,
    ) -> tuple[int, int, int]:
        space = self._space
        stamp = space.next_stamp()
        if avoid:
            space.nodes[list(avoid)] = stamp, _AVOIDED, 0, 0
        return _search(
            exits.ravel(), space.slow, space.width, self._metric, landmarks, space.span,
            start, np.array(goals, np.int32), limit, space.nodes, stamp, space.trail,
        )  # fmt: skip


@jit
def _search(
    exits: Bytes,
    slow: Flags,
    width: int,
    metric: tuple[int, ...],
    landmarks: Shorts,
    span: Shorts,
    start: int,
    goals: Ints,
    limit: int,
    nodes: Ints,
    stamp: int,
    trail: Ints,
) -> tuple[int, int, int]:
    """The cost or -1, where the route begins in `trail`, and the number of cells expanded."""
    directions, straight, diagonal, slow_cost, per_longer, per_shorter = metric
    box = _box_around(goals, width)
    aim(landmarks, slow, goals, span)
    f = max(
        _estimate(start % width, start // width, box, per_longer, per_shorter),
        lower_bound(landmarks, span, start, slow[start]),
    )
    clear(nodes)
    nodes[start, MARK], nodes[start, COST] = stamp, 0
    push(nodes, start, f)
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
            push(nodes, near, cost + max(rest, lower_bound(landmarks, span, near, slow[near])))
    return -1, 0, limit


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
