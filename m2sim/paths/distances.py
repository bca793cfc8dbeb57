"""Distances without a route: Dijkstra over a whole map, and breadth-first search nearby."""

from collections.abc import Callable, Container, Mapping

import numpy as np

from m2sim.paths.kernel import (
    ALL_DIRECTIONS,
    BUCKETS,
    COST,
    DX,
    DY,
    MARK,
    SLOW_COST,
    STEP_COST,
    STRAIGHT_COST,
    clear,
    lowest,
    new_nodes,
    push,
    remove,
)
from m2sim.paths.route import cell_number, start_number
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import OFFSETS, as_cell

UNREACHED = -1
MAX_SOURCE_STEPS = 10**8  # keeps costs within 32 bits


class DistanceTable:
    """Built once, from the walls as they are then, with every door counted as open.

    `sources` gives the steps already counted at each source, so that tables can be chained through
    portals. In choosing the nearest source, each of those steps costs as much as a straight one.
    """

    def __init__(
        self, grid: Grid, sources: Mapping[Cell, int], corner_cutting: bool | None = None
    ) -> None:
        numbered = {cell_number(grid, cell, "source"): steps for cell, steps in sources.items()}
        for steps in numbered.values():
            if not (0 <= steps <= MAX_SOURCE_STEPS and steps == int(steps)):
                wanted = f"a whole number from 0 to {MAX_SOURCE_STEPS}"
                raise ValueError(f"a source's steps must be {wanted}, not {steps}")
        self._grid = grid
        exits = Grid(grid.blocked).exits(grid.corner_rule(corner_cutting))
        self._steps = flood(exits, grid.slow, ALL_DIRECTIONS, numbered)[1].copy()

    def steps_from(self, cell: Cell) -> int | None:
        """The steps on the cheapest route to a source; None if there is no route."""
        x, y = as_cell(cell)
        if not self._grid.contains((x, y)):
            return None
        steps: int = self._steps.item(y * self._grid.width + x)
        return None if steps == UNREACHED else steps


def flood(
    exits: Bytes, slow: Flags, directions: int, sources: Mapping[int, int]
) -> tuple[Ints, Ints]:
    """The cost and the steps of each cell's cheapest route to a source, or `UNREACHED`."""
    nodes = new_nodes(exits.size)
    nodes[:, MARK] = nodes[:, COST] = UNREACHED
    rows = np.array(sorted(sources.items(), key=lambda item: item[1]), np.int32).reshape(-1, 2)
    _flood(exits.ravel(), slow.ravel(), exits.shape[1], directions, rows, nodes)
    return nodes[: exits.size, COST], nodes[: exits.size, MARK]


@jit
def _flood(
    exits: Bytes, slow: Flags, width: int, directions: int, sources: Ints, nodes: Ints
) -> None:
    """Searches from the sources outwards, for routes towards them. MARK holds the steps."""
    clear(nodes, BUCKETS)
    reached, waiting = 0, 0
    while True:
        node, cost_here = lowest(nodes, BUCKETS, reached)
        # A source's cost may be too high for the buckets, so it is added when that cost is reached.
        if waiting < len(sources) and (
            node < 0 or sources[waiting, 1] * STRAIGHT_COST <= cost_here
        ):
            node, steps = sources[waiting, 0], sources[waiting, 1]
            cost_here = steps * STRAIGHT_COST
            waiting += 1
            if nodes[node, COST] != UNREACHED:
                if nodes[node, COST] < cost_here:
                    continue
                remove(nodes, node)
            nodes[node, MARK], nodes[node, COST] = steps, cost_here
        elif node < 0:
            return
        else:
            remove(nodes, node)
        reached, legal = cost_here, exits[node] & directions
        for direction in range(8):
            if not legal >> direction & 1:
                continue
            near = node + DY[direction] * width + DX[direction]
            cost = cost_here + STEP_COST[direction] + SLOW_COST * slow[node]
            if nodes[near, COST] != UNREACHED:
                if cost >= nodes[near, COST]:
                    continue
                remove(nodes, near)
            nodes[near, MARK], nodes[near, COST] = nodes[node, MARK] + 1, cost
            push(nodes, BUCKETS, near, cost)


def nearest(
    grid: Grid,
    start: Cell,
    targets: Callable[[Cell], bool] | Container[Cell],
    radius: int,
    corner_cutting: bool | None = None,
) -> Cell | None:
    """The target that the fewest legal steps lead to, if `radius` steps are enough.

    `targets` is a collection of cells or a test for one. The start itself may be the answer.
    """
    y, x = divmod(start_number(grid, start), grid.width)
    is_target = targets if callable(targets) else targets.__contains__
    exits = grid.exits(corner_cutting)
    queue, seen = [((x, y), 0)], {(x, y)}
    for (x, y), steps in queue:
        if is_target((x, y)):
            return x, y
        legal = exits.item(y, x) if steps < radius else 0
        for direction in (0, 2, 4, 6, 1, 3, 5, 7):  # a straight neighbour is the nearer one
            cell = x + OFFSETS[direction][0], y + OFFSETS[direction][1]
            if legal >> direction & 1 and cell not in seen:
                seen.add(cell)
                queue.append((cell, steps + 1))
    return None
