import logging

import pytest

from m2sim.definitions import Fortification, MapDef, MonsterKind, PackRules, Place, Portal
from m2sim.formats import FormatError
from m2sim.formats.world import load_world
from tests.formats.folders import places, text_map, write_world

MAPS = "[a Alpha]\n[b Beta]\n"
A_TO_B = Portal(Place("a", (1, 2)), Place("b", (3, 0)))


@pytest.fixture
def world(tmp_path):
    return lambda files=None, **envir: load_world(write_world(tmp_path / "Mir200", files, **envir))


def test_a_minimal_world_gets_default_monsters_and_one_warning(world):
    loaded = world(MonGen="a 1 1 Rat 2 3\nB 2 2 Bat 0 1 5 40\n")
    rat, bat = loaded.definition.spawns
    assert (rat.kind, rat.radius, rat.count, rat.respawn_ms) == (MonsterKind("Rat"), 2, 3, 60_000)
    assert (bat.place, bat.respawn_ms, bat.cluster_percent) == (("b", (2, 2)), 300_000, 40)
    assert places(loaded.findings) == [("monster_table_missing", "MonGen.txt", 1)]


@pytest.mark.parametrize(
    "line",
    [
        "a 1,2 -> b 3,0",
        "A 1 2 -> B 3 0 ; a comment",
        "\ta\t1, 2\t->\tb\t3, 0",
        "a 1 2-> b 3,0",
        "a 1 2 ->b 3 0",
        "a 1 2 > b 3 0",
    ],
)
def test_every_portal_spelling_gives_the_same_portal(world, line):
    loaded = world(MapInfo=f"{line}\n{MAPS}")
    assert (loaded.definition.portals, loaded.findings) == ([A_TO_B], [])


@pytest.mark.parametrize(
    ("line", "spec"),
    [
        ("[b]", MapDef("b", "b", "b")),
        ("[b  secret passage 0 ]", MapDef("b", "secret passage", "b")),
        ('[b "Level 2" 0]', MapDef("b", "Level 2", "b")),
        ("[copy|B Twin]", MapDef("copy", "Twin", "B")),
        ("[<b>copy Twin 0]", MapDef("copy", "Twin", "b")),
        (
            "[b T]Safe,NORECONNECT(3,8,1)\tFB(60,副本) L45",
            MapDef("b", "T", "b", {"SAFE": "", "NORECONNECT": "3,8,1", "FB": "60,副本", "L45": ""}),
        ),
    ],
)
def test_every_map_spelling_is_understood(world, line, spec):
    definition = world(MapInfo=f"[a]\n{line}").definition
    assert definition.maps[spec.id] == spec
    assert definition.load_grid(spec.id).width == 5


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_files_give_the_same_world_however_they_were_saved(world, encoding, end):
    def saved(*lines):
        return end.join(lines).encode(encoding)

    loaded = world(
        MapInfo=saved("[a 比奇省 0]", "[b]", "", "；注释", "a 1,2 -> b 3,0"),
        Monsters=saved("梅花鹿 passive 15"),
        MonGen=saved("a 1 1 梅花鹿 1 1 1"),
        Merchant=saved("shop a 2 2 \u3000 4 11 0"),
    )
    definition = loaded.definition
    assert (definition.maps["a"].title, definition.portals) == ("比奇省", [A_TO_B])
    assert definition.spawns[0].kind == MonsterKind("梅花鹿", 15, hostile=False)
    assert (definition.npcs[0].name, definition.npcs[0].appearance) == ("\u3000", 11)
    assert places(loaded.findings) == [("stray_line", "MapInfo.txt", 4)]


