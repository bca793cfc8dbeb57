import pytest
from scipy import ndimage

from m2sim.bundled import DEFAULT_WORLD
from m2sim.formats.world import load_world
from m2sim.terrain.directions import chebyshev

GATE = [(0, 0), (0, -1), (0, -2), (1, -1), (1, -2), (-1, 0), (-2, 0), (-1, -1), (-1, 1)]
GATE_POSTS = [(0, -2), (1, -1), (1, -2)]
COURTYARD = (110, 115)


@pytest.fixture(scope="module")
def world():
    return load_world(DEFAULT_WORLD).definition


def test_check_finds_nothing(cli):
    assert cli("check", DEFAULT_WORLD, "--json")[:2] == (0, '{\n  "findings": []\n}\n')


def test_a_newcomer_can_run_in_any_direction_far_from_danger(world):
    town = world.load_grid("town")
    hostile = [spawn for spawn in world.spawns if spawn.kind.hostile and spawn.place.map == "town"]
    assert hostile
    for map_id, cell in world.start_points:
        assert map_id == "town"
        assert all(town.can_step(cell, direction, 6) for direction in range(8))
        assert all(chebyshev(cell, spawn.place.cell) - spawn.radius > 30 for spawn in hostile)


def test_every_map_is_one_region_and_every_portal_has_a_way_back(world):
    assert list(world.maps) == ["town", "marsh", "cave", "castle"]
    assert {ndimage.label(~world.load_grid(map_id).blocked)[1] for map_id in world.maps} == {1}
    links = {(portal.source.map, portal.target.map) for portal in world.portals}
    assert links == {(b, a) for a, b in links} >= {("town", "marsh"), ("town", "cave")}


@pytest.mark.parametrize(
    ("gate_cells", "broken_wall", "corner_cutting", "sealed"),
    [
        (GATE, None, True, True),
        (GATE_POSTS, None, False, False),
        *((GATE, wall, False, False) for wall in range(3)),
    ],
)
def test_the_castle_is_sealed_until_its_gate_opens_or_a_wall_falls(
    world, gate_cells, broken_wall, corner_cutting, sealed
):
    grid = world.load_grid("castle")
    (x, y), *walls = (part.place.cell for part in world.fortifications)
    grid.set_blocked([(x + dx, y + dy) for dx, dy in gate_cells], blocked=True)
    grid.set_blocked([cell for n, cell in enumerate(walls) if n != broken_wall], blocked=True)
    regions, _ = ndimage.label(~grid.blocked, [[1] * 3] * 3 if corner_cutting else None)
    outside = regions[world.landmarks["castle"].cell[::-1]]
    arrivals = [portal.target for portal in world.portals if portal.target.map == "castle"]
    assert {regions[place.cell[::-1]] for place in arrivals} == {outside}
    assert regions[COURTYARD[::-1]] > 0
    assert (regions[COURTYARD[::-1]] != outside) == sealed
