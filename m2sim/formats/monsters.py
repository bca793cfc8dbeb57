"""The monster table: a real pack's Monster.DB, or Monsters.txt in our own worlds."""

import math
import os
import re
from dataclasses import replace
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any

from m2sim.definitions import MonsterKind
from m2sim.formats import sqlite_table
from m2sim.formats.files import FormatError, find, find_file, listing, naming, read_bounded
from m2sim.formats.lines import Entry, Line, Reader, excerpt, whole
from m2sim.formats.paradox import Row, parse_paradox

MIN_STEP_MS = 200  # the original's floor for WALK_SPD
MAX_STEP_MS = 600_000
MAX_HP = 2**31 - 1  # as in the original; clients are shown a share of 16 bits
MAX_WORD = 0xFFFF  # appearances travel as 16 bits

# name: (hostile, mobile)
_BEHAVIOURS = {
    "hostile": (True, True),
    "passive": (False, True),
    "rooted": (True, False),
    "still": (False, False),
}
_FIRST_HOSTILE_RACE = 80
_RACES = {
    11: "still",  # guard
    12: "still",  # guard
    53: "hostile",  # wolf
    55: "still",  # training dummy
    85: "rooted",  # man-eating plant
    103: "rooted",  # hive
    107: "rooted",  # centipede king
    110: "still",  # castle gate
    111: "still",  # castle wall
    112: "still",  # archer guard
    115: "rooted",  # red moon evil
    116: "rooted",  # spider nest
    120: "still",  # football
}
# The columns that we read, and their limits.
_COLUMNS = {
    "race": (0, MAX_WORD),
    "hp": (1, MAX_HP),
    "walk_spd": (MIN_STEP_MS, MAX_STEP_MS),
    "walkstep": (1, MAX_WORD),
    "walkwait": (0, MAX_WORD),
    "raceimg": (0, 0xFF),
    "appr": (0, MAX_WORD),
}
_FIELDS = {"hp": "hp", "walk_spd": "step_ms", "raceimg": "race_image", "appr": "appearance"}
_EMPTY_CELL = re.compile(rf"\b({'|'.join(_BEHAVIOURS)})\b.*\t *\t", re.IGNORECASE)
_TABLE_FOLDERS = ("mud2/db", "mud2", "db", "sql", ".")
_UNREAD_FORMS = {".mdb": "an Access", ".accdb": "an Access", ".sql": "a MySQL"}


def read_monster_kinds(reader: Reader, chosen: Entry[str] | None) -> dict[str, MonsterKind]:
    """The kinds by lower-case name. Monsters.txt adds to the table and overrides it.

    `chosen` is the table that the folder's settings name in place of Monster.DB.
    """
    kinds: dict[str, MonsterKind] = {}
    if path := _find_table(reader, chosen):
        whole_file = Line(reader.name_of(path), 0)
        try:
            with naming(Path(whole_file.file)):
                rows = _rows(reader, path)
        except FormatError as error:
            reader.note(whole_file, "file_unreadable", str(error))
            rows = []
        for column in ("race", "hp", "walk_spd"):
            if rows and not any(column in row for row in rows):
                lowest = _COLUMNS[column][0]
                message = f"No column called {column} holds numbers, so every kind gets {lowest}."
                reader.note(whole_file, "monster_value_changed", message)
        for row in rows:
            if name := str(row.get("name", "")).strip(" "):
                kind = _kind_from_numbers(name, _numbers(reader, whole_file, name, row))
                kinds.setdefault(name.lower(), kind)
    form = f"name {'|'.join(_BEHAVIOURS)} hp [step_ms [race_image appearance]]"
    entries = reader.entries("Monsters.txt", _kind_from_line, "monster", form)
    for line, (kind, row) in reader.last_of_each(entries, lambda item: item[0].name):
        if len(line.fields()) < 6 and _EMPTY_CELL.search(line.text):
            read = ", ".join(f"{_FIELDS[column]} {value}" for column, value in row.items())
            message = f"Two tabs count as one, so {kind.name} gets {read}. Leave no cell empty."
            reader.note(line, "monster_value_changed", message)
        numbers = _numbers(reader, line, kind.name, row)
        given: dict[str, Any] = {_FIELDS[column]: numbers[column] for column in row}
        kinds[kind.name.lower()] = replace(kind, **given)
    return kinds


