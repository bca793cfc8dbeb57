"""A* over a whole map, to the cheapest of several goals."""

import numpy as np

from m2sim.paths.kernel import (
    COST,
    DX,
    DY,
    MARK,
    SLOW_COST,
    STAMP_STRIDE,
    STEP_COST,
    STRAIGHT_COST,
    STRAIGHT_DIRECTIONS,
    Bytes,
    Flags,
    Ints,
    clear,
    helper,
    kernel,
    lowest,
    new_nodes,
    octile,
    push,
    remove,
)
from m2sim.paths.route import Route
from m2sim.terrain import Grid

_LAST_STAMP = 2**31 - 2 * STAMP_STRIDE


class AStar:
    def __init__(self, grid: Grid, directions: int) -> None:
        self._width = grid.width
        self._slow = grid.slow.ravel()
        self._directions = directions
        self._nodes = new_nodes(grid.width * grid.height)
        self._trail = np.empty(grid.width * grid.height, np.int32)
        self._stamp = 0

    def search(self, exits: Bytes, start: int, goals: list[int], avoid: list[int]) -> Route | None:
        if self._stamp >= _LAST_STAMP:
            self._nodes[:, MARK] = self._stamp = 0
        self._stamp += STAMP_STRIDE
        if avoid:
            self._nodes[avoid] = self._stamp, -1, 0, 0
        cost, first, expanded = _search(
            exits.ravel(), self._slow, self._width, self._directions, start,
            np.array(goals, np.int32), self._nodes, self._stamp, self._trail,
        )  # fmt: skip
        return None if cost < 0 else Route(cost, self._trail[first:].copy(), self._width, expanded)


@helper
def _estimate(x: int, y: int, box: tuple[int, int, int, int], directions: int) -> int:
    left, top, right, bottom = box
    dx, dy = max(left - x, x - right, 0), max(top - y, y - bottom, 0)
    return STRAIGHT_COST * (dx + dy) if directions == STRAIGHT_DIRECTIONS else octile(dx, dy)


@kernel
def _search(
    exits: Bytes,
    slow: Flags,
    width: int,
    directions: int,
    start: int,
    goals: Ints,
    nodes: Ints,
    stamp: int,
    trail: Ints,
) -> tuple[int, int, int]:
    left, top, right, bottom = width, len(exits), 0, 0
    for goal in goals:
        left, right = min(left, goal % width), max(right, goal % width)
        top, bottom = min(top, goal // width), max(bottom, goal // width)
    box = left, top, right, bottom
    f = _estimate(start % width, start // width, box, directions)
    clear(nodes)
    nodes[start, MARK], nodes[start, COST] = stamp, 0
    push(nodes, start, f)
    expanded = 0
    while True:
        node, f = lowest(nodes, f)
        if node < 0:
            return -1, 0, expanded
        remove(nodes, node)
        expanded += 1
        cost_here = nodes[node, COST]
        if cost_here == f:
            for goal in goals:
                if goal == node:
                    first = len(trail) - 1
                    trail[first] = node
                    while node != start:
                        direction = nodes[node, MARK] - stamp
                        node -= DY[direction] * width + DX[direction]
                        first -= 1
                        trail[first] = node
                    return f, first, expanded
        x, y, legal = node % width, node // width, exits[node] & directions
        for direction in range(8):
            if not legal >> direction & 1:
                continue
            near = node + DY[direction] * width + DX[direction]
            cost = cost_here + STEP_COST[direction] + SLOW_COST * slow[near]
            if nodes[near, MARK] >= stamp:
                if cost >= nodes[near, COST]:
                    continue
                remove(nodes, near)
            nodes[near, MARK], nodes[near, COST] = stamp + direction, cost
            rest = _estimate(x + DX[direction], y + DY[direction], box, directions)
            push(nodes, near, cost + rest)
