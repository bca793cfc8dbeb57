"""The monsters' search: optimal A* confined to a 20x20 window, a whole tick's worth in one call."""

import numpy as np

from m2sim.paths.kernel import (
    COST,
    DX,
    DY,
    MARK,
    SLOW_COST,
    STAMP_STRIDE,
    STEP_COST,
    clear,
    lowest,
    new_nodes,
    octile,
    push,
    remove,
)
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.terrain import Cell
from m2sim.terrain.directions import direction_towards

WINDOW = 20
REACH = 10  # the most that a query's two cells may differ by, on either axis
MAX_STEPS = WINDOW * WINDOW
NO_PATH = -1

# Indexed by the signs of dy and dx, plus one.
TOWARDS = np.array([[direction_towards((1, 1), (x, y)) for x in range(3)] for y in range(3)])
# The last neighbour tried wins a tie, so equal paths resolve to the one that heads for the goal.
_TURNS = np.array([4, 3, 5, 2, 6, 1, 7, 0])
_UP, _RIGHT, _DOWN, _LEFT = 0b10000011, 0b00001110, 0b00111000, 0b11100000  # masks for exits


@jit(inline=True)
def window_origin(x: int, y: int, to_x: int, to_y: int) -> Cell:
    """The top left cell of the window centred between two cells. It may lie off the map."""
    return (x + to_x) // 2 - (WINDOW // 2 - 1), (y + to_y) // 2 - (WINDOW // 2 - 1)


def search_windows(
    exits: Bytes, slow: Flags, crowd: Ints, queries: Ints, steps: Bytes, lengths: Ints
) -> None:
    """Answer each row of `queries`: x, y, to x, to y and, optionally, 1 to ignore the crowd.

    Cells where `crowd` is not zero are impassable, except the start and the goal. Query `i` gets
    the directions `steps[i, :lengths[i]]`. Its length is `NO_PATH` if the window holds no path,
    if a cell is off the map, or if the two are more than `REACH` apart.
    """
    _check_arrays(exits, slow, crowd, queries, steps, lengths)
    _search_all(exits, slow, crowd, queries, steps, lengths, new_nodes(MAX_STEPS))


def _check_arrays(
    exits: Bytes, slow: Flags, crowd: Ints, queries: Ints, steps: Bytes, lengths: Ints
) -> None:
    """The kernel checks no bounds."""
    for name, array, dimensions, kinds, wanted in (
        ("exits", exits, 2, "iu", "integers"),
        ("slow", slow, 2, "b", "booleans"),
        ("crowd", crowd, 2, "biu", "integers or booleans"),
        ("queries", queries, 2, "i", "signed integers"),
        ("steps", steps, 2, "iu", "integers"),
        ("lengths", lengths, 1, "i", "signed integers"),
    ):
        if not isinstance(array, np.ndarray) or array.ndim != dimensions:
            raise ValueError(f"{name} must be a {dimensions}-dimensional numpy array")
        if array.dtype.kind not in kinds:
            raise ValueError(f"{name} must hold {wanted}, not {array.dtype}")
    if not exits.shape == slow.shape == crowd.shape:
        raise ValueError("exits, slow and crowd must have one shape")
    count, columns = queries.shape
    if columns < 4 or min(len(steps), len(lengths)) < count or steps.shape[1] < MAX_STEPS:
        raise ValueError(f"each query needs 4 numbers, a length and room for {MAX_STEPS} steps")
    if lengths.itemsize < 2 or not (steps.flags.writeable and lengths.flags.writeable):
        raise ValueError(f"steps and lengths must be writable, and a length can be {MAX_STEPS}")
    if _leads_off_the_map(exits):
        raise ValueError("exits lead off the map. Take them from Grid.exits, and do not slice them")


