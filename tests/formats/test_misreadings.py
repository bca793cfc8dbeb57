"""A file is read as its writer meant it, or a finding names the cause."""

import codecs

import pytest

from m2sim.definitions import MonsterKind, Place, Portal
from m2sim.formats import FormatError
from m2sim.formats.world import load_world
from tests.formats.folders import places, write_world

MAPS = "[a]\n[b]\n"
A_TO_B = Portal(Place("a", (1, 2)), Place("b", (3, 0)))
SECTIONS = """
[@other]
{
a 0,0 -> b 0,0
}
a 0,1 -> b 0,0
[@Cave]
{
a 1,2 -> b 3,0
#CALL [..\\QuestDiary\\cfg\\links.txt] @deeper
}
[@deeper] {
b 1,2 -> a 3,0 }
"""


@pytest.fixture
def world(tmp_path):
    def load(files=None, encoding="", **envir):
        return load_world(write_world(tmp_path / "Mir200", files, **envir), encoding=encoding)

    return load


def kinds(loaded):
    return [finding.kind for finding in loaded.findings]


@pytest.mark.parametrize("call", [r"#CALLX [\\cfg\links.txt] @cave", "#call\t[CFG/links.txt]@CAVE"])
def test_a_called_section_gives_its_portals_and_no_others(world, call):
    loaded = world({"Envir/QuestDiary/cfg/links.txt": SECTIONS}, MapInfo=MAPS + call)
    assert [portal.source for portal in loaded.definition.portals] == [("a", (1, 2)), ("b", (1, 2))]
    assert loaded.findings == []


def test_a_call_can_hold_spawns_too(world):
    files = {"Envir/QuestDiary/m.txt": "[@rats]\n{\na 1 1 Rat 1 7 1\n}"}
    loaded = world(files, MonGen=r"#CALL [\m.txt] @rats", Monsters="Rat hostile 5")
    assert ([spawn.count for spawn in loaded.definition.spawns], loaded.findings) == ([7], [])


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("#CALL [links.txt] @lake", "has no section '[@lake]'"),
        ("#CALL [absent.txt] @loop", "is not a file inside Envir"),
        (r"#CALL [..\..\outside.txt] @loop", "is not a file inside Envir"),
        ("#CALL [links.txt] @loop", "has been read already"),
        ("#CALL links.txt", "Write it as: #CALL [file] @label"),
    ],
)
def test_a_call_that_fails_says_why(world, call, complaint):
    loop = "[@loop]\n{\n#CALL [links.txt] @loop\n}"
    files = {"Envir/QuestDiary/links.txt": loop, "outside.txt": loop}
    (finding,) = world(files, MapInfo=MAPS + call).findings
    assert finding.kind == "include_failed" and complaint in finding.message


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("[b Field 0] RUNHUMEN", "map_flag_ignored", "Did you mean RUNHUMAN?"),
        ("[b Field 0] NORECONECT(a)", "map_flag_ignored", "Did you mean NORECONNECT?"),
        ("[b Field 0] NORECONNECT(inn)", "map_flag_ignored", "names no declared map"),
        ("[b Field 0 SAFE]", "map_flag_ignored", "part of the title"),
        ("[b Field 0] NORECONNECT(a,1)", "map_flag_ignored", "'1' is no cell"),
        ("[b Field 0] NOCHATT", "map_flag_ignored", "Did you mean NOCHAT?"),
        ("[b Field 0 QUIZ]", "map_flag_ignored", "part of the title"),
        ("[b Field 0] [c]", "map_flag_ignored", "Only flags follow"),
        ("[b Field 0] DAY b 3,1 -> a 2,2", "portal_malformed", "a line of its own"),
        ("[b Dark Safe 0] NORUNHUMAN NORECALL EXPRATE(200) FB(9,洞（一）)", None, None),
    ],
)
def test_what_does_nothing_on_a_declaration_is_named(world, line, kind, words):
    findings = world(MapInfo=f"[a]\n{line}").findings
    assert [(found.kind, words in found.message) for found in findings] == [(kind, True)] * bool(
        kind
    )


