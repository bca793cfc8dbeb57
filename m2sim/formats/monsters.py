"""The monster table: a real pack's Paradox Monster.DB, or Monsters.txt in our own worlds."""

import os
from dataclasses import replace
from pathlib import Path

from m2sim.definitions import MonsterKind
from m2sim.formats.files import FormatError, find, find_file, listing, naming, read_bounded
from m2sim.formats.lines import Line, Reader, whole
from m2sim.formats.paradox import Row, parse_paradox

MIN_STEP_MS = 200  # the original's floor for WALK_SPD
MAX_STEP_MS = 600_000
MAX_WORD = 0xFFFF  # hit points and appearances travel as 16 bits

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
_TABLE_FOLDERS = ("mud2/db", "mud2", "db", "sql", ".")
_UNREAD_FORMS = {".mdb": "an Access", ".accdb": "an Access", ".sql": "a MySQL"}


def read_monster_kinds(reader: Reader) -> dict[str, MonsterKind]:
    """The kinds by lower-case name. Monsters.txt adds to Monster.DB and overrides it."""
    kinds: dict[str, MonsterKind] = {}
    tables = (find_file(folder, "Monster.DB") for folder in _table_folders(reader.envir))
    if path := next(filter(None, tables), None):
        name = reader.name_of(path)
        try:
            with naming(Path(name)):
                for row in parse_paradox(read_bounded(path)):
                    if (kind := _kind_from_row(row)).name:
                        kinds.setdefault(kind.name.lower(), kind)
        except FormatError as error:
            reader.note(Line(name, 0), "file_unreadable", f"{error} Copy it again.")
    form = f"name {'|'.join(_BEHAVIOURS)} hp [step_ms [race_image appearance]]"
    for _, kind in reader.entries("Monsters.txt", _kind_from_line, "monster", form):
        kinds[kind.name.lower()] = kind
    return kinds


def describe_missing_table(reader: Reader) -> str:
    """Why there is no table, naming one that is there in a form we do not read."""
    for folder in _table_folders(reader.envir):
        for path in listing(folder).values():
            if form := _UNREAD_FORMS.get(path.suffix.lower()):
                return f"{reader.name_of(path)} is {form} database, which m2sim does not read."
    return "No monster table was found (Access and MySQL tables are not read)."


def _table_folders(envir: Path) -> list[Path]:
    """The usual places, beside the Mir200 folder and inside it."""
    bases = [base for base in (envir.parent.parent, envir.parent) if os.access(base, os.R_OK)]
    return [folder for base in bases for name in _TABLE_FOLDERS if (folder := find(base, name))]


def _kind_from_row(row: Row) -> MonsterKind:
    def number(column: str, low: int = 0, high: int = MAX_WORD) -> int:
        value = row.get(column)
        return min(max(value, low), high) if isinstance(value, int) else low

    race = number("race")
    usual = "hostile" if race >= _FIRST_HOSTILE_RACE else "passive"
    hostile, mobile = _BEHAVIOURS[_RACES.get(race, usual)]
    rest_ms = number("walkwait")
    return MonsterKind(
        str(row.get("name", "")).strip(" "),
        hp=number("hp", low=1),
        step_ms=number("walk_spd", MIN_STEP_MS, MAX_STEP_MS),
        rest_after_steps=number("walkstep", low=1) + 1 if rest_ms else 0,
        rest_ms=rest_ms,
        hostile=hostile,
        mobile=mobile,
        race_image=number("raceimg", high=0xFF),
        appearance=number("appr"),
    )


def _kind_from_line(line: Line) -> MonsterKind:
    name, behaviour, hp, *rest = line.fields()
    if behaviour.lower() not in _BEHAVIOURS:
        raise ValueError
    hostile, mobile = _BEHAVIOURS[behaviour.lower()]
    kind = MonsterKind(name, min(max(whole(hp), 1), MAX_WORD), hostile=hostile, mobile=mobile)
    if rest and rest[0] != "-":
        kind = replace(kind, step_ms=min(max(whole(rest[0]), MIN_STEP_MS), MAX_STEP_MS))
    if rest[1:]:
        image, appearance = map(whole, rest[1:])
        kind = replace(kind, race_image=min(image, 0xFF), appearance=min(appearance, MAX_WORD))
    return kind
