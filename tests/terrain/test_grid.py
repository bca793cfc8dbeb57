import pytest

from m2sim.formats.text_maps import grid_from_rows
from m2sim.terrain import Grid


@pytest.mark.parametrize(
    ("row", "doors"),
    [
        ("1" + "." * 9 + "1", [((0, 0), (10, 0))]),
        ("1" + "." * 10 + "1", [((0, 0),), ((11, 0),)]),
        ("12", [((0, 0),), ((1, 0),)]),
        ("1.......1.......1", [((0, 0), (8, 0), (16, 0))]),
    ],
)
def test_cells_of_one_number_within_ten_cells_are_one_door(row, doors):
    assert [door.cells for door in grid_from_rows(row).doors] == doors


def test_a_door_is_the_same_from_whichever_cell_it_is_first_seen():
    grid = grid_from_rows("1.......1.......1")
    assert grid.door_at((16, 0)) is grid.door_at((0, 0)) is grid.doors[0]
    assert grid.door_at((1, 0)) is grid.door_at((-1, 0)) is None


def test_opening_a_door_frees_all_its_cells_and_no_other_door():
    grid = grid_from_rows("11.2")
    grid.set_door(grid.door_at((0, 0)), is_open=True)
    assert [grid.is_free((x, 0)) for x in range(4)] == [True, True, True, False]
    assert grid.cell(1, 0).door_open and not grid.cell(3, 0).door_open


def test_a_door_on_a_wall_stays_blocked_but_still_switches_the_cells_beside_it():
    grid = Grid([[True, False, False]], door_numbers=[[1, 0, 0]])
    (door,) = grid.closed_doors_beside((1, 0))
    assert grid.closed_doors_beside((2, 0)) == []
    grid.set_door(door, is_open=True)
    assert grid.closed_doors_beside((1, 0)) == []
    assert not grid.is_free((0, 0))


def test_the_fingerprint_follows_walls_but_not_open_doors():
    grid = grid_from_rows(".1.")
    before = grid.fingerprint()
    grid.set_door(grid.doors[0], is_open=True)
    assert (grid.fingerprint(), grid.revision) == (before, 1)
    grid.set_blocked([(0, 0), (-1, 0)], blocked=True)
    assert grid.fingerprint() != before
    assert grid.blocked.tolist() == [[True, False, False]]


def test_the_nearest_free_cell_is_looked_for_within_five_rings():
    grid = grid_from_rows("######..")
    assert grid.nearest_free((1, 0)) == (6, 0)
    assert grid.nearest_free((0, 0)) is None
    assert grid.nearest_free((6, 0), lambda cell: cell != (6, 0)) == (7, 0)


def test_terrain_cannot_be_changed_behind_the_grids_back():
    with pytest.raises(ValueError, match="read-only"):
        grid_from_rows("..").blocked[0, 0] = True


def test_layers_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="slow has shape"):
        Grid([[False, False]], slow=[[True]])
