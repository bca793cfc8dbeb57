import sqlite3
import struct
from contextlib import closing

import pytest

from m2sim.definitions import MonsterKind
from m2sim.formats.paradox import parse_paradox
from m2sim.formats.world import load_world
from tests.formats.folders import write_world

DEER = MonsterKind("梅花鹿", 100_000, 900, hostile=False, race_image=0, appearance=0)
NAME, NUMBER = 1, 6  # Paradox's column types


def paradox(**columns):
    """One row. Each column is its type and its bytes."""
    header = bytearray(0x78)
    record = b"".join(value for _, value in columns.values())
    struct.pack_into("<HHxBI4xH", header, 0, len(record), 512, 1, 1, 1)
    header[0x21], header[0x39] = len(columns), 12
    header += bytes(byte for kind, value in columns.values() for byte in (kind, len(value)))
    header += bytes(4 + 4 * len(columns) + 261) + "".join(f"{name}\0" for name in columns).encode()
    return bytes(header).ljust(512, b"\0") + struct.pack("<HHh", 0, 0, 0) + record


def number(hexadecimal):
    return NUMBER, bytes.fromhex(hexadecimal.ljust(16, "0"))


def sqlite(folder, script):
    with closing(sqlite3.connect(folder / "made.db")) as database:
        database.executescript(script)
    return (folder / "made.db").read_bytes()


def load(folder, table):
    return load_world(write_world(folder / "Mir200", {"../mud2/db/Monster.DB": table}))


def test_a_boss_keeps_all_its_hit_points(tmp_path):
    castle = "[Defense]\nCastleMap=a\nMainDoorX=1\nMainDoorY=1\nMainDoorHP=200000"
    files = {"Envir/Castle/SabukW.txt": castle}
    world = load_world(write_world(tmp_path, files, Monsters="Boss hostile 100000")).definition
    assert (world.monster_kinds["boss"].hp, world.fortifications[0].hp) == (100_000, 200_000)


def test_paradox_columns_of_floats_are_read(tmp_path):
    name = NAME, "梅花鹿".encode("gbk")
    table = paradox(Name=name, Race=number("C04A"), HP=number("C0F86A"), WALK_SPD=number("C08C2"))
    loaded = load(tmp_path, table)
    assert (loaded.definition.monster_kinds, loaded.findings) == ({"梅花鹿": DEER}, [])
    assert parse_paradox(paradox(HP=number("4007FFFFFFFFFFFF"))) == [{"hp": -1.5}]


@pytest.mark.parametrize("name", ["'梅花鹿'", f"CAST(x'{'梅花鹿'.encode('gbk').hex()}' AS TEXT)"])
def test_a_sqlite_table_is_read_and_its_folder_left_alone(tmp_path, name):
    script = f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE MONSTER (Name, Race, HP, Walk_Spd, Appr);
        INSERT INTO MONSTER VALUES ({name}, 52, 100000, '900', NULL);
    """
    loaded = load(tmp_path, sqlite(tmp_path, script))
    assert (loaded.definition.monster_kinds, loaded.findings) == ({"梅花鹿": DEER}, [])
    assert [path.name for path in (tmp_path / "mud2" / "db").iterdir()] == ["Monster.DB"]


@pytest.mark.parametrize(
    ("select", "complaint"),
    [
        ("Items AS SELECT 1", "no table called Monster"),
        ("Monster AS SELECT 'Rat' Title", "no column called Name"),
        ("Monster AS SELECT 'Rat' Name, 81 Race, 500 Walk_Spd", "No column called hp"),
        ("Monster AS SELECT 'Rat' Name, 81 Race, 'x' HP, 1 Walk_Spd", "hp of Rat cannot be 'x'"),
        ("Monster AS SELECT 'Rat' Name, 81 Race, 9e999 HP, 1 Walk_Spd", "so it is 2147483647"),
        ("Monster AS SELECT 'Rat' Name, 81 Race, '1.200' HP, 1 Walk_Spd", "'1.200', so it is 1"),
        ("Monster AS SELECT 'Rat' Name, 81 Race, -5 HP, 1 Walk_Spd", "cannot be '-5', so it is 1"),
    ],
)
def test_what_a_table_lacks_is_named(tmp_path, select, complaint):
    (finding,) = load(tmp_path, sqlite(tmp_path, f"CREATE TABLE {select}")).findings
    assert complaint in finding.message


@pytest.mark.parametrize(
    ("table", "complaint"),
    [(b"SQLite format 3\0" + bytes(99), "damaged"), (b"\0\1\0\0Standard Jet DB", "Access")],
)
def test_a_table_that_cannot_be_read_is_named_for_what_it_is(tmp_path, table, complaint):
    (finding,) = load(tmp_path, table).findings
    assert finding.kind == "file_unreadable" and complaint in finding.message


@pytest.mark.parametrize(
    ("setup", "hp", "kinds"),
    [
        ("UseSqliteDB=1\nSqliteDBName=D:\\MirServer\\Mud2\\DB\\ApexM2.DB", 777, []),
        ("usesqlitedb=True\nSqliteDBName=apexm2.db", 777, []),
        ("UseSqliteDB=0\nSqliteDBName=ApexM2.DB", 111, []),
        ("UseSqliteDB=1", 111, ["setting_invalid"]),
        ("UseSqliteDB=1\nSqliteDBName=D:\\Gone.DB", None, ["file_unreadable"]),
    ],
)
@pytest.mark.parametrize("section", ["Server", "Setup"])
def test_the_table_that_the_settings_choose_is_read(tmp_path, section, setup, hp, kinds):
    script = "DROP TABLE IF EXISTS Monster; CREATE TABLE Monster AS SELECT 'Rat' Name, 81 Race, "
    new, old = (sqlite(tmp_path, f"{script} {it} HP, 500 Walk_Spd") for it in (777, 111))
    files = {"../mud2/db/ApexM2.DB": new, "!Setup.txt": f"[{section}]\n{setup}"}
    write_world(tmp_path / "Mir200", files)
    loaded = load(tmp_path, old)
    assert getattr(loaded.definition.monster_kinds.get("rat"), "hp", None) == hp
    assert [finding.kind for finding in loaded.findings] == kinds


def test_changes_that_are_still_in_sqlites_log_are_named(tmp_path):
    write_world(tmp_path / "Mir200", {"../mud2/db/Monster.DB-wal": "changes"})
    (finding,) = load(tmp_path, sqlite(tmp_path, "CREATE TABLE Monster (Name)")).findings
    assert finding.file.endswith("-wal")


def test_a_look_that_the_wire_cannot_carry_is_named(tmp_path):
    (finding,) = load_world(write_world(tmp_path, Monsters="Rat hostile 5 - 300 7")).findings
    assert "race_image of Rat cannot be '300', so it is 255" in finding.message
