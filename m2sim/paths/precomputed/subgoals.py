"""A* over a subgoal graph, for eight directions and no slow ground.

A cheapest route need turn only at the corner of an obstacle. The cells there are the *subgoals*.
Two are joined by an edge if the ground between them is open: every mix of the diagonal and straight
steps from one to the other is free of walls and of other subgoals. So an edge costs the octile
distance, and can be walked with its diagonals first. A query joins its two ends to the graph by the
same scan. The graph has under a tenth of a real map's cells.
"""

import numpy as np

from m2sim.paths import heap
from m2sim.paths.astar import Workspace
from m2sim.paths.kernel import DX, DY, octile
from m2sim.paths.route import Route
from m2sim.paths.trace import BEGUN, EXPANDED, Trace, new_log, note
from m2sim.paths.window import TOWARDS
from m2sim.runtime.jit import Bytes, Flags, Ints, Shorts, jit

_NONE = -1

# A subgoal's columns. The last three hold the stamp of the search that they are true for.
_X, _Y, _FIRST_EDGE, _COST, _PARENT, _REACHED, _EXPANDED, _SEES_GOAL = range(8)


class SubgoalGraph:
    """It is built with every door open, and each route is checked as it is traced."""

    def __init__(
        self,
        workspace: Workspace,
        open_exits: Bytes,
        walls: Flags,
        corner_cutting: bool,
        pivots: Shorts,
    ) -> None:
        self._space = workspace
        width, exits = workspace.width, open_exits.ravel()
        self._cells = np.flatnonzero(_is_corner(corner_cutting)[exits] & ~walls.ravel())
        count = len(self._cells)
        subgoal_at = np.full(len(exits), _NONE, np.int32)
        subgoal_at[self._cells] = np.arange(count)
        clearances = np.zeros((len(exits), 4), np.int32)
        _measure(exits, width, subgoal_at, clearances)
        self._nodes = np.zeros((count + 1, 8), np.int32)  # the last row ends the edges
        self._nodes[:count, _Y], self._nodes[:count, _X] = np.divmod(self._cells, width)
        found = np.empty(8 * (min(open_exits.shape) + 1), np.int32)  # the most that a scan finds
        edges = _join(exits, width, subgoal_at, clearances, self._nodes, found)
        self._arrays = (
            exits, width, subgoal_at, clearances, self._nodes, edges, pivots, pivots[self._cells],
            found, heap.new(len(edges) + len(found)), workspace.trail,
        )  # fmt: skip
        self._most_events = 2 + count + len(edges) + len(found)
        self._stamp = 0

    def search(self, exits: Bytes, start: int, goal: int, trace: Trace | None) -> Route | None:
        """The best route with every door open, if `exits` allows it: then none can be better."""
        earlier, self._stamp = self._stamp, self._space.next_stamp()
        if self._stamp <= earlier:  # the stamps have begun again
            self._nodes[:, _REACHED:] = 0
        log = None if trace is None else new_log(self._most_events)
        result = _search(*self._arrays, exits.ravel(), start, goal, self._stamp, log)
        if trace is not None and log is not None:
            trace.forget_from(0)
            trace.take(log)
        return self._space.route(*result)

    def explored(self) -> Ints:
        """The cells of the subgoals that the workspace's last search reached."""
        stamp = max(self._space.stamp, 1)
        reached: Ints = self._cells[self._nodes[:-1, _REACHED] == stamp]
        return reached


def _is_corner(corner_cutting: bool) -> Flags:
    """For each byte of exits, whether a route may have to turn on a cell that has them."""
    exits, is_corner = np.arange(256), np.zeros(256, np.bool_)

    def is_open(direction: int) -> Flags:
        return exits >> direction % 8 & 1 > 0

    for side in range(0, 8, 2):
        for turn in (-1, 1):
            if corner_cutting:  # beside the end of a wall
                leads_round = is_open(side - turn) | is_open(side - 2 * turn)
                is_corner |= ~is_open(side) & is_open(side + turn) & leads_round
            else:  # diagonally off its corner
                is_corner |= is_open(side) & ~is_open(side + turn) & is_open(side + 2 * turn)
    return is_corner


