import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from m2sim.formats.binary_maps import format_classic_map
from m2sim.formats.text_maps import grid_from_rows
from m2sim.maptools.regions import regions_of
from tests.formats.folders import expected, text_map, write_world


def found(outcome):
    return sorted((f["kind"], f["file"], f["line"]) for f in json.loads(outcome.out)["findings"])


def test_a_real_pack_has_exactly_its_known_defects_and_is_left_untouched(cli, shared, pack):
    folder = pack("mirserver-1.76")
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    outcome = cli("check", folder, "--json")
    rows = expected(shared, "defects")
    assert found(outcome) == sorted((row["kind"], row["file"], int(row["line"])) for row in rows)
    assert outcome.code == 1
    assert before == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("envir", "kind", "code"),
    [
        ({"MapInfo": "a 0,1 -> b 0,0"}, None, 0),
        ({"MapInfo": "a 1,0 -> b 0,0"}, "portal_source_blocked", 1),
        ({"MapInfo": "a 0,1 -> b 5,0"}, "portal_target_blocked", 1),
        ({"MapInfo": "a 1,2 -> b 0,0"}, "portal_needs_corner_cut", 0),
        ({"MapInfo": "a 4,0 -> b 0,0"}, "portal_unreachable", 0),
        ({"MapInfo": "a 4,0 -> b 0,0\nb 1,1 -> a 4,2"}, None, 0),
        ({"MapInfo": "a 0,1 -> b 0,0\nA 0 1 -> B 0 0"}, None, 0),
        ({"MapInfo": "a 0,1 -> b 0,0\na 0,1 -> b 1,0"}, "portal_conflict", 0),
        ({"MapInfo": "a 0:1 -> b 0,0"}, "portal_malformed", 1),
        ({"MapInfo": "[c"}, "map_malformed", 1),
        ({"MonGen": "a 2 0 Rat 2 1 1"}, None, 0),
        ({"MonGen": "a 2 0 Rat 1 1 1"}, "spawn_no_walkable_cell", 1),
        ({"MonGen": "a 90 0 Rat 9 1 1"}, "spawn_no_walkable_cell", 1),
        ({"StartPoint": "a 1 0"}, "start_blocked", 0),
        ({"StartPoint": ""}, "no_start_point", 1),
        ({"Npcs": "Ann 0 a 1 0 0 0"}, "npc_blocked", 0),
        ({"Npcs": "Ann 0 a 0 0 0 0", "Patrols": "Ann a 0,1 1,0"}, "patrol_blocked", 0),
        ({"Landmarks": "well a 1 0"}, "landmark_blocked", 0),
    ],
)
def test_each_fault_is_found_and_its_sound_twin_is_not(cli, tmp_path, envir, kind, code):
    files = {"Map/a.map": text_map(".###. 1###1 #.##."), "Envir/Monsters.txt": "Rat hostile 5"}
    envir = envir | {"MapInfo": "[a]\n[b]\n" + envir.get("MapInfo", "")}
    outcome = cli("check", write_world(tmp_path, files, **envir), "--json")
    assert [finding[0] for finding in found(outcome)] == ([kind] if kind else [])
    assert outcome.code == code


def test_a_damaged_map_is_reported_and_the_check_goes_on(cli, tmp_path):
    write_world(tmp_path, {"Map/a.map": b""}, MapInfo="[a]\n[b]\nb 9,9 -> a 0,0")
    assert found(cli("check", tmp_path, "--json")) == [
        ("map_unreadable", "MapInfo.txt", 1),
        ("no_start_point", "StartPoint.txt", 0),
        ("portal_source_blocked", "MapInfo.txt", 3),
    ]


def test_the_summary_is_short_unless_all_is_asked_for_and_shows_text_as_text(cli, tmp_path):
    write_world(tmp_path, MonGen="[red]\x1b[2J 1 1 Rat 1 1 1\n" * 25, Monsters="Rat hostile 5")
    short, full = cli("check", tmp_path).out, cli("check", tmp_path, "--all").out
    assert r"MonGen.txt:1: Map [red]\x1b[2J is not declared" in short
    assert "and 15 more" in short and "25 errors, 0 warnings" in short
    assert "MonGen.txt:25" in full and "MonGen.txt:25" not in short


def test_a_misspelt_monster_is_told_once_but_json_keeps_every_line(cli, tmp_path):
    write_world(tmp_path, MonGen="a 1 1 Rta 1 1 1\n" * 100, Monsters="Rat hostile 5")
    text = cli("check", tmp_path).out
    assert text.count("Rta") == 1 and "(1, on 100 lines)" in text and "0 errors, 1 warning." in text
    assert len(found(cli("check", tmp_path, "--json"))) == 100


def test_a_missing_map_folder_is_one_error(cli, tmp_path):
    (write_world(tmp_path) / "Map").rename(tmp_path / "Maps")
    assert found(cli("check", tmp_path, "--json")) == [("map_file_missing", "../Map", 0)]


def test_a_corner_that_may_be_cut_is_only_a_note(cli, tmp_path):
    files = {"Map/a.map": format_classic_map(grid_from_rows(".# #."))}
    write_world(tmp_path, files, MapInfo="[a]\n[b]\na 1,1 -> b 0,0")
    (tmp_path / "strict.toml").write_text("[movement]\ncorner_cutting = false")

    def severity(*options):
        (row,) = json.loads(cli("check", tmp_path, "--json", *options).out)["findings"]
        return row["severity"]

    assert severity() == "note" and "nothing found" in cli("check", tmp_path).out
    assert severity("--set", "movement.corner_cutting_by_map={A=false}") == "warning"
    assert severity("--config", tmp_path / "strict.toml") == "warning"


@pytest.mark.slow
def test_a_folders_short_step_is_overruled_and_told_of_at_check_and_at_start(cli, serve, tmp_path):
    write_world(tmp_path, {"!Setup.txt": "[Setup]\nWalkIntervalTime=400\nRunIntervalTime=630"})
    notice = json.loads(cli("check", tmp_path, "--json").out)["notice"]
    assert "WalkIntervalTime=400, but a step takes 600 ms" in notice
    assert "movement.step_ms" in notice
    assert notice in cli("check", tmp_path).out and notice in serve("--world", tmp_path).log
    assert "Interval" not in cli("check", tmp_path, "--set", "movement.step_ms=600").out


def test_a_terminal_gets_a_progress_bar_that_leaves_the_json_clean(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    outcome = cli("check", write_world(tmp_path), "--json")
    assert "Checking maps" in outcome.err
    assert found(outcome) == []


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9), fill=st.nothing()))
def test_regions_are_those_that_scipy_finds(blocked):
    for corner_cutting, neighbours in ((False, None), (True, np.ones((3, 3)))):
        ours, theirs = regions_of(blocked, corner_cutting), ndimage.label(~blocked, neighbours)[0]
        pairs = set(zip(ours.flat, theirs.flat, strict=True))
        assert len(pairs) == len(set(ours.flat)) == len(set(theirs.flat))
        assert ((ours == 0) == blocked).all()
