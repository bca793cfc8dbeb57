import numpy as np
import pytest

from m2sim.formats import load_map
from m2sim.paths import LayeredRouter, Router
from tests.paths.oracle import Oracle, free_cells

pytestmark = pytest.mark.slow

SCENARIOS = {"16room_000": 1860, "AR0011SR": 1280, "Aftershock": 1810, "den520d": 888}


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_moving_ai_scenario_is_within_half_a_percent_of_the_published_length(shared, name):
    path = shared / "data" / "movingai" / f"{name}.map"
    grid = load_map(path)
    exact, layered = Router(grid), LayeredRouter(grid)
    rows = np.loadtxt(f"{path}.scen", skiprows=1, usecols=range(4, 9))
    assert len(rows) == SCENARIOS[name]
    excess = []
    for i, (x, y, to_x, to_y) in enumerate(rows[:, :4].astype(int).tolist()):
        route = exact.find((x, y), (to_x, to_y))
        ys, xs = np.divmod(route.trail, grid.width)
        length = np.hypot(np.diff(xs), np.diff(ys)).sum()
        assert length == pytest.approx(rows[i, 4], rel=0.005), f"scenario {i}"
        if i % 5 == 0 and route.cost:
            excess.append(layered.find((x, y), (to_x, to_y)).cost / route.cost - 1)
    assert min(excess) >= 0 and np.mean(excess) < 0.05


@pytest.mark.parametrize("corner_cutting", [False, True])
@pytest.mark.parametrize("name", ["D001", "11"])
def test_costs_equal_dijkstras_on_real_maps(pack, name, corner_cutting):
    grid = load_map(pack("mirserver-1.76") / "Mir200" / "Map" / f"{name}.map")
    rng, oracle = np.random.default_rng(0), Oracle(grid, corner_cutting)
    exact, layered = Router(grid, corner_cutting), LayeredRouter(grid, corner_cutting)
    excess = []
    for start in free_cells(grid, rng, 3):
        costs = oracle.costs_from(start)
        for x, y in free_cells(grid, rng, 30):
            route, rough = exact.find(start, (x, y)), layered.find(start, (x, y))
            if costs[y, x] == np.inf:
                assert route is rough is None
            else:
                assert route.cost == oracle.price(route.cells) == costs[y, x]
                excess.append(oracle.price(rough.cells) / route.cost - 1)
    assert np.mean(excess) < 0.05
