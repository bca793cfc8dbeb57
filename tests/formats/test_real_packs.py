import pytest

from m2sim.definitions import MonsterKind
from m2sim.formats.files import find
from m2sim.formats.lines import Reader
from m2sim.formats.lists import read_spawns, read_start_points
from m2sim.formats.map_info import read_map_info
from m2sim.formats.pack import find_envir, read_pack
from m2sim.formats.paradox import parse_paradox
from m2sim.formats.world import load_world
from tests.formats.folders import expected


def test_the_lists_of_every_pack_have_their_expected_counts(shared, pack):
    rows = expected(shared, "envir")
    assert len(rows) == 6
    for row in rows:
        reader = Reader(find_envir(pack(row["pack"])))
        maps, portals = read_map_info(reader)
        spawns = [spawn for _, spawn in read_spawns(reader, row["spawn_file"])]
        table = find(pack(row["pack"]), "mud2/db/Monster.DB")
        counts = {
            "maps_declared": len(maps),
            "portal_lines": len(portals),
            "spawn_lines": len(spawns),
            "monsters_total": sum(spawn.count for spawn in spawns),
            "start_points": len(read_start_points(reader)),
            "monster_kinds": len({spawn.kind.name.lower() for spawn in spawns}),
            "monster_db_rows": len(parse_paradox(table.read_bytes())) if table else "NA",
        }
        assert row == row | {column: str(count) for column, count in counts.items()}


@pytest.mark.parametrize(
    ("name", "intervals", "gate"),
    [
        ("mirserver-1.76", (500, 630), (673, 331)),
        ("mirbeta-MirServer", (600, 600), (672, 330)),
        ("mir2-release-en", (None, None), (672, 330)),
    ],
)
def test_a_real_pack_loads_though_maps_are_absent(pack, name, intervals, gate):
    world = load_world(pack(name)).definition
    assert world.start_points and world.portals and world.npcs
    assert (world.rules.walk_ms, world.rules.run_ms) == intervals
    ends = [place for portal in world.portals for place in (portal.source, portal.target)]
    standing = [thing.place for thing in (*world.spawns, *world.npcs, *world.fortifications)]
    assert {place.map for place in (*ends, *standing, *world.start_points)} <= set(world.maps)
    castle = [part for _, part in read_pack(pack(name)).fortifications]
    assert (len(castle), castle[0].place, castle[0].is_gate) == (4, ("3", gate), True)


def test_races_decide_who_chases_and_who_stands(pack):
    kinds = load_world(pack("mir2-release-en")).definition.monster_kinds
    assert kinds["hen"] == MonsterKind("Hen", 5, 1400, hostile=False, race_image=11, appearance=160)
    behaviours = {
        (True, True): ["wolf", "skeleton"],
        (False, True): ["deer", "sheep"],
        (True, False): ["cannibalplant", "redmoonevil"],
        (False, False): ["guard", "archerguard", "trainer"],
    }
    for behaviour, names in behaviours.items():
        assert {(kinds[name].hostile, kinds[name].mobile) for name in names} == {behaviour}
    assert kinds["dogz"].step_ms == 200  # the table says 0
    assert (kinds["spidbat"].rest_after_steps, kinds["spidbat"].rest_ms) == (5, 1200)