def test_names_of_files_and_folders_match_in_any_case_from_the_parent(tmp_path):
    files = {"MAP/Cave.MAP": text_map("."), "envir/MAPINFO.TXT": "[CAVE]"}
    for name, content in (files | {"envir/startpoint.txt": "cave 0 0"}).items():
        (tmp_path / "mir200" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mir200" / name).write_text(content)
    assert load_world(tmp_path).definition.start_points == [("CAVE", (0, 0))]


def test_only_what_can_be_played_is_defined(world):
    loaded = world(
        MapInfo=MAPS + "[gone]\na 1,2 -> b 3,0\na 0,0 -> gone 1,1\na 0,1 -> typo 1,1\n[A Again]",
        StartPoint="gone 0 0\na 50 50\na 6 0\ntypo 0 0",
        Monsters="Rat hostile 5",
        MonGen="gone 0 0 Rat 1 1 1\na 0 0 Rat 1 1 0\na 0 x Rat 1 1 1\na 0 0 Rta 99999 99999999 1",
        Npcs="Ann 0 gone 1 1 0 0",
    )
    definition = loaded.definition
    assert (list(definition.maps), definition.maps["a"].title) == (["a", "b"], "Alpha")
    assert (definition.portals, definition.npcs) == ([A_TO_B], [])
    assert definition.start_points == [("a", (6, 0))]
    assert [(spawn.radius, spawn.count) for spawn in definition.spawns] == [(4096, 10_000)]
    assert places(loaded.findings) == [
        ("map_file_missing", "MapInfo.txt", 3),
        ("portal_undeclared_map", "MapInfo.txt", 6),
        ("map_declared_twice", "MapInfo.txt", 7),
        ("spawn_zero_minutes", "MonGen.txt", 2),
        ("spawn_malformed", "MonGen.txt", 3),
        ("spawn_too_large", "MonGen.txt", 4),
        ("spawn_unknown_monster", "MonGen.txt", 4),
        ("start_blocked", "StartPoint.txt", 2),
        ("start_undeclared_map", "StartPoint.txt", 4),
    ]


def test_includes_are_followed_but_cannot_loop_or_leave_the_folder(world):
    loaded = world(
        {
            "Envir/MapInfo/more.txt": "a 1,2 -> b 3,0\nloadmapinfo more.txt",
            "Envir/MonGen/caves/rats.txt": 'a 1 1 "Big Rat" 1 1 1',
            "Envir/outside.txt": "a 0,0 -> b 0,0",
        },
        MapInfo=MAPS + "LoadMapInfo MORE.txt\nloadmapinfo ../outside.txt\n[up|../Map/a]",
        MonGen="loadgen\tCaves\\rats.txt",
        Monsters='"Big Rat" rooted 9 200',
    )
    assert loaded.definition.portals == [A_TO_B]
    assert loaded.definition.spawns[0].kind == MonsterKind("Big Rat", 9, 200, mobile=False)
    assert places(loaded.findings) == [
        ("include_failed", "MapInfo.txt", 4),
        ("map_file_missing", "MapInfo.txt", 5),
        ("include_failed", "MapInfo/more.txt", 2),
    ]


@pytest.mark.parametrize("line", ["G a 2, 1 : 7", "G a 2,1 : 7", "G a [2,1] : 7"])
def test_every_guard_spelling_gives_the_same_guard(world, line):
    (guard,) = world(GuardList=line).definition.npcs
    assert (guard.place, guard.facing, guard.is_guard) == (("a", (2, 1)), 7, True)


def test_patrols_and_landmarks_are_matched_by_name(world):
    loaded = world(
        Npcs="Ann 0 a 1 1 2 8",
        Patrols="ann A 0,0 4,2\nBob a 0,0\nAnn a 0,0 4",
        Landmarks="Well b 2,1",
    )
    assert loaded.definition.npcs[0].waypoints == ((0, 0), (4, 2))
    assert loaded.definition.landmarks == {"well": ("b", (2, 1))}
    assert [finding.kind for finding in loaded.findings] == [
        "patrol_unknown_npc",
        "patrol_malformed",
    ]


def test_the_castle_file_gives_a_gate_standing_walls_and_a_landmark(world):
    castle = (
        "[defense]\nCastleMap=B\nMainDoorX=1\nmaindoory = 0\nMainDoorOpen=1\nMainDoorHP=70\n"
        "MainDoorHP=5\nLeftWallX=4\nLeftWallY=0\nRightWallX=4\nRightWallY=2\nRightWallHP=0"
    )
    definition = world({"Castle/List.txt": "7", "Castle/7/SabukW.txt": castle}).definition
    assert definition.fortifications == [
        Fortification("MainDoor", Place("b", (1, 0)), 70, is_gate=True, is_open=True),
        Fortification("LeftWall", Place("b", (4, 0)), 5000, is_gate=False, appearance=901),
    ]
    assert definition.landmarks == {"castle": ("b", (3, 2))}


def test_the_packs_own_rules_are_read_and_a_bad_value_is_named(world):
    loaded = world({"!setup.txt": "[Setup]\nWalkIntervalTime=450\nRunIntervalTime=0\nRunMon=1"})
    assert loaded.definition.rules == PackRules(450, None, frozenset({"monsters"}))
    assert places(loaded.findings) == [("setting_invalid", "../!setup.txt", 3)]
    everyone = world({"!setup.txt": "[Setup]\nDiableHumanRun=1"}).definition.rules.run_through
    assert everyone == {"players", "monsters", "npcs", "guards"}


def test_a_table_that_we_do_not_read_is_named_once(world):
    loaded = world({"../Mud2/DB/Data.MDB": "x"}, MonGen="a 1 1 Rat 1 1 1\na 1 1 Bat 1 1 1")
    (finding,) = loaded.findings
    assert "Data.MDB is an Access database" in finding.message


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"Map/b.map": b"\x02\0\x02\0" + bytes(60)}, r"b\.map: .*truncated.* takes 100"),
        ({"Map/b.map": b""}, r"b\.map: .*empty"),
        ({"Envir/StartPoint.txt": "; none"}, r"StartPoint\.txt: No start point"),
        ({"Map/a.map": text_map("######.")}, r"StartPoint\.txt: No start point"),
    ],
)
def test_a_world_that_cannot_be_played_stops_with_one_message(world, files, complaint):
    with pytest.raises(FormatError, match=complaint):
        world(files)


def test_a_folder_that_is_no_world_says_what_is_wanted(tmp_path):
    with pytest.raises(FormatError, match=r"MapInfo\.txt is not there"):
        load_world(tmp_path)
    with pytest.raises(FormatError, match="no such folder"):
        load_world(tmp_path / "typo")


def test_a_thousand_bad_lines_make_a_short_summary(world, caplog):
    with caplog.at_level(logging.INFO, "m2sim"):
        world(MonGen="a 1\n" * 1000).log_summary()
    counts, bad_lines, pointer = caplog.messages
    assert "2 maps" in counts
    assert "spawn_malformed at MonGen.txt:1 and 999 more" in bad_lines
    assert "m2sim check" in pointer
