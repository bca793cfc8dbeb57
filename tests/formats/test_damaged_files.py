import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m2sim.formats import FormatError
from m2sim.formats.pack import read_pack
from m2sim.formats.paradox import parse_paradox
from m2sim.formats.world import load_world
from m2sim.maptools.checks import check_pack
from tests.formats.folders import damaged, write_world


def paradox(next_of_first=0):
    """Two rows in two blocks, the second block being the first of the chain."""
    header = bytearray(0x78)
    struct.pack_into("<HHxBI4xH", header, 0, 8, 512, 1, 2, 2)
    header[0x21], header[0x39] = 2, 12
    header += bytes([1, 6, 3, 2]) + bytes(4 + 8 + 261) + b"Name\0RACE\0"
    first = struct.pack("<HHh", next_of_first, 2, 0) + b"Bat\0\0\0\0\0"
    second = struct.pack("<HHh", 1, 0, 0) + "鹿".encode("gbk") + b"\0\0\0\0\x80\x34"
    return bytes(header).ljust(512, b"\0") + first.ljust(1024, b"\0") + second


FILES = {
    "Envir/MapInfo.txt": b"[a A 0] FB(6,x)\n[c|b B]\n[<b>d]\na 1,2 -> c 3 0\nloadmapinfo x\n",
    "Envir/MonGen.txt": b'a 1 1 "Big Rat" 2 3 4 50\nloadgen x\nc 2 2 Bat 0 1\n',
    "Envir/StartPoint.txt": b"a 0 0\nc 1 1 0 10\n",
    "Envir/Merchant.txt": b"shop a 2 2 Ann 4 11 0\n",
    "Envir/Npcs.txt": b"Bob 0 a 3 2 4 8\n",
    "Envir/GuardList.txt": b"Guard a [2,1] : 7\n",
    "Envir/Monsters.txt": b'"Big Rat" hostile 9 500 19 70\n',
    "Envir/Patrols.txt": b"Bob a 0,0 4,2\n",
    "Envir/Landmarks.txt": b"well a 2 1\n",
    "Envir/Castle/SabukW.txt": b"[Defense]\nCastleMap=a\nMainDoorX=1\nMainDoorY=2\nMainDoorHP=9\n",
    "!Setup.txt": b"[Setup]\nWalkIntervalTime=500\nRunMon=1\n",
    "mud2/db/Monster.DB": paradox(),
}


def test_a_paradox_table_is_read_along_its_chain_and_nulls_are_left_out():
    assert parse_paradox(paradox()) == [{"name": "鹿", "race": 52}, {"name": "Bat"}]


@pytest.mark.parametrize("table", [paradox(next_of_first=2), paradox()[:-1], paradox()[:200], b""])
def test_a_looping_or_truncated_table_is_refused(table):
    with pytest.raises(FormatError, match="truncated"):
        parse_paradox(table)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_a_mutated_file_gives_a_playable_world_or_a_named_error(tmp_path, name):
    folder = write_world(tmp_path / "Mir200", FILES)

    @settings(max_examples=20)
    @given(damaged(FILES[name]) | damaged(FILES[name], within=0x80) | st.binary())
    def mutate(content):
        (folder / name).write_bytes(content)
        findings = check_pack(read_pack(folder))
        assert all(finding.severity and finding.message for finding in findings)
        if any(finding.kind == "no_start_point" for finding in findings):
            with pytest.raises(FormatError, match="No start point"):
                load_world(folder)
        else:
            world = load_world(folder).definition
            assert all(world.load_grid(map_id) for map_id, _ in world.start_points)
            assert all(0 < spawn.count <= 10_000 and spawn.kind.hp for spawn in world.spawns)

    mutate()
