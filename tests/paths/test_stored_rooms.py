import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from m2sim.formats import load_map
from m2sim.formats.rooms import MapRooms, load_rooms, write_rooms
from m2sim.paths import LayeredRouter
from m2sim.paths.precomputed import layered
from m2sim.paths.precomputed.rooms import find_rooms
from tests.paths.oracle import Oracle, random_grid

VERSION_1 = Path(__file__).with_name("rooms_v1")  # never regenerate: it stands for users' files


@pytest.fixture
def world(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "world")


def layered_route(cli, world, *options):
    ends = "yard", "0,11", "23,11", "--open-doors"
    return cli("route", *ends, "--search", "layered", "--json", "--world", world, *options)


def test_version_1_files_hold_the_true_costs_between_their_rooms():
    grid = load_map(VERSION_1 / "Map" / "yard.map")
    anchors, links = load_rooms(VERSION_1 / "Envir", "YARD", grid, False)
    grid.set_door(grid.doors[0], is_open=True)
    oracle = Oracle(grid, False)
    assert len(anchors) == 9 and [12, 2] in anchors.tolist() and len(links) > 20
    for room, neighbour, cost in links:
        assert oracle.costs_from(anchors[room]).T[tuple(anchors[neighbour])] == cost
    assert LayeredRouter(grid, rooms=(anchors, links)).find((0, 2), (23, 2)).cost == 230


def test_the_rooms_of_several_maps_come_back_as_they_were_written(tmp_path):
    grids = {f"map {seed}": random_grid(np.random.default_rng(seed)) for seed in range(5)}
    entries = [
        MapRooms(name, grid, rule, find_rooms(grid, rule))
        for name, grid in grids.items()
        for rule in (False, True)
    ]
    write_rooms(tmp_path, entries)
    for name, grid, rule, (anchors, links) in entries:
        loaded = load_rooms(tmp_path, name, grid, rule)
        assert loaded[0].tolist() == anchors.tolist()
        assert sorted(loaded[1].tolist()) == sorted(links.tolist())


def test_precomputed_rooms_are_used_instead_of_being_found_again(cli, world, monkeypatch):
    for name in ("MapRoom.txt", "MapDoor.txt"):
        (world / "Envir" / name).unlink()
    without = layered_route(cli, world)
    assert without.err == ""
    assert "9 rooms of 1 map" in cli("map", "precompute", "--world", world).out
    monkeypatch.delattr(layered, "build_rooms")
    stored = layered_route(cli, world)
    assert "using the 9 rooms of yard" in stored.err
    assert json.loads(stored.out)["cells"] == json.loads(without.out)["cells"]


@pytest.mark.parametrize(
    ("file", "old", "new", "warning"),
    [
        ("Map/yard.map", "SSSS", "S@@S", "stale: map yard has changed"),
        ("Envir/MapRoom.txt", "no-cutting", "cutting", "the other corner rule"),
        ("Envir/MapRoom.txt", "m2sim-rooms 1", "m2sim-rooms 2", "is not 'm2sim-rooms 1'"),
        ("Envir/MapRoom.txt", " yard", " garden", "there is no map yard"),
        ("Envir/MapDoor.txt", "12,2", "12,3", "MapDoor.txt: the lines of map yard are damaged"),
    ],
)
def test_stale_or_damaged_files_are_ignored_with_a_warning(cli, world, file, old, new, warning):
    (world / file).write_text((world / file).read_text().replace(old, new))
    result = layered_route(cli, world)
    assert result.code == 0 and json.loads(result.out)["cells"][-1] == [23, 11]
    assert warning in result.err and "using" not in result.err


def test_one_file_without_the_other_is_ignored_with_a_warning(cli, world):
    (world / "Envir" / "MapDoor.txt").unlink()
    result = layered_route(cli, world)
    assert result.code == 0 and "MapDoor.txt: No such file" in result.err


def test_files_saved_by_a_windows_editor_still_count(cli, world):
    path = world / "Envir" / "MapRoom.txt"
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert "using the 9 rooms" in layered_route(cli, world).err


def test_out_leaves_the_world_alone(cli, world, tmp_path):
    (world / "Envir" / "MapRoom.txt").write_text("mine")
    assert cli("map", "precompute", world, "--out", tmp_path / "new").code == 0
    assert (world / "Envir" / "MapRoom.txt").read_text() == "mine"
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"MapDoor.txt", "MapRoom.txt"}


@pytest.mark.parametrize("name", ["MapRoom.txt", "MapDoor.txt"])
def test_another_engines_file_is_replaced_only_by_force(cli, world, name):
    assert cli("map", "precompute", world).code == 0  # over our own
    theirs = (world / "Envir" / name).rename(world / "Envir" / name.upper())
    theirs.write_bytes("; 房间\r\n".encode("gbk"))
    before = {path: path.read_bytes() for path in (world / "Envir").iterdir()}
    code, _, err = cli("map", "precompute", world)
    assert code == 2 and name.upper() in err and "--force" in err
    assert {path: path.read_bytes() for path in (world / "Envir").iterdir()} == before
    assert cli("map", "precompute", world, "--force").code == 0
    assert "using the 9 rooms" in layered_route(cli, world).err


@pytest.mark.parametrize("command", ["route yard 0,11 1,11 --png", "map render yard -o"])
def test_a_picture_replaces_only_one_that_m2sim_drew(cli, world, command):
    ours, photo, text = (world / f"{name}.png" for name in ("ours", "photo", "text"))
    Image.new("RGB", (4, 4)).save(photo)
    text.write_text("mine")
    before = photo.read_bytes(), text.read_bytes()
    codes = [cli(*command.split(), it, "--world", world).code for it in (ours, ours, photo, text)]
    assert codes == [0, 0, 2, 2]
    assert (photo.read_bytes(), text.read_bytes()) == before


def test_an_interrupted_run_keeps_the_old_files(world):
    def interrupted():
        raise KeyboardInterrupt
        yield

    before = {path: path.read_bytes() for path in (world / "Envir").iterdir()}
    with pytest.raises(KeyboardInterrupt):
        write_rooms(world / "Envir", interrupted())
    assert {path: path.read_bytes() for path in (world / "Envir").iterdir()} == before


def test_the_built_in_world_is_not_written_into(cli):
    result = cli("map", "precompute")
    assert result.code == 2 and "--out" in result.err