def describe_missing_table(reader: Reader) -> str:
    """Why there is no table. It names any that was found in a format that we do not read."""
    for folder in _table_folders(reader.envir):
        for path in listing(folder).values():
            if form := _UNREAD_FORMS.get(path.suffix.lower()):
                return f"{reader.name_of(path)} is {form} database, which m2sim does not read."
    return "No monster table was found (Access and MySQL tables are not read)."


def _find_table(reader: Reader, chosen: Entry[str] | None) -> Path | None:
    """A chosen path is of the writer's machine, so the longest end of it that exists is taken."""
    parts = PureWindowsPath(chosen.item if chosen else "Monster.DB").parts[-4:]
    for start, folder in product(range(len(parts)), _table_folders(reader.envir)):
        if path := find_file(folder, "/".join(parts[start:])):
            return path
    if chosen:
        message = f"The monster table {excerpt(chosen.item)} is missing. Put it in Mud2/DB."
        reader.note(chosen.line, "file_unreadable", message)
    return None


def _table_folders(envir: Path) -> list[Path]:
    """The usual places, beside the Mir200 folder and inside it."""
    bases = [base for base in (envir.parent.parent, envir.parent) if os.access(base, os.R_OK)]
    return [folder for base in bases for name in _TABLE_FOLDERS if (folder := find(base, name))]


def _rows(reader: Reader, path: Path) -> list[Row]:
    raw = read_bounded(path)
    if raw.startswith(sqlite_table.SIGNATURE):
        rows = sqlite_table.read_sqlite_monsters(path, reader.encoding_of)
        if (log := find_file(path.parent, f"{path.name}-wal")) and log.stat().st_size:
            message = "These changes to the table are not read. Close the program that has it open."
            reader.note(Line(reader.name_of(log), 0), "file_unreadable", message)
    elif raw[4:].startswith((b"Standard Jet DB", b"Standard ACE DB")):
        raise FormatError("this is an Access database, which m2sim does not read.")
    else:
        rows = parse_paradox(raw, reader.code_page)
    if rows and not any("name" in row for row in rows):
        raise FormatError("the table has no column called Name.")
    return rows


def _numbers(reader: Reader, line: Line, name: str, row: Row) -> dict[str, int]:
    """Each column within its limits."""
    numbers = {}
    for column, (low, high) in _COLUMNS.items():
        written = row.get(column) or 0
        try:
            value = float(written)
        except ValueError:
            value = math.nan
        numbers[column] = round(min(value, high)) if value >= low else low
        # Real tables are full of numbers that are too small, which the original raises too.
        is_usual = 0 <= value < low and (column not in row or (column != "hp" and not line.number))
        if value != numbers[column] and not is_usual:
            message = (
                f"The {_FIELDS.get(column, column)} of {name} cannot be {excerpt(str(written))}, "
                f"so it is {numbers[column]}. Write a number from {low} to {high}."
            )
            reader.note(line, "monster_value_changed", message)
    return numbers


def _kind_from_numbers(name: str, numbers: dict[str, int]) -> MonsterKind:
    usual = "hostile" if numbers["race"] >= _FIRST_HOSTILE_RACE else "passive"
    hostile, mobile = _BEHAVIOURS[_RACES.get(numbers["race"], usual)]
    return MonsterKind(
        name,
        hp=numbers["hp"],
        step_ms=numbers["walk_spd"],
        rest_after_steps=numbers["walkstep"] + 1 if numbers["walkwait"] else 0,
        rest_ms=numbers["walkwait"],
        hostile=hostile,
        mobile=mobile,
        race_image=numbers["raceimg"],
        appearance=numbers["appr"],
    )


def _kind_from_line(line: Line) -> tuple[MonsterKind, Row]:
    """The name and behaviour, and the numbers that the line gives, by their column in a table."""
    name, behaviour, hp, *rest = line.fields()
    if behaviour.lower() not in _BEHAVIOURS:
        raise ValueError
    hostile, mobile = _BEHAVIOURS[behaviour.lower()]
    row: Row = {"hp": whole(hp)}
    if rest and rest[0] != "-":
        row["walk_spd"] = whole(rest[0])
    if rest[1:]:
        row["raceimg"], row["appr"] = map(whole, rest[1:])
    return MonsterKind(name, hostile=hostile, mobile=mobile), row
