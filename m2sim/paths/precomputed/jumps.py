"""Jump point search with precomputed jumps (JPS+), for eight directions and no slow ground.

Of all equally cheap routes it follows only those that take their diagonals first. Such a route
turns only where an obstacle forces it to, so the search can jump from one such cell to the next.
"""

import heapq
from functools import cache

import numpy as np

from m2sim.paths.alt import lower_bound, set_goal_range
from m2sim.paths.astar import Workspace
from m2sim.paths.kernel import CLOSED, COST, DX, DY, MARK, NEXT, PREVIOUS, STEP_COST, octile
from m2sim.paths.route import Route
from m2sim.runtime.jit import Bytes, Flags, Ints, Shorts, jit

_LONGEST_JUMP = np.iinfo(np.int16).max


class JumpSearch:
    """Jumps are measured once, with every door open, and each route is checked as it is traced."""

    def __init__(self, workspace: Workspace, open_exits: Bytes, corner_cutting: bool) -> None:
        self._space = workspace
        self._open_exits = open_exits.ravel()
        self._onward, forced = _turns(corner_cutting)
        self._jumps = np.zeros((open_exits.size, 8), np.int16)
        _measure(self._open_exits, workspace.width, forced, self._jumps)

    def search(self, exits: Bytes, start: int, goal: int, pivots: Shorts) -> Route | None:
        """The best route with every door open, if `exits` allows it: then none can be better."""
        space = self._space
        stamp = space.next_stamp()
        goals = np.array([goal], np.int32)
        return space.route(*_search(
            self._open_exits, exits.ravel(), space.slow, space.width, self._onward, self._jumps,
            pivots, space.goal_range, start, goals, space.nodes, stamp, space.trail,
        ))  # fmt: skip


@cache
def _turns(corner_cutting: bool) -> tuple[Bytes, Flags]:
    """By direction of arrival and exits: the ways onward, and whether any of them is forced."""
    exits = np.arange(256)
    onward, forced = np.zeros((8, 256), np.uint8), np.zeros((8, 256), np.bool_)
    for direction in range(8):
        natural, extra = 1 << direction, np.zeros_like(exits)
        for side in (-1, 1):
            veer, across, back = (1 << (direction + side * turn) % 8 for turn in (1, 2, 3))
            wall_behind = (exits & across > 0) & (exits & back == 0)
            if direction % 2:
                natural |= veer
                extra |= across * (wall_behind & corner_cutting)
            elif corner_cutting:
                extra |= veer * (exits & across == 0)
            else:
                extra |= (veer | across) * wall_behind
        onward[direction], forced[direction] = exits & (natural | extra), exits & extra > 0
    return onward, forced


@jit
def _measure(exits: Bytes, width: int, forced: Flags, jumps: Shorts) -> None:
    """Steps to the next jump point in each direction; or, negated, the steps to a dead end."""
    for direction in (0, 2, 4, 6, 1, 3, 5, 7):  # a diagonal stops where a straight jump succeeds
        offset = DY[direction] * width + DX[direction]
        for i in range(len(exits)):
            cell = len(exits) - 1 - i if offset > 0 else i
            if not exits[cell] >> direction & 1:
                continue
            near = cell + offset
            beyond = jumps[near, direction]
            branches = direction % 2 == 1 and (
                jumps[near, direction - 1] > 0 or jumps[near, (direction + 1) % 8] > 0
            )
            if branches or forced[direction, exits[near]] or abs(beyond) == _LONGEST_JUMP:
                jumps[cell, direction] = 1
            else:
                jumps[cell, direction] = beyond + 1 if beyond > 0 else beyond - 1


@jit(inline=True)
def _jump_length(jump: int, direction: int, goal_dx: int, goal_dy: int) -> int:
    """How far to go: to the goal's row or column if that comes first. Not positive: nowhere."""
    along_x, along_y = goal_dx * DX[direction], goal_dy * DY[direction]
    if direction % 2:
        level = min(along_x, along_y)
    else:
        level = along_x + along_y if goal_dx * DY[direction] == goal_dy * DX[direction] else 0
    return level if 0 < level <= abs(jump) else jump


@jit(allocates=True)
def _search(
    open_exits: Bytes,
    exits: Bytes,
    slow: Flags,
    width: int,
    onward: Bytes,
    jumps: Shorts,
    pivots: Shorts,
    goal_range: Shorts,
    start: int,
    goals: Ints,
    nodes: Ints,
    stamp: int,
    trail: Ints,
) -> tuple[int, int, int]:
    """Jumps raise F too far for the buckets, so this uses a heap. PREVIOUS holds the parent."""
    goal = goals[0]
    set_goal_range(pivots, slow, goals, goal_range)
    nodes[start, MARK], nodes[start, COST], nodes[start, NEXT] = stamp, 0, 0
    heap, expanded = [(0, start)], 0
    while heap:
        node = heapq.heappop(heap)[1]
        if nodes[node, NEXT] == CLOSED:
            continue
        nodes[node, NEXT] = CLOSED
        expanded += 1
        if node == goal:
            first = _trace(exits, width, nodes, stamp, start, node, trail)
            return -1 if first < 0 else nodes[goal, COST], first, expanded
        dx, dy = goal % width - node % width, goal // width - node // width
        ways = open_exits[node]
        if node != start:
            ways = onward[nodes[node, MARK] - stamp, ways]
        for direction in range(8):
            if not ways >> direction & 1:
                continue
            length = _jump_length(jumps[node, direction], direction, dx, dy)
            if length <= 0:
                continue
            near = node + length * (DY[direction] * width + DX[direction])
            cost = nodes[node, COST] + length * STEP_COST[direction]
            if nodes[near, MARK] >= stamp and cost >= nodes[near, COST]:
                continue
            nodes[near, MARK], nodes[near, COST] = stamp + direction, cost
            nodes[near, NEXT], nodes[near, PREVIOUS] = 0, node
            rest = octile(abs(dx - length * DX[direction]), abs(dy - length * DY[direction]))
            rest = max(rest, lower_bound(pivots, goal_range, near, slow[near]))
            heapq.heappush(heap, ((cost + rest << 32) + rest, near))  # ties go to the nearer
    return -1, 0, expanded


@jit(inline=True)
def _trace(
    exits: Bytes, width: int, nodes: Ints, stamp: int, start: int, cell: int, trail: Ints
) -> int:
    """Where the route begins in `trail`, or -1 if `exits` forbids one of its steps."""
    first = len(trail) - 1
    trail[first] = cell
    while cell != start:
        direction, parent = nodes[cell, MARK] - stamp, nodes[cell, PREVIOUS]
        while cell != parent:
            cell -= DY[direction] * width + DX[direction]
            if not exits[cell] >> direction & 1:
                return -1
            first -= 1
            trail[first] = cell
    return first