@pytest.mark.parametrize(
    ("file", "typed", "meant", "culprit"),
    [
        ("MapInfo", "[b 田（东）] NORECONNECT（a）", "[b 田（东）] NORECONNECT(a)", "U+FF08"),
        ("MapInfo", "[b] NORECONNECT(a，1，2)", "[b] NORECONNECT(a,1,2)", "U+FF0C"),
        ("MapInfo", "【b Field】 SAFE", "[b Field] SAFE", "U+3010"),
        ("MapInfo", "[b\u3000Field]", "[b Field]", "U+3000"),
        ("MapInfo", "a 1，2 －＞ a 3，0", "a 1,2 -> a 3,0", "U+FF0C"),
        ("MapInfo", "a 1,2 → a 3,0 ；门", "a 1,2 -> a 3,0", "U+2192"),
        ("MonGen", "a 1 1 Rat\u30002 3 4", "a 1 1 Rat 2 3 4", "U+3000"),
        ("StartPoint", "a ２ １", "a 2 1", "U+FF12"),
        ("Npcs", "Ann\xa00 a 1 1 2 8", "Ann 0 a 1 1 2 8", "U+00A0"),
    ],
)
def test_look_alike_punctuation_is_read_as_meant_and_named(world, file, typed, meant, culprit):
    def load(line):
        loaded = world(Monsters="Rat hostile 5", **{file: "[a]\n" * (file == "MapInfo") + line})
        return vars(loaded.definition) | {"load_grid": None}, loaded.findings

    (definition, (finding,)), clean = load(typed), load(meant)
    assert (definition, []) == clean
    assert finding.kind == "wide_punctuation" and culprit in finding.message


@pytest.mark.parametrize(
    "include", ["＃CALL [x.txt] @cave", "#CALL 【x.txt】 ＠cave", "loadmapinfo\u3000x.txt"]
)
def test_an_include_with_look_alikes_is_followed_and_named(world, include):
    portal = "a 1,2 -> b 3,0"
    files = {"Envir/QuestDiary/x.txt": f"[@cave]\n{{\n{portal}\n}}", "Envir/MapInfo/x.txt": portal}
    loaded = world(files, MapInfo=MAPS + include)
    assert (loaded.definition.portals, kinds(loaded)) == ([A_TO_B], ["wide_punctuation"])


@pytest.mark.parametrize(
    ("file", "lines"),
    [
        ("Monsters", "Rat hostile 5\nrat passive 9"),
        ("Landmarks", "pond a 1 1\nPond b 2 2"),
        ("Patrols", "Ann a 1,1 2,2\nann A 3,1 4,2"),
    ],
)
def test_a_line_that_a_later_one_overrides_is_named(world, file, lines):
    loaded = world(Npcs="Ann 0 a 1 1 2 8", **{file: lines})
    assert places(loaded.findings) == [("stray_line", f"{file}.txt", 1)]