@jit
def _measure(exits: Bytes, width: int, subgoal_at: Ints, clearances: Ints) -> None:
    """In each straight direction, the steps to a subgoal; or, negated, those to a dead end."""
    for side in range(4):
        offset = DY[2 * side] * width + DX[2 * side]
        for i in range(len(exits)):
            cell = len(exits) - 1 - i if offset > 0 else i
            if not exits[cell] >> 2 * side & 1:
                continue
            beyond = clearances[cell + offset, side]
            if subgoal_at[cell + offset] != _NONE:
                clearances[cell, side] = 1
            else:
                clearances[cell, side] = beyond + 1 if beyond > 0 else beyond - 1


@jit(inline=True)
def _scan(
    exits: Bytes, width: int, subgoal_at: Ints, clearances: Ints, origin: int, found: Ints
) -> int:
    """Writes to `found` the subgoals that a cell has edges to, and counts them."""
    count = 0
    for side in range(4):
        steps = clearances[origin, side]
        if steps > 0:
            found[count] = subgoal_at[origin + steps * (DY[2 * side] * width + DX[2 * side])]
            count += 1
    for side in range(4):
        diagonal = 2 * side + 1
        for branch in (side, (side + 1) & 3):
            # Straight lines branch off the diagonal. None may reach past an earlier one's end.
            offset = DY[2 * branch] * width + DX[2 * branch]
            cell, reach = origin, _open_steps(clearances[origin, branch])
            while exits[cell] >> diagonal & 1:
                cell += DY[diagonal] * width + DX[diagonal]
                if subgoal_at[cell] != _NONE:
                    found[count] = subgoal_at[cell]
                    count += branch == side  # once for the two branches
                    break
                steps = clearances[cell, branch]
                if 0 < steps <= reach:
                    found[count] = subgoal_at[cell + steps * offset]
                    count += 1
                reach = min(reach, _open_steps(steps))
    return count


@jit(inline=True)
def _open_steps(clearance: int) -> int:
    return clearance - 1 if clearance > 0 else -clearance


@jit(allocates=True)
def _join(
    exits: Bytes, width: int, subgoal_at: Ints, clearances: Ints, nodes: Ints, found: Ints
) -> Ints:
    """All the edges. No two scans share a diagonal step, so there are at most 12 for each cell."""
    edges = []
    for node in range(len(nodes) - 1):
        cell = nodes[node, _Y] * width + nodes[node, _X]
        for i in range(_scan(exits, width, subgoal_at, clearances, cell, found)):
            edges.append(found[i])
        nodes[node + 1, _FIRST_EDGE] = len(edges)
    return np.array(edges, np.int32)


