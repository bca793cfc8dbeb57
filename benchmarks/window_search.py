"""The monsters' batched window search against plain-Python A*, on the same real-map queries.

Run `python -m benchmarks.window_search`. It exits with 1 if the kernel is under 20 times faster.
"""

import heapq
import itertools
import sys
import time

import numpy as np

from benchmarks.packs import unpacked
from m2sim.formats import load_map
from m2sim.paths.window import MAX_STEPS, NO_PATH, WINDOW, search_windows, window_origin
from m2sim.terrain.directions import OFFSETS

QUERIES, BATCH, ROUNDS, TARGET = 4000, 200, 7, 20
STEP_COSTS = [10, 14] * 4
MOVES = [
    [(d, *OFFSETS[d], STEP_COSTS[d]) for d in range(8) if legal >> d & 1] for legal in range(256)
]


def python_search(exits, slow, crowd, x, y, to_x, to_y):
    """The same search as one would write it for speed in Python: lists, a heap, good ties."""
    left, top = window_origin(x, y, to_x, to_y, WINDOW)
    right, bottom, goal = left + WINDOW, top + WINDOW, (to_x, to_y)
    heap, costs, came_by = [(0, 0, x, y)], {(x, y): 0}, {}
    while heap:
        _, saved, x, y = heapq.heappop(heap)
        if (x, y) == goal:
            path = []
            while (x, y) in came_by:
                direction, x, y = came_by[x, y]
                path.append(direction)
            return path[::-1]
        if -saved > costs[x, y]:
            continue
        for direction, dx, dy, step_cost in MOVES[exits[y][x]]:
            near_x, near_y = near = x + dx, y + dy
            if left <= near_x < right and top <= near_y < bottom:
                cost = step_cost + 5 * slow[near_y][near_x] - saved
                if cost < costs.get(near, 1 << 30) and (not crowd[near_y][near_x] or near == goal):
                    costs[near], came_by[near] = cost, (direction, x, y)
                    dx, dy = abs(near_x - to_x), abs(near_y - to_y)
                    rest = 10 * dx + 4 * dy if dx > dy else 10 * dy + 4 * dx
                    heapq.heappush(heap, (cost + rest, -cost, near_x, near_y))
    return None


def chases(grid, rng):
    floor = np.argwhere(~grid.solid.T)
    while True:
        cell = rng.choice(floor)
        target = cell + rng.integers(-WINDOW // 2, WINDOW // 2 + 1, 2)
        if grid.is_free(tuple(target.tolist())):
            yield [*cell.tolist(), *target.tolist()]


def main():
    with unpacked("mirserver-1.76") as folder:
        grid = load_map(folder / "Mir200" / "Map" / "D001.map")
    rng = np.random.default_rng(0)
    queries = list(itertools.islice(chases(grid, rng), QUERIES))
    arrays = grid.exits(True), grid.slow, (rng.random(grid.slow.shape) < 0.02).astype(np.int32)
    lists = [array.tolist() for array in arrays]
    batches = np.array(queries, np.int32).reshape(-1, BATCH, 4)
    steps = np.empty((len(batches), BATCH, MAX_STEPS), np.uint8)
    lengths = np.empty((len(batches), BATCH), np.int32)
    kernel_s, python_s = [], []
    for _ in range(ROUNDS):
        began = time.process_time()
        for batch in zip(batches, steps, lengths, strict=True):
            search_windows(*arrays, *batch)
        kernel_s.append(time.process_time() - began)
        began = time.process_time()
        paths = [python_search(*lists, *query) for query in queries]
        python_s.append(time.process_time() - began)
    for path, row, length in zip(paths, steps.reshape(QUERIES, -1), lengths.flat, strict=True):
        ours = None if length == NO_PATH else sum(STEP_COSTS[d] for d in row[:length])
        assert ours == (None if path is None else sum(STEP_COSTS[d] for d in path))
    kernel_us, python_us = (np.median(times) / QUERIES * 1e6 for times in (kernel_s, python_s))
    print(f"D001.map: {QUERIES} queries in batches of {BATCH}, {paths.count(None)} with no path")
    print(f"kernel {kernel_us:.2f} us a query, Python {python_us:.1f} us, at equal costs")
    print(f"{python_us / kernel_us:.1f} times faster (target {TARGET})")
    return int(python_us < TARGET * kernel_us)


if __name__ == "__main__":
    sys.exit(main())
