"""The ALT heuristic: an A* estimate that allows for walls.

A table holds each cell's true distance to a few far-apart cells, the pivots. (The literature calls
them landmarks; in m2sim a landmark is a named place in the world.) By the triangle inequality, two
cells are at least as far apart as their distances to any pivot differ. New obstacles only lengthen
routes, so the bound stays true. precomputed/tables.py builds the table.
"""

import numpy as np

from m2sim.paths.kernel import SLOW_COST
from m2sim.runtime.jit import Flags, Ints, Shorts, jit

MAX_PIVOTS = 32
NO_PIVOTS: Shorts = np.empty((0, 0), np.int16)
_LOW, _HIGH = range(2)


def new_goal_range() -> Shorts:
    return np.zeros((2, MAX_PIVOTS), np.int16)


@jit(inline=True)
def set_goal_range(table: Shorts, slow: Flags, goals: Ints, goal_range: Shorts) -> None:
    """Write to `goal_range` the least and greatest distance from any goal to each pivot."""
    for k in range(table.shape[1]):
        for i in range(len(goals)):
            inward = table[goals[i], k]
            outward = inward + SLOW_COST * slow[goals[i]]
            if i == 0 or outward < goal_range[_LOW, k]:
                goal_range[_LOW, k] = outward
            if i == 0 or inward > goal_range[_HIGH, k]:
                goal_range[_HIGH, k] = inward


@jit(inline=True)
def lower_bound(table: Shorts, goal_range: Shorts, cell: int, is_slow: bool) -> int:
    """The least that reaching a goal from `cell` can cost.

    A route pays for its last cell and not its first, so the cost away from a pivot differs from the
    table's cost towards it where either end is slow.
    """
    if not table.shape[1]:
        return 0
    bound = np.int16(0)
    for k in range(table.shape[1]):
        inward = np.int16(table[cell, k] - goal_range[_HIGH, k])
        outward = np.int16(goal_range[_LOW, k] - table[cell, k] - SLOW_COST * is_slow)
        bound = inward if inward > bound else bound
        bound = outward if outward > bound else bound
    return int(bound)