@pytest.mark.parametrize(
    ("file", "lines"),
    [
        ("!Setup.txt", "[Setup]\nWalkIntervalTime 800"),
        ("!Setup.txt", "[Setup]\nRunHuman: 1"),
        ("!Setup.txt", "[Server]\nWalkIntervalTime=800"),
        ("Castle/SabukW.txt", "[Defense]\nMainDoorX=2"),
        ("Castle/List.txt", "\n7"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_named(world, file, lines):
    assert places(world({file: lines}).findings) == [("setting_invalid", f"../{file}", 2)]


def titles(loaded):
    return [spec.title for spec in loaded.definition.maps.values()]


def test_a_utf8_mark_before_gbk_text_changes_nothing(world):
    loaded = world(MapInfo=codecs.BOM_UTF8 + "[a 比奇省]\n[b 沃玛森林]".encode("gbk"))
    assert (titles(loaded), loaded.findings) == (["比奇省", "沃玛森林"], [])


@pytest.mark.parametrize("title", ["比奇省", "沃玛森林"])  # an odd and an even number of bytes
def test_a_utf8_line_among_gbk_is_named(world, title):
    loaded = world(MapInfo=f"[a]\n[b {title} 0]\n".encode() + "[c|a 毒蛇山谷]".encode("gbk"))
    assert titles(loaded)[-1] == "毒蛇山谷"
    assert places(loaded.findings) == [("line_undecodable", "MapInfo.txt", 2)]


def test_bytes_that_are_no_text_are_named_except_in_a_comment(world):
    loaded = world(MapInfo="[a 比奇省] ;".encode("gbk") + b"\xff\n[b \xff\xff 0]")
    assert places(loaded.findings) == [("line_undecodable", "MapInfo.txt", 2)]


@pytest.mark.parametrize("name", ["鹿", "违", "路", "茅"])  # as UTF-8: ¹, Greek, a dot and é
@pytest.mark.parametrize(
    ("file", "line"),
    [("MonGen", "a 1 1 {} 1 1"), ("GuardList", "{} a 1 1"), ("Landmarks", "x {} 1 1")],
)
def test_gbk_that_passes_for_utf8_is_named_and_the_setting_puts_it_right(world, name, file, line):
    envir = {
        "MapInfo": f"[a]\n[{name}|b]".encode("utf-16"),
        "Monsters": f"{name} passive 5".encode("utf-16"),
        file: line.format(name).encode("gbk"),
    }
    (finding,) = world(**envir).findings
    assert "read as utf-8: if that is wrong, set world.encoding" in finding.message
    assert world(encoding="gbk", **envir).findings == []


def test_an_accent_inside_a_word_is_not_doubted(world):
    loaded = world(MapInfo="[a Café]".encode())
    assert (titles(loaded), loaded.findings) == (["Café"], [])


def test_the_setting_holds_unless_a_file_is_marked_as_utf8(world):
    assert kinds(world(encoding="gbk", MapInfo="[a 沃玛森林 0]")) == ["line_undecodable"]
    loaded = world(encoding="gbk", MapInfo="[a 沃玛森林 0]".encode("utf-8-sig"))
    assert (titles(loaded), loaded.findings) == (["沃玛森林"], [])
    loaded = world(encoding="big5", MapInfo="[a 毒蛇山谷]".encode("big5"))
    assert (titles(loaded), loaded.findings) == (["毒蛇山谷"], [])


@pytest.mark.parametrize(
    ("encoding", "maps", "monster", "said"),
    [
        ("big5", "[a 毒蛇山谷]\n[b 沃瑪森林]", "殭屍", ["is read as Big5"]),
        ("gbk", "[a 毒蛇山谷]\n[b 沃玛森林]", "僵尸", []),
        ("gbk", "[a]\n[b]", "僵尸", ["is read as GBK, but may be Big5"]),
    ],
)
def test_the_whole_folder_tells_big5_from_gbk(world, encoding, maps, monster, said):
    loaded = world(
        MapInfo=maps.encode(encoding) + b" ;\xc8\xff\xb0",
        MonGen=f"a 1 1 {monster} 1 1".encode(encoding),
        Monsters=f"{monster} hostile 77",
    )
    assert all(title in maps for title in titles(loaded))
    assert loaded.definition.spawns[0].kind == MonsterKind(monster, 77)
    assert len(loaded.findings) == len(said)
    assert all(words in loaded.findings[0].message for words in said)


@pytest.mark.parametrize(
    ("written", "percent", "is_named"),
    [("50%", 50, 0), ("５０％", 50, 0), ("@x", 0, 0), ("0.5", 0, 1), ("-5", 0, 1), ("254", 100, 1)],
)
def test_a_cluster_is_read_as_written_or_named(world, written, percent, is_named):
    loaded = world(MonGen=f"a 1 1 Rat 1 1 1 {written}", Monsters="Rat hostile 5")
    assert loaded.definition.spawns[0].cluster_percent == percent
    assert kinds(loaded) == ["value_changed"] * is_named


@pytest.mark.parametrize(
    ("file", "line", "words"),
    [
        ("Npcs", "Ann 0 a 1 1 12 8", "facing cannot be '12'"),
        ("Merchant", "shop a 1 1 Old Ann 2 8", "facing cannot be 'Ann', so it is 0"),
        ("Merchant", "shop a 1 1 Ann 2 70000", "appearance cannot be '70000', so it is 65535"),
        ("GuardList", "Guard a 1,1 : -1", "facing cannot be '-1'"),
        ("GuardList", "Guard a 1,100 1 3", "A comma is read as separating x from y"),
        ("StartPoint", "a 0 0\na 1 1,200", "A comma is read as separating x from y"),
        ("MiniMap", "a 1,200", "Cannot read 'a 1,200'"),
        ("Monsters", "Rat hostile 5 50", "step_ms of Rat cannot be '50', so it is 200"),
        ("Monsters", "Rat hostile 0", "hp of Rat cannot be '0', so it is 1"),
        ("Monsters", "Post\tstill\t\t800", "Two tabs count as one, so Post gets hp 800"),
        ("Monsters", "Post\tstill\t9\t \t19", "Post gets hp 9, step_ms 19"),
    ],
)
def test_a_number_that_is_read_as_something_else_is_named(world, file, line, words):
    assert any(words in finding.message for finding in world(**{file: line}).findings)


def test_tabs_that_only_line_columns_up_are_no_fault(world):
    monsters = "Rat\t\thostile\t5\nBat\t\tstill\t\t5\t\t-\t\t19\t\t70"
    assert kinds(world(Monsters=monsters, MonGen="a\t\t1\t1\tRat\t\t1\t\t1")) == []


def test_the_folders_that_the_settings_name_are_read_or_named(world):
    setup = "[Share]\nEnvirDir=D:\\Mir200\\Live\\\nMapDir=.\\Maps\\"
    assert kinds(world({"!Setup.txt": setup})) == ["setting_invalid"] * 2
    others = {"live/MapInfo.txt": "[c]", "live/StartPoint.txt": "c 0 0", "maps/c.map": "P."}
    assert list(world(others).definition.maps) == ["c"]


@pytest.mark.parametrize("heading", ["[Caves]", "[Level 2]", "【洞穴2层】", "==== 2 ===="])
def test_a_heading_in_a_list_is_no_error(world, heading):
    assert kinds(world(MonGen=heading)) == ["stray_line"]


def test_a_map_may_be_declared_once_for_each_of_its_dungeons(world):
    assert kinds(world(MapInfo="[a]\n[b One] FB(9,One)\n[b Two] FB(9,Two)")) == []
    assert kinds(world(MapInfo="[a]\n[b One] FB(9,One)\n[b Two]")) == ["map_declared_twice"]


def test_a_world_without_its_maps_says_so(tmp_path):
    (write_world(tmp_path) / "Map").rename(tmp_path / "Maps")
    with pytest.raises(FormatError, match="The folder Map, beside Envir, is missing"):
        load_world(tmp_path)


@pytest.mark.parametrize("is_loop", [False, True])
@pytest.mark.parametrize("name", ["Npcs.txt", "MonGen/rats.txt"])
def test_a_list_behind_a_link_to_nowhere_is_named(tmp_path, name, is_loop):
    envir = (
        write_world(tmp_path, {"Envir/MonGen/rats.txt": ""}, MonGen="loadgen rats.txt") / "Envir"
    )
    (envir / name).unlink(missing_ok=True)
    (envir / name).symlink_to(envir / name if is_loop else "nowhere")
    assert [(it.kind, it.file) for it in load_world(tmp_path).findings] == [
        ("file_unreadable", name)
    ]
