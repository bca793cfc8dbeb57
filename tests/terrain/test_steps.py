from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from m2sim.formats.text_maps import grid_from_rows
from m2sim.terrain import Grid
from m2sim.terrain.directions import OFFSETS, direction_towards, stride

UP, RIGHT, DOWN_RIGHT, DOWN = 0, 2, 3, 4


def may_step(free, cell, offset, corner_cutting):
    (x, y), (dx, dy) = cell, offset
    if (x + dx, y + dy) not in free:
        return False
    return corner_cutting or not (dx and dy) or {(x + dx, y), (x, y + dy)} <= free


def assert_exits_follow_the_rule(grid, free):
    for cut, x, y in product((False, True), range(grid.width), range(grid.height)):
        bits = [may_step(free, (x, y), offset, cut) << d for d, offset in enumerate(OFFSETS)]
        assert grid.exits(cut)[y, x] == sum(bits), (cut, x, y)


@pytest.mark.parametrize("corner_cutting", [False, True])
def test_every_3x3_pattern_of_walls_and_closed_doors_follows_the_rule(corner_cutting):
    for pattern in product(".#1", repeat=8):
        cells = {(1 + dx, 1 + dy): kind for (dx, dy), kind in zip(OFFSETS, pattern, strict=True)}
        rows = np.array([[cells.get((x, y), ".") for x in range(3)] for y in range(3)])
        grid = Grid(rows == "#", door_numbers=rows == "1")
        free = {cell for cell, kind in cells.items() if kind == "."}
        allowed = [grid.can_step((1, 1), d, corner_cutting=corner_cutting) for d in range(8)]
        assert allowed == [may_step(free, (1, 1), step, corner_cutting) for step in OFFSETS], rows


@given(
    arrays(np.uint8, (5, 6), elements=st.integers(0, 5), fill=st.nothing()),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4), st.booleans(), st.booleans())),
)
def test_exits_stay_current_while_doors_and_walls_change(kinds, changes):
    numbers = np.where(kinds < 3, kinds, 0)
    grid = Grid(kinds == 3, door_numbers=numbers)
    tables = grid.exits(False), grid.exits(True)
    walls = {(x, y) for y, x in np.argwhere(kinds == 3)}
    closed = {1, 2}
    for x, y, is_wall, switch_on in changes[:8]:
        if is_wall:
            grid.set_blocked([(x, y)], blocked=switch_on)
            (walls.add if switch_on else walls.discard)((x, y))
        elif door := grid.door_at((x, y)):
            grid.set_door(door, is_open=switch_on)
            (closed.discard if switch_on else closed.add)(door.number)
    passable = {(x, y) for x in range(6) for y in range(5) if numbers[y, x] not in closed}
    assert_exits_follow_the_rule(grid, passable - walls)
    assert grid.exits(False) is tables[0] and grid.exits(True) is tables[1]


def test_a_run_cannot_jump_a_wall_or_leave_the_map():
    grid = grid_from_rows(".#.\n...\n...")
    assert not grid.can_step((0, 0), RIGHT, 2)
    assert not grid.can_step((0, 1), UP, 2)
    assert not grid.can_step((-1, 1), RIGHT)
    assert grid.can_step((0, 0), DOWN, 2)


def test_a_run_minds_the_corner_of_its_second_step():
    grid = grid_from_rows("...\n..#\n...")
    assert not grid.can_step((0, 0), DOWN_RIGHT, 2)
    assert grid.can_step((0, 0), DOWN_RIGHT, 2, corner_cutting=True)


@pytest.mark.parametrize(("run", "reach"), [(False, 1), (True, 2)])
def test_only_straight_and_diagonal_moves_within_reach_have_a_stride(run, reach):
    for dx, dy in product(range(-3, 4), repeat=2):
        length = max(abs(dx), abs(dy))
        in_line = not (dx and dy) or abs(dx) == abs(dy)
        expected = None
        if in_line and 0 < length <= reach:
            expected = OFFSETS.index((dx // length, dy // length)), length
        assert stride((5, 5), (5 + dx, 5 + dy), run=run) == expected


def test_direction_follows_the_signs_of_the_offset():
    assert direction_towards((0, 0), (9, 1)) == DOWN_RIGHT
    assert direction_towards((3, 3), (3, 0)) == UP
    assert direction_towards((3, 3), (3, 3)) == DOWN
