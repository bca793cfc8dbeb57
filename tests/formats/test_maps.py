import codecs
import hashlib
import struct
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m2sim.formats import FormatError, load_map
from m2sim.formats.maps import probe_map
from m2sim.formats.text_maps import grid_from_rows, parse_text_map
from tests.formats.folders import damaged, expected, text_map

KEY = 0xAA38
TEXT = text_map(".#S 1G.")


def u16(*values):
    return struct.pack(f"<{len(values)}H", *values)


def binary(header, header_bytes, cell_bytes, floor, ground_wall, front_wall, door):
    """A 3x2 map, column by column, with walls at 1,0 and 2,1 and a door at 0,1."""
    cells = [floor, door, ground_wall, floor, floor, front_wall]
    return header.ljust(header_bytes, b"\0") + b"".join(c.ljust(cell_bytes, b"\0") for c in cells)


def wemade_2010(stated_key):
    header = b"\x10Map 2010 Ver 1.0\0\0\0\0" + u16(3 ^ KEY, stated_key, 2 ^ KEY)
    floor, front_wall = u16(0, 0, 0, KEY), u16(KEY, KEY, 0, KEY ^ 0x8000)
    return binary(header, 54, 15, floor, u16(0, KEY ^ 0x2000, 0, KEY), front_wall, floor + b"\x85")


CLASSIC_CELLS = (
    u16(0, 0x8000, 0, 1),
    u16(0x8000),
    u16(0, 0, 0x8000),
    u16(7, 0, 9, 0x385, 0x504, 6),
)
MIR3_CELLS = (b"\x03", b"\x02", b"\x01", b"\x07")
SHANDA = u16(3, 2) + b"\x0fLegend of mir\r\n"
SAMPLES = {
    "classic-12": binary(u16(3, 2), 52, 12, *CLASSIC_CELLS),
    "shanda-12": binary(SHANDA, 52, 12, *CLASSIC_CELLS),
    "shanda-14": binary(SHANDA, 52, 14, *CLASSIC_CELLS),
    "shanda-36": binary(SHANDA, 52, 36, *CLASSIC_CELLS),
    "wemade2010-15": wemade_2010(KEY),
    "antihack-12": binary(
        b"\x15Mir2 AntiHack".ljust(31) + u16(3 ^ 77, 77, 2 ^ 77),
        *(64, 12, b"", u16(0x8000), u16(0, 0x8000), u16(0, 0, 0, 0x85)),
    ),
    "heroes-15": binary(
        b"\x0dLegend of mir".ljust(21) + u16(3, 0, 2),
        *(54, 15, b"", u16(0x8000), u16(0, 0, 0, 0x8000), bytes(8) + b"\x85"),
    ),
    "crystal-26": binary(
        b"\x01\x00C#" + u16(3, 2),
        *(8, 26, b"", u16(0, 0, 0x2000), bytes(12) + u16(0x8000), bytes(14) + b"\x85"),
    ),
    "wemade-mir3-14": binary(bytes(22) + u16(3, 2), 28 + 3 * 2 * 1, 14, *MIR3_CELLS),
    "shanda-mir3-20": binary(b"\x0f(C) SNDA, MIR3." + u16(3, 2), 40, 20, *MIR3_CELLS),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "x.map"

    def save(content):
        path.write_bytes(content)
        return path

    return save


@pytest.mark.slow
def test_every_real_map_has_its_expected_terrain(shared, pack):
    rows = expected(shared, "maps")
    assert len(rows) == 831
    for row in rows:
        grid = load_map(pack(row["pack"]) / row["file"])
        assert row == row | {
            "variant": grid.variant,
            "width": str(grid.width),
            "height": str(grid.height),
            "walkable_cells": str(np.count_nonzero(~grid.blocked)),
            "door_cells": str(np.count_nonzero(grid.door_numbers)),
            "blocked_sha256": hashlib.sha256(grid.blocked.tobytes()).hexdigest(),
        }


def test_a_real_door_switches_the_portal_beside_it(pack):
    grid = load_map(pack("mirserver-1.76") / "Mir200/Map/11.map")
    (door,) = grid.closed_doors_beside((228, 268))
    assert door.cells == ((228, 267), (229, 267), (229, 268))
    assert grid.is_free((228, 268))


@pytest.mark.parametrize("variant", SAMPLES)
@pytest.mark.parametrize("trailing", [b"", b"extra"])
def test_each_variant_gives_the_same_walls_and_door(saved, variant, trailing):
    grid = load_map(saved(SAMPLES[variant] + trailing * (SHANDA not in SAMPLES[variant])))
    assert grid.variant == variant
    assert grid.blocked.tolist() == [[False, True, False], [False, False, True]]
    assert grid.door_numbers.tolist() == [[0, 0, 0], [0 if "mir3" in variant else 5, 0, 0]]


def test_a_false_2010_key_is_seen_through(saved):
    honest = load_map(saved(wemade_2010(KEY)))
    assert load_map(saved(wemade_2010(0x48C0))).fingerprint() == honest.fingerprint()


def test_a_classic_map_256_wide_is_not_taken_for_mir3(saved):
    header = u16(256, 1).ljust(22, b"\0") + u16(2, 2)
    assert load_map(saved(header.ljust(52 + 256 * 14, b"\0"))).variant == "classic-12"


def test_cells_show_their_fields_and_named_front_images_are_slow(saved):
    grid = load_map(saved(SAMPLES["classic-12"]), slow_front_images=[9, 10**30])
    assert grid.cell(0, 1)._asdict() == {
        **{"blocked": False, "slow": True, "door_index": 5, "door_open": False},
        **{"back_image": 7, "front_image": 9, "door_offset": 3},
        **{"animation_frame": 4, "animation_tick": 5, "area": 6},
    }
    assert Counter(grid.slow.flat)[True] == 1


@pytest.mark.parametrize("reader", [load_map, probe_map])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "empty"),
        (SAMPLES["classic-12"][:-1], "123 bytes, but a 3x2 classic-12 map takes 124"),
        (wemade_2010(0x48C0)[:-1], "3x2 wemade2010-15 map takes 144"),
        (SAMPLES["shanda-36"][:-100], "168 bytes, but a 3x2 Shanda map takes exactly 124, 136 or"),
        (SAMPLES["shanda-12"] + b"extra", "truncated or padded"),
        (b"\x03", "header alone takes 52|text map starts"),
        (u16(60000, 60000) + bytes(99), "claims 60000x60000"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 3052\n", "LFS.*3052"),
        (b"<html>Not found</html>", "text map starts with"),
        (TEXT[:-4].encode(), "3x2 cells in 2 rows, but the file has 1"),
        (TEXT[:-2].encode(), "line 6 has 2 cells, but the width is 3"),
        (TEXT.replace("G", "x").encode(), "line 6, column 2: 'x'"),
        (TEXT.replace("3", "99999").encode(), "claims 99999x2"),
    ],
)
def test_a_damaged_map_is_refused_by_name(saved, reader, content, complaint):
    with pytest.raises(FormatError, match=rf"x\.map: .*({complaint})"):
        reader(saved(content))


