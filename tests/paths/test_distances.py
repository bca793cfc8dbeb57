import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from m2sim.formats.text_maps import grid_from_rows
from m2sim.paths import CellError, DistanceTable, nearest
from tests.paths.oracle import Oracle, free_cells, random_grid


@pytest.mark.parametrize("corner_cutting", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_steps_are_those_of_a_cheapest_route_to_the_nearest_source(seed, corner_cutting):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng)
    sources = dict(zip(free_cells(grid, rng, 4), rng.integers(25, size=4).tolist(), strict=True))
    table = DistanceTable(grid, sources, corner_cutting)
    backwards = Oracle(grid, corner_cutting, through_doors=True).graph.T.astype(float)
    numbers = [y * grid.width + x for x, y in sources]
    counted = np.array(list(sources.values()))[:, None]

    def steps_on_cheapest(bias):
        """Equally cheap routes may differ in steps: a tiny price on each finds the extremes."""
        graph = backwards.copy()
        graph.data += bias
        costs = (dijkstra(graph, indices=numbers) + counted * (10 + bias)).min(axis=0)
        costs[costs == np.inf] = np.nan
        return ((costs - costs.round()) / bias).round().reshape(grid.solid.shape)

    fewest, most = steps_on_cheapest(1e-4), steps_on_cheapest(-1e-4)
    for y, x in np.ndindex(grid.solid.shape):
        steps = table.steps_from((x, y))
        assert np.isnan(fewest[y, x]) if steps is None else fewest[y, x] <= steps <= most[y, x]


def test_a_table_goes_through_closed_doors_and_adds_the_steps_already_counted():
    table = DistanceTable(grid_from_rows("..1..@."), {(0, 0): 700})
    assert [table.steps_from((x, 0)) for x in (-1, 0, 4, 5, 6)] == [None, 700, 704, None, None]


def test_a_source_off_the_map_is_named():
    with pytest.raises(CellError, match="the source 3,0 is outside"):
        DistanceTable(grid_from_rows("..."), {(3, 0): 0})


@pytest.mark.parametrize("corner_cutting", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_the_nearest_target_is_the_fewest_steps_away(seed, corner_cutting):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng)
    (x, y), *targets = free_cells(grid, rng, 8)
    graph = Oracle(grid, corner_cutting).graph
    steps = dijkstra(graph, indices=y * grid.width + x, unweighted=True, limit=6)
    steps = steps.reshape(grid.solid.shape).T
    found = nearest(grid, (x, y), targets, 6, corner_cutting)
    assert (steps[found] if found else np.inf) == min(steps[target] for target in targets)


def test_a_target_behind_a_wall_is_as_far_as_the_way_round():
    grid = grid_from_rows(".@S ...")
    assert nearest(grid, (0, 0), grid.is_slow, 3) is None
    assert nearest(grid, (0, 0), grid.is_slow, 4) == (2, 0)
