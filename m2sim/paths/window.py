"""The monsters' search: optimal A* confined to a square window, a tick's worth in one call.

A window's nodes are numbered from its top left cell in rows of `MAX_WINDOW`, whatever its side, so
that no search divides by a variable, and a row's cells are the bits of one integer.
"""

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import (
    BUCKETS,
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
from m2sim.paths.trace import BEGUN, EXPANDED, Trace, log_for_cells, note
from m2sim.runtime.jit import Bytes, Flags, Ints, int64, jit
from m2sim.terrain import Cell
from m2sim.terrain.directions import direction_towards

WINDOW, MIN_WINDOW, MAX_WINDOW = 20, 4, 64  # cells on a side
MAX_STEPS = WINDOW * WINDOW
NO_PATH = -1

Ends = tuple[int, int, int, int]  # x, y, to x, to y
RowBits = NDArray[np.int64]  # bit x of item y stands for that cell of a window

# Indexed by the signs of dy and dx, plus one.
TOWARDS = np.array([[direction_towards((1, 1), (x, y)) for x in range(3)] for y in range(3)])
# The last neighbour tried wins a tie, so equal paths resolve to the one that heads for the goal.
_TURNS = np.array([4, 3, 5, 2, 6, 1, 7, 0])
_UP, _RIGHT, _DOWN, _LEFT = 0b10000011, 0b00001110, 0b00111000, 0b11100000  # masks for exits


def window_nodes(window: int) -> Ints:
    return new_nodes(window * MAX_WINDOW)


@jit(inline=True)
def window_origin(x: int, y: int, to_x: int, to_y: int, window: int) -> Cell:
    """The top left cell of the window centred between two cells. It may lie off the map."""
    return (x + to_x) // 2 - (window - 1) // 2, (y + to_y) // 2 - (window - 1) // 2


def search_windows(
    exits: Bytes,
    slow: Flags,
    crowd: Ints,
    queries: Ints,
    steps: Bytes,
    lengths: Ints,
    *,
    window: int = WINDOW,
    trace: Trace | None = None,
) -> None:
    """Answer each row of `queries`: x, y, to x, to y and, optionally, 1 to ignore the crowd.

    Cells where `crowd` is not zero are impassable, except the start and the goal. Query `i` gets
    the directions `steps[i, :lengths[i]]`. Its length is `NO_PATH` if the window holds no path,
    if a cell is off the map, or if the two are more than half a window apart.
    """
    if window not in range(MIN_WINDOW, MAX_WINDOW + 1):
        raise ValueError(f"window must be from {MIN_WINDOW} to {MAX_WINDOW}, not {window!r}")
    window = int(window)
    _check_arrays(exits, slow, crowd, queries, steps, lengths, window**2)
    log = None if trace is None else log_for_cells(len(queries) * window**2)
    nodes, met = window_nodes(window), np.zeros(window, np.int64)
    _search_all(exits, slow, crowd, queries, steps, lengths, nodes, met, log)
    if trace is not None and log is not None:
        trace.restart(exits.shape[1])
        trace.take(log)


def _check_arrays(
    exits: Bytes, slow: Flags, crowd: Ints, queries: Ints, steps: Bytes, lengths: Ints, most: int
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
    if columns < 4 or min(len(steps), len(lengths)) < count or steps.shape[1] < most:
        raise ValueError(f"each query needs 4 numbers, a length and room for {most} steps")
    if lengths.itemsize < 2 or not (steps.flags.writeable and lengths.flags.writeable):
        raise ValueError(f"steps and lengths must be writable, and a length can be {most}")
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
    exits: Bytes,
    slow: Flags,
    crowd: Ints,
    queries: Ints,
    steps: Bytes,
    lengths: Ints,
    nodes: Ints,
    met: RowBits,
    log: Ints | None,
) -> None:
    for i in range(len(queries)):
        ends = queries[i, 0], queries[i, 1], queries[i, 2], queries[i, 3]
        crowded = queries.shape[1] == 4 or queries[i, 4] == 0
        lengths[i] = NO_PATH
        if fits_a_window(exits, ends, len(met)):
            lengths[i] = search_window(
                exits, slow, crowd, crowded, ends, steps[i], nodes, i + 1, met, log
            )


@jit(inline=True)
def fits_a_window(exits: Bytes, ends: Ends, window: int) -> bool:
    (x, y, to_x, to_y), (height, width) = ends, exits.shape
    on_map = 0 <= x < width and 0 <= to_x < width and 0 <= y < height and 0 <= to_y < height
    return on_map and max(abs(x - to_x), abs(y - to_y)) <= window // 2


@jit(inline=True)
def search_window(
    exits: Bytes,
    slow: Flags,
    crowd: Ints,
    crowded: bool,
    ends: Ends,
    steps: Bytes,
    nodes: Ints,
    number: int,
    met: RowBits,
    log: Ints | None,
) -> int:
    """One query that `fits_a_window`, for other kernels. Returns its length.

    `number` counts the searches that `nodes` has had, from 1. `met` has an item for each row of
    the window, and gains the cells on which the search met the crowd.
    """
    window, width, stamp = len(met), exits.shape[1], number * STAMP_STRIDE
    left, top = window_origin(ends[0], ends[1], ends[2], ends[3], window)
    x, y, goal_x, goal_y = ends[0] - left, ends[1] - top, ends[2] - left, ends[3] - top
    start, goal = y * MAX_WINDOW + x, goal_y * MAX_WINDOW + goal_x
    f = octile(abs(x - goal_x), abs(y - goal_y))
    clear(nodes, BUCKETS)
    nodes[start, MARK], nodes[start, COST] = stamp, 0
    push(nodes, BUCKETS, start, f)
    if log is not None:
        note(log, (top + y) * width + left + x, 0, f, BEGUN)
    while True:
        node, f = lowest(nodes, BUCKETS, f)
        if node < 0:
            return NO_PATH
        x, y, cost_here = node % MAX_WINDOW, node // MAX_WINDOW, nodes[node, COST]
        cell = (top + y) * width + left + x
        if log is not None:
            note(log, cell, cost_here, f - cost_here, EXPANDED)
        if node == goal:
            return _follow_parents(nodes, stamp, start, goal, steps)
        remove(nodes, node)
        legal = exits[top + y, left + x]
        ahead = TOWARDS[1 + (goal_y > y) - (goal_y < y), 1 + (goal_x > x) - (goal_x < x)]
        for turn in range(8):
            direction = (ahead + _TURNS[turn]) & 7
            to_x, to_y = x + DX[direction], y + DY[direction]
            if not (legal >> direction & 1 and 0 <= to_x < window and 0 <= to_y < window):
                continue
            near = to_y * MAX_WINDOW + to_x
            cost = cost_here + STEP_COST[direction] + SLOW_COST * slow[top + to_y, left + to_x]
            if nodes[near, MARK] >= stamp:
                if cost >= nodes[near, COST]:
                    continue
                remove(nodes, near)
            elif crowded and crowd[top + to_y, left + to_x] and near != goal:
                met[to_y] |= int64(1) << to_x
                continue
            nodes[near, MARK], nodes[near, COST] = stamp + direction, cost
            rest = octile(abs(to_x - goal_x), abs(to_y - goal_y))
            push(nodes, BUCKETS, near, cost + rest)
            if log is not None:
                note(log, cell + DY[direction] * width + DX[direction], cost, rest, cell)


@jit(inline=True)
def _follow_parents(nodes: Ints, stamp: int, start: int, goal: int, steps: Bytes) -> int:
    length, node = 0, goal
    while node != start:
        direction = nodes[node, MARK] - stamp
        steps[length] = direction
        node -= DY[direction] * MAX_WINDOW + DX[direction]
        length += 1
    for early in range(length // 2):
        late = length - 1 - early
        steps[early], steps[late] = steps[late], steps[early]
    return length
