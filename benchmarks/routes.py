"""Long routes on real maps, through m2sim, w9-pathfinding, tcod and pyastar2d.

Run `python -m benchmarks.routes`, with the `bench` extra installed. Each contender gets the same
queries in turn, and a call is timed in CPU time up to having every cell of its route. Corners may
be cut, which is the one rule that all four support. It exits with 1 if a target is missed.
"""

import gc
import sys
import time
import tracemalloc
from statistics import geometric_mean

import numpy as np
import pyastar2d
import tcod.path
from w9_pathfinding import envs, pf

from benchmarks.packs import DATA, unpacked
from m2sim.formats import load_map
from m2sim.paths import LayeredRouter, Router
from m2sim.terrain import Grid

MIR_MAPS = ["D001", "D022", "11", "4"]
MOVING_AI_MAPS = ["den520d", "AR0011SR", "Aftershock", "16room_000"]
QUERIES, ROUNDS, MIN_STEPS = 30, 3, 200
# The share of slow cells, the rival, and how many times faster we are to be on the Mir2 maps.
TARGETS = [(0.0, "w9", 50), (0.15, "tcod", 15)]


def ours(router):
    return lambda start, goal: router.find(start, goal).cells


def w9(grid):
    """It multiplies a step by the cell's weight, so a slow diagonal costs 21, not 19."""
    weights = np.where(grid.solid, -1, 1 + grid.slow / 2).tolist()
    always = envs.DiagonalMovement.always
    terrain = envs.Grid(weights, diagonal_movement=always, diagonal_movement_cost_multiplier=1.4)
    return pf.AStar(terrain).find_path


def tcod_exact(grid):
    """One set of edges for straight steps and one for diagonals gives exactly our costs."""
    graph = tcod.path.CustomGraph(grid.solid.T.shape)
    for cost, edges in (
        (10, [[0, 1, 0], [1, 0, 1], [0, 1, 0]]),
        (14, [[1, 0, 1], [0] * 3, [1, 0, 1]]),
    ):
        costs = np.where(grid.solid, 0, cost + 5 * grid.slow).T.astype(np.int8, order="C")
        graph.add_edges(edge_map=edges, cost=costs)
    graph.set_heuristic(cardinal=10, diagonal=14)
    finder = tcod.path.Pathfinder(graph)

    def find(start, goal):
        finder.clear()
        finder.add_root(start)
        return finder.path_to(goal)

    return find


def pyastar(grid):
    """It charges a diagonal no more than a straight step, so its routes are not the cheapest."""
    weights = np.where(grid.solid, np.inf, 1 + grid.slow / 2).T.astype(np.float32, order="C")
    return lambda start, goal: pyastar2d.astar_path(weights, start, goal, allow_diagonal=True)


CONTENDERS = {
    "m2sim": lambda grid: ours(Router(grid, True)),
    "plain": lambda grid: ours(Router(grid, True, precompute=False)),
    "layered": lambda grid: ours(LayeredRouter(grid, True)),
    "w9": w9,
    "tcod": tcod_exact,
    "pyastar2d": pyastar,
}


def with_slow_cells(grid, share, rng):
    return Grid(grid.blocked, slow=rng.random(grid.slow.shape) < share)


def long_queries(grid, rng):
    router, floor, queries = Router(grid, True), np.argwhere(~grid.solid.T), []
    while len(queries) < QUERIES:
        start, goal = map(tuple, rng.choice(floor, 2).tolist())
        if (route := router.find(start, goal)) and route.steps >= MIN_STEPS:
            queries.append((start, goal))
    return queries


def price(grid, cells):
    xs, ys = np.array(cells).T
    return (6 + 4 * (abs(np.diff(xs)) + abs(np.diff(ys))) + 5 * grid.slow[ys, xs][1:]).sum()


def race(grid, queries):
    """Each contender's microseconds a route, and its cost relative to the cheapest."""
    finders = {name: build(grid) for name, build in CONTENDERS.items()}
    times, costs = {name: [] for name in finders}, {}
    for _ in range(ROUNDS):
        for name, find in finders.items():
            gc.collect()
            began = time.process_time()
            routes = [find(*query) for query in queries]
            times[name].append((time.process_time() - began) / len(queries) * 1e6)
            costs[name] = np.array([price(grid, cells) for cells in routes])
    assert (costs["m2sim"] == costs["tcod"]).all() and (costs["plain"] == costs["tcod"]).all()
    return {name: (np.median(times[name]), np.mean(costs[name] / costs["tcod"])) for name in times}


def preparation(grid, name):
    """The CPU time to build one of our routers, and the memory that it then holds."""
    began = time.process_time()
    CONTENDERS[name](grid)
    build_ms = (time.process_time() - began) * 1000
    tracemalloc.start()
    _kept = CONTENDERS[name](grid)
    megabytes = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()
    return f"{build_ms:.0f} ms, {megabytes:.1f} MB"


def row(label, values):
    print(f"{label:22}" + "".join(f"{value:>17}" for value in values), flush=True)


def main():
    with unpacked("mirserver-1.76") as folder:
        maps = {name: load_map(folder / "Mir200" / "Map" / f"{name}.map") for name in MIR_MAPS}
    maps |= {name: load_map(DATA / "movingai" / f"{name}.map") for name in MOVING_AI_MAPS}
    missed = False
    for slow_share, rival, target in TARGETS:
        print(f"\n{slow_share:.0%} slow cells: microseconds a route (cost above the cheapest)")
        row("", [*CONTENDERS, f"{rival} / m2sim"])
        ratios = []
        for name, terrain in maps.items():
            rng = np.random.default_rng(0)
            grid = with_slow_cells(terrain, slow_share, rng)
            results = race(grid, long_queries(grid, rng))
            ratios.append(results[rival][0] / results["m2sim"][0])
            cells = [f"{us:.0f} ({cost - 1:.1%})" for us, cost in results.values()]
            row(f"{name} {grid.width}x{grid.height}", [*cells, f"{ratios[-1]:.1f}"])
        print(f"{geometric_mean(ratios):.1f} times faster than {rival} on all maps")
        mean, worst = geometric_mean(ratios[: len(MIR_MAPS)]), min(ratios[: len(MIR_MAPS)])
        print(f"{mean:.1f} on the Mir2 maps (target {target}), and at worst {worst:.1f}")
        missed |= mean < target
    print("\nPrecomputation, which the times above leave out")
    routers = ["m2sim", "plain", "layered"]
    row("", [*routers, "m2sim, slow"])
    for name, grid in maps.items():
        marshy = preparation(with_slow_cells(grid, 0.15, np.random.default_rng(0)), "m2sim")
        row(name, [*(preparation(grid, router) for router in routers), marshy])
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
