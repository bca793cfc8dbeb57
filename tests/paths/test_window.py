import itertools

import numpy as np
import pytest

from m2sim.paths import Trace
from m2sim.paths.window import NO_PATH, search_windows, window_origin
from m2sim.terrain import Grid
from m2sim.terrain.directions import ahead, chebyshev
from tests.paths.oracle import Oracle, free_cells, random_grid


def search(grid, queries, crowd=None, corner_cutting=False, window=20, trace=None):
    crowd = np.zeros(grid.solid.shape, np.int32) if crowd is None else crowd
    steps = np.empty((len(queries), window**2), np.uint8)
    lengths = np.empty(len(queries), np.int32)
    exits = grid.exits(corner_cutting)
    queries = np.array(queries, np.int32)
    search_windows(exits, grid.slow, crowd, queries, steps, lengths, window=window, trace=trace)
    return [None if n == NO_PATH else steps[i, :n].tolist() for i, n in enumerate(lengths)]


@pytest.mark.parametrize("corner_cutting", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_paths_cost_what_dijkstra_finds_inside_the_window(seed, corner_cutting):
    rng = np.random.default_rng(seed)
    window = [20, 20, 4, 9, 64][seed % 5]
    grid = random_grid(rng, largest=90 if window == 64 else 45)
    crowd = (rng.random(grid.solid.shape) < 0.1).astype(np.int32)
    pairs = zip(free_cells(grid, rng, 400), free_cells(grid, rng, 400), strict=True)
    queries = [(*a, *b, rng.integers(2)) for a, b in pairs if chebyshev(a, b) <= window // 2]
    queries = queries[:12]
    paths = search(grid, queries, crowd, corner_cutting, window)
    assert search(grid, queries, crowd, corner_cutting, window, Trace()) == paths
    for (x, y, to_x, to_y, ignore_crowd), path in zip(queries, paths, strict=True):
        left, top = window_origin(x, y, to_x, to_y, window)
        barred = np.ones_like(grid.solid)
        barred[max(top, 0) : top + window, max(left, 0) : left + window] = False
        barred |= (crowd > 0) & (not ignore_crowd)
        barred[to_y, to_x] = False
        oracle = Oracle(grid, corner_cutting, avoid=np.argwhere(barred.T).tolist())
        best = oracle.costs_from((x, y))[to_y, to_x]
        if path is None:
            assert best == np.inf
        else:
            cells = list(itertools.accumulate(path, ahead, initial=(x, y)))
            assert (cells[-1], oracle.price(cells)) == ((to_x, to_y), best)


def test_the_window_is_centred_between_the_two_cells():
    assert window_origin(30, 30, 31, 39, 20) == window_origin(31, 39, 30, 30, 20) == (21, 25)


def test_on_open_ground_a_monster_heads_for_its_target_without_zigzags():
    assert search(Grid(np.zeros((30, 30))), [(5, 5, 12, 8)]) == [[3, 3, 3, 2, 2, 2, 2]]


def test_queries_off_the_map_or_out_of_reach_have_no_path():
    queries = [(-1, 0, 2, 2), (2, 2, 2, -1), (29, 29, 30, 29), (0, 0, 11, 0), (0, 0, 10, 0)]
    assert search(Grid(np.zeros((30, 30))), queries) == [None, None, None, None, [2] * 10]


@pytest.mark.parametrize("window", [3, 65, 20.5])
def test_a_window_outside_the_range_is_refused(window):
    with pytest.raises(ValueError, match="from 4 to 64"):
        search_windows(*[None] * 6, window=window)


def test_a_crowd_of_another_size_is_refused():
    with pytest.raises(ValueError, match="one shape"):
        search(Grid(np.zeros((30, 30))), [(0, 0, 1, 1)], np.zeros((5, 5), np.int32))
