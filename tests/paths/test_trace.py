import math

import numpy as np
import pytest

from m2sim.formats import load_map
from m2sim.paths import LayeredRouter, Router, Trace, astar
from m2sim.paths.metric import Estimate
from m2sim.paths.searches import Search, router_for
from m2sim.paths.trace import BEGUN, EXPANDED, PARENT
from m2sim.terrain import Grid
from tests.paths.oracle import Oracle, free_cells, random_grid

ESTIMATES = {
    "octile": lambda dx, dy: 10 * max(dx, dy) + 4 * min(dx, dy),
    "manhattan": lambda dx, dy: 10 * (dx + dy),
    "euclidean": lambda dx, dy: math.isqrt(14 * 14 * (dx * dx + dy * dy) // 2),
    "none": lambda dx, dy: 0,
}


def facts(route):
    return route and (route.cost, route.expanded, route.cells)


@pytest.mark.parametrize("seed", range(20))
def test_a_traced_search_gives_the_route_and_count_of_the_untraced_one(seed, monkeypatch):
    monkeypatch.setattr(astar, "SLICE_CELLS", 37)  # so that it pauses and goes on
    rng, trace = np.random.default_rng(seed), Trace()
    grid, cutting = random_grid(rng, slow=seed % 2 * 0.15), bool(seed & 2)
    routers = [router_for(search, grid, cutting) for search in Search]
    routers += [Router(grid, cutting, estimate=e, directions=d) for e in Estimate for d in (4, 8)]
    for start in free_cells(grid, rng, 4):
        goal = tuple(rng.integers((grid.width, grid.height)).tolist())
        avoid = free_cells(grid, rng, 3)
        for router in routers:
            route = router.find(start, goal, avoid=avoid)
            assert facts(router.find(start, goal, avoid=avoid, trace=trace)) == facts(route)
            assert not route or len(trace.expansions()) == route.expanded


@pytest.mark.parametrize("estimate", ESTIMATES)
@pytest.mark.parametrize("seed", range(12))
def test_each_step_of_a_trace_is_one_that_the_articles_loop_takes(seed, estimate):
    rng, trace, directions = np.random.default_rng(seed), Trace(), [8, 8, 4][seed % 3]
    grid, cutting = random_grid(rng), bool(seed % 2)
    oracle, (start, goal) = Oracle(grid, cutting, directions=directions), free_cells(grid, rng, 2)
    router = Router(grid, cutting, estimate=estimate, directions=directions)
    route = router.find(start, goal, trace=trace)

    def rest(number):
        y, x = divmod(number, grid.width)
        return ESTIMATES[estimate](abs(x - goal[0]), abs(y - goal[1]))

    opened, closed, expanding = {start[1] * grid.width + start[0]: 0}, set(), None
    for cell, g, h, parent in trace.events.tolist():
        assert (g, h) == (opened[cell], rest(cell))
        if parent != EXPANDED:
            assert parent == (BEGUN if expanding is None else expanding)
            continue
        assert g + h == min(cost + rest(other) for other, cost in opened.items())
        del opened[cell]
        closed.add(expanding := cell)
        edges = slice(*oracle.graph.indptr[cell : cell + 2])
        for near, step in zip(oracle.graph.indices[edges], oracle.graph.data[edges], strict=True):
            if near not in closed:
                opened[int(near)] = min(opened.get(near, math.inf), g + step)
    best = oracle.costs_from(start)[goal[1], goal[0]]
    if route is None:
        assert best == math.inf and not opened
    else:
        assert oracle.price(route.cells) == route.cost == trace.expansions()[-1].g
        assert route.cost == best or (estimate, directions) == ("manhattan", 8)


def test_the_estimates_on_the_marsh():
    grid = load_map("maps/Map/marsh.map")
    routes = [Router(grid, estimate=name).find((3, 44), (116, 45)) for name in ESTIMATES]
    assert [route.cost for route in routes] == [1326, 1421, 1326, 1326]
    counts = [routes[index].expanded for index in (0, 2, 3)]
    assert counts == pytest.approx([1500, 3000, 9000], rel=0.1)


def test_the_open_list_keeps_its_order_when_f_falls_all_along_a_diagonal():
    blocked, trace = np.zeros((300, 300), bool), Trace()
    blocked[298, 298:] = blocked[298:, 298] = True
    assert not Router(Grid(blocked), estimate="manhattan").find((0, 0), (299, 299), trace=trace)
    expansions = trace.expansions()
    assert len({step.cell for step in expansions}) == len(expansions) == 300 * 300 - 4
    assert all(step.h == 10 * (598 - sum(step.cell)) for step in expansions)


def test_a_layered_trace_has_the_rooms_and_then_each_leg():
    router, trace = LayeredRouter(Grid(np.zeros((10, 100), bool))), Trace()
    legs = list(router.legs((0, 5), (99, 5), trace=trace))
    assert np.count_nonzero(trace.events[:, PARENT] == BEGUN) == 1 + len(legs) > 2
    rooms = [y * 100 + x for (x, y), _, _ in trace.expansions()[:10]]
    assert rooms == router.rough_route and [room % 100 // 10 for room in rooms] == [*range(10)]


def test_a_trace_stops_at_its_bound_and_the_search_goes_on():
    router, trace = Router(Grid(np.zeros((99, 99), bool)), estimate="none"), Trace(max_events=50)
    assert router.find((0, 0), (98, 98), trace=trace).cost == 98 * 14
    assert (len(trace), trace.is_cut) == (50, True)
    router.find((0, 0), (1, 0), trace=trace)
    assert not trace.is_cut


def test_an_unknown_estimate_is_refused():
    with pytest.raises(ValueError, match="one of octile"):
        Router(Grid([[False]]), estimate="crow")
