import itertools

import numpy as np
import pytest

from m2sim.errors import UserError
from m2sim.formats.text_maps import grid_from_rows
from m2sim.paths import Router, astar
from m2sim.paths.precomputed import tables
from m2sim.terrain import Grid
from tests.paths.oracle import Oracle, ends_for, free_cells, random_grid, shake

both_ways = pytest.mark.parametrize("precompute", [True, False])


@pytest.mark.parametrize("slow", [0, 0.15])
@pytest.mark.parametrize("directions", [8, 4])
@pytest.mark.parametrize("corner_cutting", [False, True])
@both_ways
def test_costs_equal_dijkstras_while_doors_and_walls_change(
    precompute, corner_cutting, directions, slow
):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        grid = random_grid(rng, slow=slow, doors=0.03 * (seed % 2))
        subject = Router(grid, corner_cutting, directions=directions, precompute=precompute)
        for turn in range(5):
            start, *crowd = free_cells(grid, rng, 1 + (grid.solid.size // 10 if turn % 3 else 0))
            options = {"avoid": set(crowd) - {start}, "through_doors": turn % 2 == 1}
            oracle = Oracle(grid, corner_cutting, directions=directions, **options)
            costs = oracle.costs_from(start)
            for goal in rng.integers((grid.width, grid.height), size=(6, 2)).tolist():
                route = subject.find(start, tuple(goal), **options)
                ends = ends_for(oracle, costs, goal)
                assert (route is None) == (not ends), f"seed {seed}"
                if route:
                    assert route.cells[0] == start and route.cells[-1] in ends, f"seed {seed}"
                    assert route.cost == oracle.price(route.cells) == min(ends.values())
            shake(grid, rng, keep=start)


@pytest.mark.parametrize("corner_cutting", [False, True])
def test_jumping_is_exact_between_every_two_cells_of_small_maps(corner_cutting):
    for seed in range(30):
        blocked = np.random.default_rng(seed).random((7, 7)) < 0.1 + seed / 100
        subject, oracle = (
            Router(Grid(blocked), corner_cutting),
            Oracle(Grid(blocked), corner_cutting),
        )
        cells = [(x, y) for y, x in np.argwhere(~blocked).tolist()]
        for start in cells:
            costs = oracle.costs_from(start)
            routes = [subject.find(start, goal) for goal in cells]
            assert [r.cost if r else np.inf for r in routes] == costs[~blocked].tolist()


@pytest.mark.parametrize("slow", [False, True])
def test_a_corridor_longer_than_the_tables_can_count_is_still_exact(slow):
    grid = Grid(np.zeros((2, 40_000)), slow=np.full((2, 40_000), slow))
    assert Router(grid).find((0, 0), (39_999, 1)).cost == 399_994 + 5 * 39_999 * slow


@both_ways
def test_a_click_on_a_monster_ends_beside_it_on_the_near_side(precompute):
    route = Router(grid_from_rows("......"), precompute=precompute).find(
        (0, 0), (4, 0), avoid=[(4, 0), (0, 0), (-3, 9)]
    )
    assert (route.cells, route.cost, route.steps) == ([(0, 0), (1, 0), (2, 0), (3, 0)], 30, 3)


@both_ways
def test_a_click_deep_in_a_wall_is_moved_five_cells_at_most(precompute):
    subject = Router(grid_from_rows("..@@@@@@"), precompute=precompute)
    assert subject.find((0, 0), (6, 0)).cells[-1] == (1, 0)
    assert subject.find((0, 0), (7, 0)) is None


@both_ways
def test_a_closed_door_stops_a_route_unless_it_is_to_be_opened(precompute):
    grid = grid_from_rows("..1..")
    subject = Router(grid, precompute=precompute)
    assert subject.find((0, 0), (4, 0)) is None
    assert subject.find((0, 0), (4, 0), through_doors=True).cost == 40
    grid.set_door(grid.doors[0], is_open=True)
    assert subject.find((0, 0), (4, 0)).cost == 40


def test_a_goal_on_the_far_side_of_a_wall_is_refused_without_a_search():
    blocked = np.zeros((100, 100))
    blocked[:, 50] = True
    subject = Router(Grid(blocked))
    assert subject.find((0, 0), (99, 99)) is None
    assert not subject.explored().any()


@both_ways
def test_a_goal_hemmed_in_by_a_crowd_is_refused_without_flooding_the_map(precompute):
    crowd = set(itertools.product(range(48, 53), repeat=2)) - {(50, 50), (50, 51)}
    subject = Router(Grid(np.zeros((100, 100))), precompute=precompute)
    assert subject.find((0, 0), (50, 50), avoid=crowd) is None
    assert subject.explored().sum() == 2


def test_tables_are_rebuilt_once_for_a_falling_gate_and_never_for_a_door(monkeypatch):
    grid = grid_from_rows("..1.. ..@.. ..@..")
    subject, builds, build = Router(grid), [], tables.pivot_table
    monkeypatch.setattr(tables, "pivot_table", lambda *given: builds.append(1) or build(*given))
    for is_open in (True, False, True):
        grid.set_door(grid.doors[0], is_open=is_open)
        assert bool(subject.find((0, 2), (4, 2))) == is_open
    assert not builds
    for blocked in (False, True, False):
        grid.set_blocked([(2, 2)], blocked=blocked)
        assert subject.find((0, 2), (4, 2)).cost == (68 if blocked else 40)
    assert len(builds) == 1


@both_ways
def test_a_router_outlasts_its_stamps(precompute, monkeypatch):
    monkeypatch.setattr(astar, "_LAST_STAMP", 24)
    subject = Router(grid_from_rows("....."), precompute=precompute)
    for x in [4, 1, 3, 2] * 3:
        assert subject.find((x, 0), (0, 0)).cost == 10 * x


@pytest.mark.parametrize(
    ("start", "goal", "message"),
    [
        ((-1, 0), (0, 0), "the start -1,0 is outside the 3x1 map"),
        ((0, 0), (0, 1), "the goal 0,1 is outside the 3x1 map"),
        ((1, 0), (0, 0), "the start 1,0 is blocked by a wall"),
        ((2, 0), (0, 0), "the start 2,0 is blocked by a closed door"),
    ],
)
def test_a_bad_end_is_named(start, goal, message):
    with pytest.raises(ValueError, match=message) as caught:
        Router(grid_from_rows(".@1")).find(start, goal)
    assert isinstance(caught.value, UserError)


def test_a_map_with_no_floor_can_have_a_router():
    with pytest.raises(ValueError, match="blocked by a wall"):
        Router(grid_from_rows("@@")).find((0, 0), (1, 0))


@pytest.mark.parametrize("corner_cutting", [False, True])
@pytest.mark.parametrize("wall_share", [0.02, 0.1, 0.25, 0.4])
def test_the_subgoal_graph_is_exact_between_all_pairs_of_cells(wall_share, corner_cutting):
    rng = np.random.default_rng(7)
    for _ in range(2):
        grid = Grid(rng.random(rng.integers(7, 14, 2)) < wall_share)
        router, oracle = Router(grid, corner_cutting), Oracle(grid, corner_cutting)
        floor = [(x, y) for y, x in np.argwhere(~grid.solid).tolist()]
        router._astar = None  # so that no failure can hide behind the fallback
        for start in floor:
            costs = oracle.costs_from(start)
            routes = [router.find(start, goal) for goal in floor]
            assert [it.cost if it else np.inf for it in routes] == [costs[y, x] for x, y in floor]
            assert all(oracle.price(it.cells) == it.cost for it in routes[::23] if it)