@jit
def _search(
    open_exits: Bytes,
    width: int,
    subgoal_at: Ints,
    clearances: Ints,
    nodes: Ints,
    edges: Ints,
    cell_pivots: Shorts,
    pivots: Shorts,
    found: Ints,
    open_list: heap.Heap,
    trail: Ints,
    exits: Bytes,
    start: int,
    goal: int,
    stamp: int,
    log: Ints | None,
) -> tuple[int, int, int]:
    """The cost or -1, where the route begins in `trail`, and the number of nodes expanded."""
    x, y, goal_x, goal_y = start % width, start // width, goal % width, goal // width
    last = len(trail) - 1
    trail[last] = goal
    if log is not None:
        for event in (BEGUN, EXPANDED):
            note(log, start, 0, octile(abs(x - goal_x), abs(y - goal_y)), event)
    if _walk(open_exits, width, trail, last, start, False) >= 0:
        first = _walk(exits, width, trail, last, start, False)
        return -1 if first < 0 else octile(abs(x - goal_x), abs(y - goal_y)), first, 1
    for i in range(_scan(open_exits, width, subgoal_at, clearances, goal, found)):
        nodes[found[i], _SEES_GOAL] = stamp

    node, cost_here, waiting, expanded = _NONE, 0, 0, 1
    neighbours = found[: _scan(open_exits, width, subgoal_at, clearances, start, found)]
    while True:
        for i in range(len(neighbours)):
            near = neighbours[i]
            to_x, to_y = nodes[near, _X], nodes[near, _Y]
            cost = cost_here + octile(abs(to_x - x), abs(to_y - y))
            if nodes[near, _REACHED] == stamp and cost >= nodes[near, _COST]:
                continue
            nodes[near, _REACHED], nodes[near, _COST], nodes[near, _PARENT] = stamp, cost, node
            rest = octile(abs(goal_x - to_x), abs(goal_y - to_y))
            rest = max(rest, _lower_bound(pivots, near, cell_pivots, goal))
            key = (cost + rest << 32) + rest  # ties go to the nearer
            waiting = heap.push(open_list, waiting, key, near)
            if log is not None:
                note(log, to_y * width + to_x, cost, rest, y * width + x)
        while node == _NONE or nodes[node, _EXPANDED] == stamp:
            if not waiting:
                return -1, 0, expanded
            node, waiting = heap.pop(open_list, waiting)
        nodes[node, _EXPANDED] = stamp
        expanded += 1
        x, y, cost_here = nodes[node, _X], nodes[node, _Y], nodes[node, _COST]
        if log is not None:
            rest = octile(abs(goal_x - x), abs(goal_y - y))
            rest = max(rest, _lower_bound(pivots, node, cell_pivots, goal))
            note(log, y * width + x, cost_here, rest, EXPANDED)
        if nodes[node, _SEES_GOAL] == stamp:  # so its estimate was the true cost
            first = _follow_parents(exits, width, nodes, start, node, trail)
            cost = cost_here + octile(abs(goal_x - x), abs(goal_y - y))
            return -1 if first < 0 else cost, first, expanded
        neighbours = edges[nodes[node, _FIRST_EDGE] : nodes[node + 1, _FIRST_EDGE]]


@jit(inline=True)
def _lower_bound(pivots: Shorts, node: int, cell_pivots: Shorts, goal: int) -> int:
    """The ALT estimate, which is simpler here than in alt.py: one goal, and no slow ground."""
    bound = np.int16(0)
    for k in range(pivots.shape[1]):  # with a constant count, it would not be vectorised
        difference = np.int16(pivots[node, k] - cell_pivots[np.uint32(goal), k])
        distance = np.int16(-difference) if difference < 0 else difference
        bound = distance if distance > bound else bound
    return int(bound)


@jit(inline=True)
def _follow_parents(
    exits: Bytes, width: int, nodes: Ints, start: int, node: int, trail: Ints
) -> int:
    """Where the route begins in `trail`, which ends with the goal; -1 if `exits` forbids it."""
    first, is_goals_edge = len(trail) - 1, True  # which alone was scanned from this end
    while first >= 0 and node != _NONE:
        cell = nodes[node, _Y] * width + nodes[node, _X]
        first = _walk(exits, width, trail, first, cell, is_goals_edge)
        node, is_goals_edge = nodes[node, _PARENT], False
    return first if first < 0 else _walk(exits, width, trail, first, start, False)


@jit(inline=True)
def _walk(exits: Bytes, width: int, trail: Ints, first: int, to: int, diagonal_first: bool) -> int:
    """Extends the trail from `first` towards its front. The new front, or -1 at an obstacle."""
    cell = np.int64(trail[first])
    dx, dy = to % width - cell % width, to // width - cell // width
    for is_diagonal in (diagonal_first, not diagonal_first):
        steps = min(abs(dx), abs(dy)) if is_diagonal else abs(abs(dx) - abs(dy))
        step_x = np.sign(dx) * (is_diagonal or abs(dx) > abs(dy))
        step_y = np.sign(dy) * (is_diagonal or abs(dy) > abs(dx))
        direction = TOWARDS[1 + step_y, 1 + step_x]
        for _ in range(steps):
            if not exits[np.uint32(cell)] >> direction & 1:
                return -1
            cell += step_y * width + step_x
            first -= 1
            trail[np.uint32(first)] = cell
    return first
