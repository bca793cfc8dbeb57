import numpy as np
import pytest

from m2sim.formats.text_maps import grid_from_rows
from m2sim.paths import LayeredRouter
from m2sim.paths.precomputed.rooms import find_rooms
from m2sim.terrain import Grid
from tests.paths.oracle import Oracle, ends_for, free_cells, random_grid, shake


@pytest.mark.parametrize("corner_cutting", [False, True])
def test_a_legal_route_is_found_whenever_one_exists_and_is_nearly_the_cheapest(corner_cutting):
    excess = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        grid = random_grid(rng, largest=120, doors=0.01)
        subject = LayeredRouter(grid, corner_cutting)
        for start in free_cells(grid, rng, 1) * 3:
            oracle = Oracle(grid, corner_cutting)
            costs = oracle.costs_from(start)
            for goal in rng.integers((grid.width, grid.height), size=(6, 2)).tolist():
                route, ends = subject.find(start, tuple(goal)), ends_for(oracle, costs, goal)
                assert (route is None) == (not ends), f"seed {seed}"
                if route and route.steps:
                    assert route.cells[0] == start and route.cells[-1] in ends, f"seed {seed}"
                    assert route.cost == oracle.price(route.cells), f"seed {seed}"
                    excess.append(route.cost / min(ends.values()) - 1)
            shake(grid, rng, keep=start)
    assert len(excess) > 300 and np.mean(excess) < 0.05


def two_halls():
    """A wall down the middle, with a door at the top and another at the bottom."""
    hall = "." * 100
    grid = grid_from_rows(" ".join(hall + middle + hall for middle in "1" + "@" * 38 + "2"))
    for door in grid.doors:
        grid.set_door(door, is_open=True)
    return grid


def test_the_first_leg_is_ready_before_the_far_hall_is_searched():
    subject = LayeredRouter(two_halls())
    first = next(subject.legs((0, 0), (200, 0)))
    assert first.cells[0] == (0, 0) and first.steps >= 10
    assert subject.explored().any() and not subject.explored()[:, 60:].any()


def test_the_rough_route_goes_round_a_closed_door():
    grid = two_halls()
    grid.set_door(grid.door_at((100, 0)), is_open=False)
    route = LayeredRouter(grid).find((0, 0), (200, 0))
    assert route.cost <= 1.05 * Oracle(grid, False).costs_from((0, 0))[0, 200]


@pytest.mark.parametrize(("closing", "arrives"), [(1, True), (2, False)])
def test_later_legs_respect_doors_that_close_on_the_way(closing, arrives):
    grid = two_halls()
    legs = LayeredRouter(grid).legs((0, 0), (200, 0))
    cells = next(legs).cells
    for door in grid.doors[:closing]:
        grid.set_door(door, is_open=False)
    for leg in legs:
        assert leg.cells[0] == cells[-1]
        assert leg.cost == Oracle(grid, False).price(leg.cells)
        cells += leg.cells[1:]
    assert (cells[-1] == (200, 0)) == arrives


def test_another_maps_rooms_are_refused():
    with pytest.raises(ValueError, match="not this map's"):
        LayeredRouter(two_halls(), rooms=find_rooms(Grid(np.zeros((40, 300)))))


def test_a_link_to_a_room_that_is_not_there_is_refused():
    anchors, links = find_rooms(two_halls())
    links[0, 1] = len(anchors)
    with pytest.raises(ValueError, match="not this map's"):
        LayeredRouter(two_halls(), rooms=(anchors, links))
