"""Compiling ahead of time, so that no tick has to wait for it."""

import numpy as np

from m2sim.paths.distances import DistanceTable
from m2sim.paths.router import Router
from m2sim.paths.window import MAX_STEPS, search_windows
from m2sim.terrain import Grid


def warm_up() -> None:
    """Compile, or load from the cache, what a server needs: windows, plain A* and Dijkstra."""
    grid = Grid([[False, False]])
    crowd, queries = np.zeros((1, 2), np.int32), np.zeros((1, 4), np.int32)
    steps, lengths = np.empty((1, MAX_STEPS), np.uint8), np.empty(1, np.int32)
    search_windows(grid.exits(False), grid.slow, crowd, queries, steps, lengths)
    Router(grid, precompute=False).find((0, 0), (1, 0))
    DistanceTable(grid, {(0, 0): 0})
