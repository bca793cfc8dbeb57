"""What the compiled searches share: step costs, the estimate, and the open list.

Kernels number cells `y * width + x` and move only along `Grid.exits`, which never leads off the
map.

The open list is a ring of buckets, one for each value of F. It works because costs are small
integers, and the ring is longer than the F of any two open nodes can differ. With a consistent
estimate F never falls, and one step raises it by less than `BUCKETS`. An estimate that lets F fall
needs a longer ring: see `Metric.buckets`.

Each bucket is a circular list threaded through a table of nodes, whose last rows are the lists'
heads, so it cannot overflow. The newest entry leaves first, which breaks ties towards the goal.
Links are read as unsigned, which spares numba its test for a negative index.
"""

import numpy as np

from m2sim.runtime.jit import Ints, jit
from m2sim.terrain.directions import OFFSETS

STRAIGHT_COST = 10
DIAGONAL_COST = 14
SLOW_COST = 5  # added for entering a slow cell

ALL_DIRECTIONS = 0b11111111  # masks for a cell's exits
STRAIGHT_DIRECTIONS = 0b01010101

DX, DY = np.array(OFFSETS, np.int64).T.copy()
STEP_COST = np.array([STRAIGHT_COST, DIAGONAL_COST] * 4, np.int64)

# A node's columns. MARK is the search's stamp plus the direction of arrival; a smaller value is
# left from an earlier search, so nothing is cleared between searches.
MARK, COST, NEXT, PREVIOUS = range(4)
STAMP_STRIDE = 8
CLOSED = -1  # in NEXT, once a node has left the open list
BUCKETS = 64  # any ring's length is a power of two


def new_nodes(count: int, buckets: int = BUCKETS) -> Ints:
    return np.zeros((count + buckets, 4), np.int32)


@jit(inline=True)
def octile(dx: int, dy: int) -> int:
    """The cost of crossing open ground, for offsets that are not negative."""
    return STRAIGHT_COST * max(dx, dy) + (DIAGONAL_COST - STRAIGHT_COST) * min(dx, dy)


@jit(inline=True)
def clear(nodes: Ints, buckets: int) -> None:
    for head in range(len(nodes) - buckets, len(nodes)):
        nodes[head, NEXT] = head


@jit(inline=True)
def push(nodes: Ints, buckets: int, node: int, f: int) -> None:
    head = np.uint32(len(nodes) - buckets + (f & (buckets - 1)))
    first = np.uint32(nodes[head, NEXT])
    nodes[node, NEXT] = first
    nodes[node, PREVIOUS] = head
    nodes[first, PREVIOUS] = node
    nodes[head, NEXT] = node


@jit(inline=True)
def remove(nodes: Ints, node: int) -> None:
    before, after = np.uint32(nodes[node, PREVIOUS]), np.uint32(nodes[node, NEXT])
    nodes[before, NEXT] = after
    nodes[after, PREVIOUS] = before
    nodes[node, NEXT] = CLOSED


@jit(inline=True)
def lowest(nodes: Ints, buckets: int, f: int) -> tuple[int, int]:
    """The best open node and its F, or -1 if none is open. No open node's F is below `f`."""
    heads = len(nodes) - buckets
    for value in range(f, f + buckets):
        node = nodes[heads + (value & (buckets - 1)), NEXT]
        if node < heads:
            return node, value
    return -1, f