def test_a_missing_map_is_refused_by_name(tmp_path):
    with pytest.raises(FormatError, match=r"gone\.map: No such file"):
        load_map(str(tmp_path / "gone.map"))


def test_every_letter_of_a_text_map_has_its_meaning():
    grid = parse_text_map(text_map(".G@OTWS19"))
    assert grid.blocked.tolist() == [[0, 0, 1, 1, 1, 1, 0, 0, 0]]
    assert grid.slow.tolist() == [[0, 0, 0, 0, 0, 0, 1, 0, 0]]
    assert grid.door_numbers.tolist() == [[0, 0, 0, 0, 0, 0, 0, 1, 9]]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r").encode(),
        ("\n" + TEXT.upper().replace("\n", " \n\n")).encode(),
    ],
)
def test_a_text_map_reads_the_same_however_it_was_saved(saved, content):
    assert load_map(saved(content)).fingerprint() == grid_from_rows(".#S\n1..").fingerprint()


def test_a_benchmark_map_loads(shared):
    grid = load_map(shared / "data/movingai/den520d.map")
    rows = (shared / "data/movingai/den520d.map").read_text().split("map\n")[1]
    assert (grid.width, grid.height) == (256, 257)
    assert np.count_nonzero(~grid.blocked) == rows.count(".")


@pytest.mark.slow
@settings(max_examples=400)
@given(st.sampled_from([*SAMPLES.values(), TEXT.encode()]).flatmap(damaged))
def test_a_mutated_map_is_a_grid_or_a_named_error_and_the_probe_agrees(saved, content):
    path = saved(content)
    try:
        grid = load_map(path)
    except FormatError as error:
        assert str(error).startswith(str(path))
        with pytest.raises(FormatError):
            probe_map(path)
    else:
        probe_map(path)
        assert 0 < grid.width * grid.height <= len(content)


@pytest.mark.slow
def test_reading_files_needs_no_heavy_library():
    code = "import sys, m2sim.formats; print({'numba', 'scipy', 'PIL', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