@jit
def _leads_off_the_map(exits: Bytes) -> bool:
    height, width = exits.shape
    outward = 0
    for x in range(width if height else 0):
        outward |= int(exits[0, x]) & _UP | int(exits[height - 1, x]) & _DOWN
    for y in range(height if width else 0):
        outward |= int(exits[y, 0]) & _LEFT | int(exits[y, width - 1]) & _RIGHT
    return outward != 0


@jit
def _search_all(
    exits: Bytes, slow: Flags, crowd: Ints, queries: Ints, steps: Bytes, lengths: Ints, nodes: Ints
) -> None:
    for i in range(len(queries)):
        ends = queries[i, 0], queries[i, 1], queries[i, 2], queries[i, 3]
        crowded = queries.shape[1] == 4 or queries[i, 4] == 0
        lengths[i] = search_window(exits, slow, crowd, crowded, ends, steps[i], nodes, i + 1)


@jit(inline=True)
def search_window(
    exits: Bytes,
    slow: Flags,
    crowd: Ints,
    crowded: bool,
    ends: tuple[int, int, int, int],
    steps: Bytes,
    nodes: Ints,
    number: int,
) -> int:
    """One query, for other kernels. `number` counts the searches that `nodes` has had, from 1."""
    (x, y, to_x, to_y), (height, width) = ends, exits.shape
    on_map = 0 <= x < width and 0 <= to_x < width and 0 <= y < height and 0 <= to_y < height
    if not on_map or abs(x - to_x) > REACH or abs(y - to_y) > REACH:
        return NO_PATH
    left, top = window_origin(x, y, to_x, to_y)
    start, goal = (y - top) * WINDOW + x - left, (to_y - top) * WINDOW + to_x - left
    stamp = number * STAMP_STRIDE
    if not _search(exits, slow, crowd, crowded, left, top, start, goal, nodes, stamp):
        return NO_PATH
    length, node = 0, goal
    while node != start:
        direction = nodes[node, MARK] - stamp
        steps[length] = direction
        node -= DY[direction] * WINDOW + DX[direction]
        length += 1
    for early in range(length // 2):
        late = length - 1 - early
        steps[early], steps[late] = steps[late], steps[early]
    return length


@jit(inline=True)
def _search(
    exits: Bytes,
    slow: Flags,
    crowd: Ints,
    crowded: bool,
    left: int,
    top: int,
    start: int,
    goal: int,
    nodes: Ints,
    stamp: int,
) -> bool:
    """A* between two nodes of the window, which are numbered from its top left cell."""
    goal_x, goal_y = goal % WINDOW, goal // WINDOW
    f = octile(abs(start % WINDOW - goal_x), abs(start // WINDOW - goal_y))
    clear(nodes)
    nodes[start, MARK], nodes[start, COST] = stamp, 0
    push(nodes, start, f)
    while True:
        node, f = lowest(nodes, f)
        if node < 0 or node == goal:
            return node == goal
        remove(nodes, node)
        x, y = node % WINDOW, node // WINDOW
        legal, cost_here = exits[top + y, left + x], nodes[node, COST]
        ahead = TOWARDS[1 + (goal_y > y) - (goal_y < y), 1 + (goal_x > x) - (goal_x < x)]
        for turn in range(8):
            direction = (ahead + _TURNS[turn]) & 7
            to_x, to_y = x + DX[direction], y + DY[direction]
            if not (legal >> direction & 1 and 0 <= to_x < WINDOW and 0 <= to_y < WINDOW):
                continue
            near = to_y * WINDOW + to_x
            cost = cost_here + STEP_COST[direction] + SLOW_COST * slow[top + to_y, left + to_x]
            if nodes[near, MARK] >= stamp:
                if cost >= nodes[near, COST]:
                    continue
                remove(nodes, near)
            elif crowded and crowd[top + to_y, left + to_x] and near != goal:
                continue
            nodes[near, MARK], nodes[near, COST] = stamp + direction, cost
            push(nodes, near, cost + octile(abs(to_x - goal_x), abs(to_y - goal_y)))
