"""The lists that put things on maps: spawns, start points, NPCs, patrols and landmarks.

Each parser takes one line, and raises ValueError if a column is missing or not a number.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from m2sim.definitions import MonsterKind, Npc, Place, Spawn
from m2sim.formats.lines import Entry, Line, Reader, excerpt, whole
from m2sim.formats.look_alikes import to_ascii
from m2sim.formats.monsters import MAX_WORD
from m2sim.terrain import Cell

MINUTE_MS = 60_000

_THOUSANDS = re.compile("[1-4],[0-9]{3}")
_GUARD = MonsterKind("", race_image=12, appearance=0)


class Landmark(NamedTuple):
    name: str
    place: Place


class PatrolLine(NamedTuple):
    npc: str
    map: str
    waypoints: tuple[Cell, ...]


def read_spawns(reader: Reader, name: str = "MonGen.txt") -> list[Entry[Spawn]]:
    """The spawn lines as they are written. Their kinds hold only a name."""
    form = "map x y monster range count minutes"
    return reader.entries(name, partial(_spawn, reader), "spawn", form, include="loadgen")


def read_start_points(reader: Reader) -> list[Entry[Place]]:
    return reader.entries("StartPoint.txt", partial(_start_point, reader), "start", "map x y")


def read_npcs(reader: Reader, kinds: Mapping[str, MonsterKind]) -> list[Entry[Npc]]:
    def npc(line: Line, name: str, place: Place, looks: list[str]) -> Npc:
        facing = _optional(reader, line, "facing", looks[:1], 7)
        appearance = _optional(reader, line, "appearance", looks[1:], MAX_WORD)
        return Npc(name, place, facing, appearance=appearance)

    def merchant(line: Line) -> Npc:
        _script, map_id, x, y, name, *looks = line.fields()
        return npc(line, name, _place(map_id, x, y), looks)

    def plain(line: Line) -> Npc:
        name, _kind, map_id, x, y, *looks = line.fields()
        return npc(line, name, _place(map_id, x, y), looks)

    def guard(line: Line) -> Npc:
        name, map_id, x, y, *rest = _loose_fields(line)
        _doubt_thousands(reader, line, line.fields()[2:])
        made = npc(line, name, _place(map_id, x, y), rest[:1])
        kind = kinds.get(name.lower(), _GUARD)
        if kinds and kind is _GUARD and name.lower() != "guard":
            message = f"{name} is not in the monster table, so it looks like a plain guard."
            reader.note_unmatched(line, "spawn_unknown_monster", name, message)
        return replace(made, race_image=kind.race_image, appearance=kind.appearance, is_guard=True)

    return [
        *reader.entries("Merchant.txt", merchant, "npc", "script map x y name facing appearance"),
        *reader.entries("Npcs.txt", plain, "npc", "name kind map x y facing appearance"),
        *reader.entries("GuardList.txt", guard, "npc", "monster map x,y : facing"),
    ]


def read_patrols(reader: Reader) -> list[Entry[PatrolLine]]:
    entries = reader.entries("Patrols.txt", _patrol, "patrol", "npc map x,y x,y ...")
    return reader.last_of_each(entries, lambda patrol: f"{patrol.npc} on {patrol.map}")


def read_landmarks(reader: Reader) -> list[Entry[Landmark]]:
    entries = reader.entries("Landmarks.txt", _landmark, "landmark", "name map x y")
    return reader.last_of_each(entries, lambda landmark: landmark.name)


def read_minimaps(reader: Reader) -> list[Entry[tuple[str, int]]]:
    return reader.entries("MiniMap.txt", _minimap, "minimap", "map number")


def _minimap(line: Line) -> tuple[str, int]:
    map_id, number, *_ = re.split(r"[ \t,]+", line.text)
    if whole(number) > MAX_WORD or re.search(r"\s[0-9]+,[0-9]{3}", line.text):
        raise ValueError
    return map_id, whole(number)


def _place(map_id: str, x: str, y: str) -> Place:
    return Place(map_id, (whole(x), whole(y)))


def _loose_fields(line: Line) -> list[str]:
    """The fields of a line that may also write a cell as `12,34` or `[12, 34] :`."""
    name, *rest = line.fields()
    return [name, *re.findall(r"[^ ,:\[\]]+", " ".join(rest))]


def _doubt_thousands(reader: Reader, line: Line, numbers: list[str]) -> None:
    """Beside another number, 1,200 may be a cell, or one coordinate as a spreadsheet writes it."""
    if len(numbers) > 1 and ":" not in line.text and any(map(_THOUSANDS.fullmatch, numbers[:2])):
        message = "A comma is read as separating x from y. Write a number without one."
        reader.note(line, "value_changed", message)


def _optional(reader: Reader, line: Line, column: str, rest: list[str], high: int) -> int:
    """The number that `rest` starts with, or 0. Call it once the line's other columns are read."""
    digits = to_ascii(rest[0]).removesuffix("%") if rest else "0"
    value = min(int(digits), high) if re.fullmatch("[0-9]{1,9}", digits) else 0
    if not digits or str(value) != (digits.lstrip("0") or "0"):
        message = f"The {column} cannot be {excerpt(rest[0])}, so it is {value}."
        reader.note(line, "value_changed", f"{message} Write a number from 0 to {high}.")
    return value


def _spawn(reader: Reader, line: Line) -> Spawn:
    map_id, x, y, monster, radius, count, *rest = line.fields()
    minutes = whole(rest[0]) if rest else 1
    # Later engines keep words in the eighth column.
    cluster = [text for text in rest[1:2] if re.search(r"\d", text)]
    return Spawn(
        _place(map_id, x, y),
        MonsterKind(monster),
        radius=whole(radius),
        count=whole(count),
        respawn_ms=minutes * MINUTE_MS,
        cluster_percent=_optional(reader, line, "cluster percentage", cluster, 100),
    )


def _start_point(reader: Reader, line: Line) -> Place:
    map_id, x, y, *_ = _loose_fields(line)
    _doubt_thousands(reader, line, line.fields()[1:])
    return _place(map_id, x, y)


def _patrol(line: Line) -> PatrolLine:
    name, map_id, *rest = _loose_fields(line)
    numbers = [whole(text) for text in rest]
    if not numbers:
        raise ValueError
    return PatrolLine(name, map_id, tuple(zip(numbers[::2], numbers[1::2], strict=True)))


def _landmark(line: Line) -> Landmark:
    name, map_id, x, y = _loose_fields(line)
    return Landmark(name, _place(map_id, x, y))
