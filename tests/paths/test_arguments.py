"""Kernels check no bounds, so every public way in must read its arguments rightly or refuse."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from m2sim.paths import CellError, DistanceTable, LayeredRouter, Router, nearest
from m2sim.paths.precomputed.rooms import find_rooms
from m2sim.paths.router import BreadthFirstRouter
from m2sim.paths.window import MAX_STEPS, search_windows
from m2sim.terrain import Grid

GRID = Grid(np.zeros((200, 300), bool))
ROUTER = Router(GRID, precompute=False)


def wall_raised_at(cell):
    grid = Grid(GRID.blocked)
    exits = grid.exits(False)
    grid.set_blocked([cell], blocked=True)
    return exits.tobytes()


WAYS_IN = {
    "source": lambda cell: DistanceTable(GRID, {cell: 0}).steps_from((299, 0)),
    "steps_from": lambda cell: DistanceTable(GRID, {(0, 0): 0}).steps_from(cell),
    "start": lambda cell: ROUTER.find(cell, (0, 0)).cells,
    "goal": lambda cell: ROUTER.find((0, 0), cell).cells,
    "avoid": lambda cell: ROUTER.find((255, 180), (255, 199), avoid=[cell]).cells,
    "layered": lambda cell: LayeredRouter(GRID).find(cell, (0, 0)).cells,
    "nearest": lambda cell: nearest(GRID, cell, {(257, 190)}, 3),
    "nearest_free": lambda cell: GRID.nearest_free(cell, lambda near: near[0] > 256),
    "set_blocked": wall_raised_at,
}


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64, np.float32])
@pytest.mark.parametrize("way", WAYS_IN)
def test_a_cell_of_numpy_numbers_means_the_same_as_plain_ints(way, dtype):
    assert WAYS_IN[way](tuple(np.array((255, 190), dtype))) == WAYS_IN[way]((255, 190))


@pytest.mark.parametrize("point", [(1.5, 2), (1, float("nan")), ("1", "2"), (1, 2, 3), None])
@pytest.mark.parametrize("way", WAYS_IN)
def test_a_point_that_is_no_cell_is_refused(way, point):
    with pytest.raises(CellError, match="must be two whole numbers"):
        WAYS_IN[way](point)


@pytest.mark.parametrize("steps", [1.5, -1, float("nan"), 10**9])
def test_a_source_starts_from_a_whole_number_of_steps(steps):
    with pytest.raises(ValueError, match="whole number from 0"):
        DistanceTable(GRID, {(0, 0): steps})


def test_a_router_cannot_be_moved_to_a_larger_map():
    with pytest.raises(AttributeError):
        Router(Grid([[False]]), precompute=False).grid = GRID


def test_a_door_number_does_not_wrap_round():
    with pytest.raises(ValueError, match="0 to 255"):
        Grid([[False]], door_numbers=np.array([[256]]))


@pytest.mark.parametrize(
    ("name", "array", "complaint"),
    [
        ("exits", np.full((200, 300), 255, np.uint8), "lead off the map"),
        ("slow", np.full((200, 300), 99), "slow must hold booleans"),
        ("crowd", np.zeros((20, 30), np.int32), "one shape"),
        ("queries", np.zeros((1, 4)), "queries must hold signed integers"),
        ("queries", [[0, 0, 1, 1]], "numpy array"),
        ("lengths", np.zeros(1, np.uint8), "lengths must hold signed"),
        ("lengths", np.zeros(1, np.int8), "a length can be 400"),
    ],
)
def test_arrays_that_a_window_search_cannot_trust_are_refused(name, array, complaint):
    arrays = {
        "exits": GRID.exits(False),
        "slow": GRID.slow,
        "crowd": np.zeros((200, 300), np.int32),
        "queries": np.zeros((1, 4), np.int32),
        "steps": np.zeros((1, MAX_STEPS), np.uint8),
        "lengths": np.zeros(1, np.int32),
    }
    with pytest.raises(ValueError, match=complaint):
        search_windows(**arrays | {name: array})


@pytest.mark.parametrize(
    "cuts_the_corner",
    [
        *(
            lambda grid, kind=kind, **rule: kind(grid, **rule).find((0, 0), (1, 1))
            for kind in (Router, LayeredRouter, BreadthFirstRouter)
        ),
        lambda grid, **rule: DistanceTable(grid, {(0, 0): 0}, **rule).steps_from((1, 1)),
        lambda grid, **rule: nearest(grid, (0, 0), {(1, 1)}, 3, **rule),
        lambda grid, **rule: len(find_rooms(grid, **rule)[0]) == 1,
        lambda grid, **rule: grid.exits(**rule)[0, 0],
        lambda grid, **rule: grid.with_doors_closed(True).can_step((0, 0), 3, **rule),
    ],
)
def test_left_out_the_corner_rule_is_the_servers_for_that_map(cuts_the_corner):
    drawn, real = (Grid([[0, 1], [1, 0]], variant=variant) for variant in ("text", "classic"))
    assert cuts_the_corner(real) and not cuts_the_corner(drawn)
    assert cuts_the_corner(drawn, corner_cutting=True)
    assert not cuts_the_corner(real, corner_cutting=False)


@pytest.mark.parametrize("kind", [Router, LayeredRouter])
def test_threads_that_share_a_router_each_get_their_own_route(kind):
    router, goals = kind(Grid(np.zeros((40, 40), bool))), [(39, y % 40) for y in range(1000)]
    interval_s = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            routes = list(pool.map(lambda goal: router.find((0, 0), goal), goals))
    finally:
        sys.setswitchinterval(interval_s)
    assert [route.cells for route in routes] == [router.find((0, 0), it).cells for it in goals]
