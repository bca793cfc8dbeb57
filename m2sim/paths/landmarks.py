"""Estimates that know about walls, from each cell's true distance to a few far-flung cells.

By the triangle inequality, two cells are at least as far apart as their distances to any landmark
differ. New obstacles only lengthen routes, so the bound survives them.
"""

import numpy as np

from m2sim.paths.distances import flood
from m2sim.paths.kernel import SLOW_COST
from m2sim.runtime.jit import Bytes, Flags, Ints, Shorts, jit

MOST_LANDMARKS = 32
NO_LANDMARKS: Shorts = np.empty((0, 0), np.int16)
_FARTHEST = np.iinfo(np.int16).max - SLOW_COST  # capping a distance leaves the bound a true one
_LOW, _HIGH = range(2)


def landmark_table(exits: Bytes, slow: Flags, directions: int, regions: Ints, count: int) -> Shorts:
    """A row of costs for each cell. Every connected region has `count` landmarks of its own."""
    table = np.empty((exits.size, count), np.int16)
    cells = np.flatnonzero(regions >= 0)
    region_of = regions[cells]

    def costs_to_farthest(distances: Ints) -> Ints:
        best = np.zeros(regions.max() + 1, np.int64)
        np.maximum.at(best, region_of, distances.astype(np.int64) << 32 | cells)
        return flood(exits, slow, directions, dict.fromkeys((best & 0xFFFFFFFF).tolist(), 0))[0]

    # Each landmark is the cell farthest from all the earlier ones.
    nearest = np.zeros(len(cells), np.int32)
    for column in range(count):
        costs = costs_to_farthest(nearest)
        table[:, column] = np.minimum(costs, _FARTHEST)
        nearest = np.minimum(nearest, costs[cells]) if column else costs[cells]
    return table


def new_span() -> Shorts:
    return np.zeros((2, MOST_LANDMARKS), np.int16)


@jit(inline=True)
def aim(table: Shorts, slow: Flags, goals: Ints, span: Shorts) -> None:
    """Note in `span` how near to each landmark the goals lie, and how far."""
    for k in range(table.shape[1]):
        for i in range(len(goals)):
            inward = table[goals[i], k]
            outward = inward + SLOW_COST * slow[goals[i]]
            if i == 0 or outward < span[_LOW, k]:
                span[_LOW, k] = outward
            if i == 0 or inward > span[_HIGH, k]:
                span[_HIGH, k] = inward


@jit(inline=True)
def lower_bound(table: Shorts, span: Shorts, cell: int, is_slow: bool) -> int:
    """The least that reaching a goal can cost. Walking outwards pays for other slow cells."""
    if not table.shape[1]:
        return 0
    bound = np.int16(0)
    for k in range(table.shape[1]):
        inward = np.int16(table[cell, k] - span[_HIGH, k])
        outward = np.int16(span[_LOW, k] - table[cell, k] - SLOW_COST * is_slow)
        bound = inward if inward > bound else bound
        bound = outward if outward > bound else bound
    return int(bound)
