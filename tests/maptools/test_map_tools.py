import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy import ndimage

from m2sim.formats import load_map
from m2sim.formats.files import find
from m2sim.maptools import render
from tests.formats.folders import text_map, write_world


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.map").write_text(text_map(".#S 1.#"))
    (tmp_path / "b.map").write_text(text_map("..S 1##"))
    return tmp_path


def colours(path, scale, *cells):
    with Image.open(path) as image:
        return [image.getpixel((x * scale + scale // 2, y * scale + scale // 2)) for x, y in cells]


def rgb(*names):
    return [ImageColor.getrgb(name) for name in names]


def test_info_counts_the_ground_and_the_regions(cli):
    assert json.loads(cli("map", "info", "a.map", "--json").out) == {
        **{"file": "a.map", "variant": "text", "width": 3, "height": 2},
        **{"walkable_cells": 4, "slow_cells": 1, "door_cells": 1, "doors": 1},
        **{"regions_with_corner_cutting": 1, "regions_without_corner_cutting": 2},
    }
    assert json.loads(cli("map", "info", "a.map", "--cell", "0,1", "--json").out)["door_index"] == 1


@pytest.mark.slow
def test_info_on_a_map_of_the_default_world_does_not_load_the_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "m2sim", "map", "info", "CASTLE"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count(" 200\n") == 2
    assert "numpy" in result.stderr and "numba" not in result.stderr


def test_render_paints_each_kind_of_ground(cli):
    assert cli("map", "render", "a.map", "--scale", 10).code == 0
    assert colours("a.png", 10, (0, 0), (1, 0), (2, 0), (0, 1)) == rgb(
        render.FLOOR, render.WALL, render.SLOW, render.DOOR
    )


@pytest.mark.parametrize("arguments", [["a", "--world", "w"], ["w/Map/a.map"]])
def test_render_shows_what_the_world_puts_on_the_map(cli, folder, arguments):
    portals = "[a]\n[b]\na 4,2 -> b 0,0\n"
    write_world(folder / "w", MapInfo=portals, MonGen="a 2 1 R 0 1 1", Monsters="R still 1")
    cli("map", "render", *arguments, "-o", "sound.png", "--scale", 10)
    write_world(folder / "w", MapInfo=portals + "a 9,0 -> b 0,0")
    cli("map", "render", *arguments, "-o", "broken.png", "--scale", 10)
    assert colours("sound.png", 10, (0, 0), (4, 2), (2, 1)) == rgb(
        render.GREEN, render.BLUE, render.AMBER
    )
    for name, has_finding in (("sound.png", False), ("broken.png", True)):
        with Image.open(name) as image:
            used = {colour for _, colour in image.crop((0, 0, 50, 30)).getcolors()}
        assert (ImageColor.getrgb(render.RED) in used) == has_finding


def test_text_survives_the_trip_through_binary_when_slow_ground_has_an_image(cli, folder):
    slow = ("--set", "world.slow_front_images=77")
    cli("map", "convert", "a.map", "bin.map", *slow)
    cli("map", "convert", "bin.map", "back.map", *slow)
    assert (folder / "bin.map").stat().st_size == 52 + 6 * 12
    assert (folder / "back.map").read_text() == (folder / "a.map").read_text()


def test_a_converted_map_shows_ground_and_walls_with_images_that_real_maps_use(cli, pack):
    cli("map", "convert", "town", "town.map")
    town = load_map("town.map")
    back, front = town.art["back_image"], town.art["front_image"]
    assert back[::2, ::2].all()  # the cells from which a client draws the ground
    beside_floor = ndimage.binary_dilation(~town.blocked, np.ones((3, 3)))
    assert ((front > 0) == town.blocked & beside_floor).all()
    maps = pack("mirserver-1.76") / "Mir200" / "Map"
    real = [load_map(find(maps, f"{name}.map")) for name in ("11", "D001", "D712")]
    assert np.isin(back, np.concatenate([it.art["back_image"].ravel() for it in real])).all()
    on_walls = np.concatenate([it.art["front_image"][it.blocked] for it in real])
    assert np.isin(front, on_walls).all()


def test_other_images_can_be_chosen(cli):
    cli("map", "convert", "a.map", "bin.map", "--ground-image", 100, "--wall-image", 7)
    grid = load_map("bin.map")
    assert 100 <= grid.cell(0, 0).back_image < 105
    assert set(grid.art["front_image"][grid.blocked]) == {7}


def test_convert_says_when_slow_ground_is_lost(cli):
    assert "slow cells become floor (1)" in cli("map", "convert", "a.map", "bin.map").out
    assert "2,0: slow in A, floor in B" in cli("map", "diff", "a.map", "bin.map").out


def test_a_real_map_keeps_its_walls_and_is_told_what_text_drops(cli, pack):
    source = pack("mirserver-1.76") / "Mir200/Map/11.map"
    assert "Door cells on walls become plain walls" in cli("map", "convert", source, "t.map").out
    cli("map", "convert", source, "c.map", "--to", "classic")
    assert (load_map("t.map").blocked == load_map(source).blocked).all()
    assert load_map("c.map").cell(228, 267) == load_map(source).cell(228, 267)
    assert cli("map", "diff", source, "c.map").code == 0


def test_diff_lists_and_draws_the_cells_that_differ(cli):
    outcome = cli("map", "diff", "a.map", "b.map", "--json", "--png", "d.png", "--scale", 40)
    assert outcome.code == 1
    assert json.loads(outcome.out)["different"][0]["cells"] == [
        {"x": 1, "y": 0, "a": "wall", "b": "floor"},
        {"x": 1, "y": 1, "a": "floor", "b": "wall"},
    ]
    assert colours("d.png", 40, (1, 0), (1, 1), (2, 1)) == rgb(render.RED, render.BLUE, render.WALL)


def test_diff_of_folders_names_missing_and_damaged_maps(cli, folder):
    write_world(folder / "server", {"Map/c.map": text_map(".")})
    write_world(folder / "client", {"Map/b.map": b""})
    outcome = cli("map", "diff", "server", "client/Map")
    assert "b.map: the file is empty" in outcome.out
    assert outcome.out.endswith("Only in A: c.map\nCompared 2 maps: 1 different.\n")


def test_a_real_client_matches_its_own_server_but_not_another(cli, pack, folder):
    client = pack("mir2-release-en") / "Client"
    assert cli("map", "diff", pack("mir2-release-en"), client).code == 0
    assert cli("map", "diff", pack("mirserver-1.76"), client, "--png", "out").code == 1
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["I001.png", "I002.png"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("info nowhere", "which has: town, marsh"),
        ("info gone.map", "gone.map: No such file"),
        ("info a.map --cell 3,0", "outside the 3x2 map"),
        ("render a.map --scale 0", "scale must be from 1"),
        ("render a.map -o a.map", "must end in .png"),
        ("render a.map -o no/folder.png", "No such file"),
        ("convert a.map b.map", "add --force"),
        ("convert a.map c.map --set world.slow_front_images=70000", "from 1 to 32767"),
        ("diff a.map .", "two files or two folders"),
    ],
)
def test_a_mistake_gets_one_clear_message(cli, arguments, complaint):
    outcome = cli("map", *arguments.split())
    assert outcome.code == 2
    assert complaint in outcome.err
