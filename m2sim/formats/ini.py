"""The two INI files of a pack: the engine's settings and the castle.

configparser will not do: real files repeat keys and hold stray lines, and findings need lines.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from m2sim.definitions import Fortification, MonsterKind, PackRules, Place
from m2sim.formats.files import find, find_file
from m2sim.formats.lines import Entry, Line, Reader, excerpt, whole
from m2sim.formats.look_alikes import to_ascii

MAX_INTERVAL_MS = 60_000
MAX_NUMBER = 999_999_999

_RUN_THROUGH = {
    "RunHuman": "players",
    "RunMon": "monsters",
    "RunNpc": "npcs",
    "RunGuard": "guards",
}
# Later engines' switches to another monster table, each with the key that names its file.
_TABLE_KEYS = {"UseSqliteDB": "SqliteDBName", "UseAccessDB": "AccessFileName"}
# The prefix of each part's keys, and its hit points and appearance unless the pack gives them.
_CASTLE_PARTS = {
    "MainDoor": MonsterKind("", hp=10_000, appearance=900),
    "LeftWall": MonsterKind("", hp=5000, appearance=901),
    "CenterWall": MonsterKind("", hp=5000, appearance=902),
    "RightWall": MonsterKind("", hp=5000, appearance=903),
}


def _retyped(line: Line) -> str:
    """With look-alikes for `=`, brackets and spaces put right. A value's text stays as it is."""
    key, equals, value = line.text.replace("＝", "=", 1).partition("=")
    return to_ascii(key) + equals + value.strip()


class _Section:
    """One section's values, in any letter case. As on Windows, a key's first value counts."""

    def __init__(self, reader: Reader, lines: Iterable[Line], name: str = "") -> None:
        """With no `name`, it holds the keys of all sections."""
        self._reader = reader
        self.entries: dict[str, Entry[str]] = {}
        self._advice = f", under [{name}]" if name else ""
        self._misplaced: dict[str, Line] = {}  # lines with no `=` or in another section, by key
        inside = False
        for line in lines:
            key, equals, value = (part.strip(' \t"') for part in _retyped(line).partition("="))
            if key.startswith("["):
                inside = key[1:].partition("]")[0].strip().lower() == name.lower()
            elif (inside or not name) and equals and value:
                self.entries.setdefault(key.lower(), Entry(line, value))
            elif value or not equals:
                self._misplaced.setdefault(re.split(r"[ \t:]", key.lower())[0], line)

    def _entry(self, key: str) -> Entry[str] | None:
        entry = self.entries.get(key.lower())
        if not entry and (line := self._misplaced.pop(key.lower(), None)):
            message = f"This line is ignored. Write it as {key}=VALUE{self._advice}."
            self._reader.note(line, "setting_invalid", message)
        return entry

    def text(self, key: str, default: str) -> str:
        entry = self._entry(key)
        return entry.item if entry else default

    def number(self, key: str, low: int = 0, high: int = MAX_NUMBER) -> int | None:
        if not (entry := self._entry(key)):
            return None
        try:
            if low <= (value := whole(entry.item)) <= high:
                return value
        except ValueError:
            pass
        advice = f"Write a whole number from {low} to {high}."
        message = f"{key} cannot be {excerpt(entry.item)}, so it is ignored. {advice}"
        self._reader.note(entry.line, "setting_invalid", message)
        return None

    def need_both(self, first: str, second: str) -> None:
        for key, other in (first, second), (second, first):
            if (entry := self.entries.get(key.lower())) and other.lower() not in self.entries:
                message = f"{key} is ignored without {other}. Add that."
                self._reader.note(entry.line, "setting_invalid", message)

    def flag(self, key: str) -> bool:
        word = self.text(key, "false").lower()
        return word == "true" if word in ("true", "false") else bool(self.number(key))


class Setup(NamedTuple):
    """What the engine's settings file says."""

    rules: PackRules
    envir: Path
    map_folder: Path | None
    monster_table: Entry[str] | None  # a path on the writer's machine, to use for Monster.DB


def read_setup(reader: Reader) -> Setup:
    root = reader.envir.parent
    lines = list(reader.lines_of(find_file(root, "!Setup.txt", "Server.conf")))
    setup, anywhere = _Section(reader, lines, "Setup"), _Section(reader, lines)
    everyone = setup.flag("DiableHumanRun")  # the engine's spelling; true allows running through
    rules = PackRules(
        walk_ms=setup.number("WalkIntervalTime", 1, MAX_INTERVAL_MS),
        run_ms=setup.number("RunIntervalTime", 1, MAX_INTERVAL_MS),
        run_through=frozenset(
            who for key, who in _RUN_THROUGH.items() if everyone or setup.flag(key)
        ),
    )

    def folder(key: str, usual: str) -> Path | None:
        """Only the last part of the path counts, because the rest is of the writer's machine."""
        name = PureWindowsPath(anywhere.text(key, usual)).name
        if name.lower() != usual.lower() and not ((path := find(root, name)) and path.is_dir()):
            message = f"There is no folder {excerpt(name)} beside this file, so {usual} is read."
            reader.note(anywhere.entries[key.lower()].line, "setting_invalid", message)
            name = usual
        return find(root, name)

    table = None
    for switch, key in _TABLE_KEYS.items():
        if anywhere.flag(switch):
            anywhere.need_both(switch, key)
            table = table or anywhere.entries.get(key.lower())
    return Setup(rules, folder("EnvirDir", "Envir") or reader.envir, folder("MapDir", "Map"), table)


def read_castle(reader: Reader, kinds: Mapping[str, MonsterKind]) -> list[Entry[Fortification]]:
    """The gate and walls of every castle. One that is saved as broken has 0 hit points."""
    parts = []
    for path in _castle_files(reader):
        defense = _Section(reader, reader.lines_of(path), "Defense")
        for prefix, usual in _CASTLE_PARTS.items():
            x, y, hp = (defense.number(prefix + key) for key in ("X", "Y", "HP"))
            if x is None or y is None:
                defense.need_both(f"{prefix}X", f"{prefix}Y")
                continue
            name = defense.text(f"{prefix}Name", prefix)
            kind = kinds.get(name.lower(), usual)
            part = Fortification(
                name,
                Place(defense.text("CastleMap", "3"), (x, y)),  # the original's default map
                kind.hp if hp is None else hp,
                is_gate=prefix == "MainDoor",
                is_open=defense.flag(f"{prefix}Open"),
                appearance=kind.appearance,
            )
            parts.append(Entry(defense.entries[f"{prefix}X".lower()].line, part))
    return parts


def _castle_files(reader: Reader) -> list[Path]:
    root = reader.envir.parent
    paths = []
    for line in reader.lines_of(find_file(root, "Castle/List.txt")):
        paths.append(find_file(root, name := f"Castle/{line.text}/SabukW.txt"))
        if not paths[-1]:
            reader.note(line, "setting_invalid", f"{excerpt(name)} is missing. Remove this line.")
    if not any(paths):
        usual = ("Envir/Castle/SabukW.txt", "Castle/0/SabukW.txt", "Castle/SabukW.txt")
        paths = [find_file(root, *usual)]
    return list(dict.fromkeys(filter(None, paths)))
