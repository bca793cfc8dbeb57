"""The coarse layer: a map cut into 10x10 super tiles, and each tile into connected rooms.

A room is known by its anchor, the cell nearest its middle. A link joins two anchors in the same or
neighbouring tiles, at the cost of a real route. Every dynamic cell, such as a door, is a room to
itself, and no link passes through one, so closing it removes that room and changes no other.
"""

import numpy as np

from m2sim.paths.kernel import (
    BUCKETS,
    COST,
    DX,
    DY,
    MARK,
    SLOW_COST,
    STEP_COST,
    clear,
    lowest,
    new_nodes,
    push,
    remove,
)
from m2sim.paths.precomputed.static_map import NO_PIECE, StaticMap
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.terrain import Grid

TILE = 10
_BLOCK = 3 * TILE  # a tile and those around it

# Anchors as rows of x and y, and links as rows of from, to and cost. Rooms are counted from 0.
Rooms = tuple[Ints, Ints]


def find_rooms(grid: Grid, corner_cutting: bool | None = None) -> Rooms:
    """The rooms of a map and their links, for a `LayeredRouter` to start from."""
    static_map = StaticMap(grid, grid.corner_rule(corner_cutting))
    return build_rooms(static_map, static_map.pieces(TILE))


def build_rooms(static_map: StaticMap, pieces: Ints) -> Rooms:
    grid = static_map.grid
    anchors = _anchors(pieces, grid.width)
    room_at = np.full(grid.slow.shape, NO_PIECE, np.int32)
    room_at[anchors[:, 1], anchors[:, 0]] = np.arange(len(anchors))
    exits, nodes = static_map.sure_exits(), new_nodes(_BLOCK**2)
    found = np.empty((_BLOCK**2, 3), np.int32)
    links = [found[:0]]
    for x, y in anchors.tolist():
        count = _link(exits, grid.slow, static_map.dynamic, room_at, x, y, nodes, found)
        links.append(found[:count].copy())
    return anchors, np.concatenate(links)


def _anchors(pieces: Ints, width: int) -> Ints:
    cells = np.flatnonzero(pieces != NO_PIECE)
    room, (ys, xs) = pieces[cells], np.divmod(cells, width)
    sizes = np.bincount(room)
    dx, dy = (axis - (np.bincount(room, axis) / sizes)[room] for axis in (xs, ys))
    chosen = np.lexsort((dx * dx + dy * dy, room))[np.cumsum(sizes) - sizes]
    return np.stack([xs[chosen], ys[chosen]], axis=1).astype(np.int32)


@jit(inline=True)
def _corner(coordinate: int) -> int:
    return (coordinate // TILE - 1) * TILE


@jit
def _link(
    exits: Bytes,
    slow: Flags,
    dynamic: Flags,
    room_at: Ints,
    anchor_x: int,
    anchor_y: int,
    nodes: Ints,
    found: Ints,
) -> int:
    """Dijkstra from an anchor over its block of tiles. Counts the links written to `found`."""
    left, top, room = _corner(anchor_x), _corner(anchor_y), room_at[anchor_y, anchor_x]
    start, stamp = (anchor_y - top) * _BLOCK + anchor_x - left, room + 1
    clear(nodes, BUCKETS)
    nodes[start, MARK], nodes[start, COST] = stamp, 0
    count = cost_here = 0
    push(nodes, BUCKETS, start, cost_here)
    while True:
        node, cost_here = lowest(nodes, BUCKETS, cost_here)
        if node < 0:
            return count
        remove(nodes, node)
        x, y = left + node % _BLOCK, top + node // _BLOCK
        if node != start and room_at[y, x] != NO_PIECE:
            found[count, 0], found[count, 1], found[count, 2] = room, room_at[y, x], cost_here
            count += 1
            if dynamic[y, x]:
                continue
        for direction in range(8):
            to_x, to_y = x + DX[direction], y + DY[direction]
            inside = 0 <= to_x - left < _BLOCK and 0 <= to_y - top < _BLOCK
            if not (inside and exits[y, x] >> direction & 1):
                continue
            near = (to_y - top) * _BLOCK + to_x - left
            cost = cost_here + STEP_COST[direction] + SLOW_COST * slow[to_y, to_x]
            if nodes[near, MARK] == stamp:
                if cost >= nodes[near, COST]:
                    continue
                remove(nodes, near)
            nodes[near, MARK], nodes[near, COST] = stamp, cost
            push(nodes, BUCKETS, near, cost)
