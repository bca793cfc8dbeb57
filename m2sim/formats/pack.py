"""A pack: everything that a world folder's text files say, with names resolved. No map is opened.

What stands on an undeclared map is dropped with a finding. What stands on a declared map whose
file is absent stays, because a portal from there still shows where players can arrive.
"""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from m2sim.definitions import (
    Fortification,
    MapDef,
    MonsterKind,
    Npc,
    PackRules,
    Place,
    Portal,
    Spawn,
)
from m2sim.formats import lists
from m2sim.formats.drawing import MAP_ID, MAP_TITLE, MONSTER, Drawing
from m2sim.formats.files import FormatError, decode, find_file, listing, naming, read_bounded
from m2sim.formats.findings import Finding
from m2sim.formats.ini import read_castle, read_setup
from m2sim.formats.lines import Entry, Line, Reader, excerpt
from m2sim.formats.map_headers import MAX_SIDE
from m2sim.formats.map_info import read_map_info
from m2sim.formats.monsters import describe_missing_table, read_monster_kinds

MAX_SPAWN_COUNT = 10_000
MAX_SUGGESTIONS = 50  # looking for a likely spelling is slow, so only the first names get one

_MAP_FOLDER = "../Map"


@dataclass(frozen=True)
class Pack:
    envir: Path
    maps: dict[str, Entry[MapDef]]
    map_files: dict[str, Path]  # by map id, for the maps that have one
    portals: list[Entry[Portal]]
    spawns: list[Entry[Spawn]]
    start_points: list[Entry[Place]]
    npcs: list[Entry[Npc]]
    landmarks: list[Entry[lists.Landmark]]
    fortifications: list[Entry[Fortification]]
    monster_kinds: dict[str, MonsterKind]
    rules: PackRules
    findings: list[Finding]


def find_envir(folder: Path) -> Path:
    """The Envir folder of a Mir200 folder or of its parent."""
    with naming(folder):
        if not folder.is_dir():
            raise FormatError("no such folder. Give a Mir200 folder, its parent or a drawing.")
        path = find_file(folder.resolve(), "Envir/MapInfo.txt", "Mir200/Envir/MapInfo.txt")
        if not path:
            raise FormatError("Envir/MapInfo.txt is not there. Give a Mir200 folder or its parent.")
    return path.parent


def read_pack(folder: Path, encoding: str = "") -> Pack:
    """`folder` may also be a file with a drawing. `encoding` is the `world.encoding` setting."""
    with naming(folder):
        if folder.is_file():
            return _drawn_pack(folder.resolve())
    reader = Reader(find_envir(folder), encoding)
    setup = read_setup(reader)
    reader.envir = setup.envir
    declared, portals = read_map_info(reader)
    kinds = read_monster_kinds(reader, setup.monster_table)
    names = _Resolver(reader, declared)
    return Pack(
        envir=reader.envir,
        maps=dict(names.maps_with_minimaps()),
        map_files=dict(names.map_files(setup.map_folder)),
        portals=list(names.portals(portals)),
        spawns=list(names.spawns(kinds)),
        start_points=list(names.start_points()),
        npcs=names.npcs(kinds),
        landmarks=list(names.landmarks()),
        fortifications=list(names.fortifications(kinds)),
        monster_kinds=kinds,
        rules=setup.rules,
        findings=reader.findings,
    )


def _drawn_pack(path: Path) -> Pack:
    drawing, line = Drawing.from_file_text(decode(read_bounded(path))), Line(path.name, 0)
    monster = MonsterKind(MONSTER)
    return Pack(
        envir=path / "Envir",  # cannot exist, so a drawing has no deny lists or GMs
        maps={MAP_ID: Entry(line, MapDef(MAP_ID, MAP_TITLE, MAP_ID))},
        map_files={MAP_ID: path},
        portals=[],
        spawns=[Entry(line, Spawn(Place(MAP_ID, cell), monster)) for cell in drawing.cells("M")],
        start_points=[Entry(line, Place(MAP_ID, cell)) for cell in drawing.cells("P")],
        npcs=[],
        landmarks=[],
        fortifications=[],
        monster_kinds={},
        rules=PackRules(),
        findings=[],
    )


def missing_map_folder(pack: Pack) -> Finding | None:
    return next((finding for finding in pack.findings if finding.file == _MAP_FOLDER), None)


def format_place(place: Place) -> str:
    """A place as the files write it."""
    return f"{place.map} {place.cell[0]},{place.cell[1]}"


class _Resolver:
    """Matches the lists against the declared maps and the monster table."""

    def __init__(self, reader: Reader, declared: list[Entry[MapDef]]) -> None:
        self._reader = reader
        self._note, self._unmatched = reader.note, reader.note_unmatched
        self._hints: dict[str, str] = {}
        self.maps: dict[str, Entry[MapDef]] = {}
        # Later engines declare a map once for each dungeon, FB(...), that is a copy of it.
        dungeons = Counter(spec.id.lower() for _, spec in declared if "FB" in spec.flags)
        for entry in declared:
            key = entry.item.id.lower()
            first = self.maps.setdefault(key, entry)
            if first is not entry and not ("FB" in entry.item.flags and dungeons[key] > 1):
                message = f"Map {entry.item.id} is declared at {first.line.where} already."
                self._note(entry.line, "map_declared_twice", f"{message} Remove one of the two.")
        self._check_refuges()

    def _check_refuges(self) -> None:
        for line, spec in self.maps.values():
            name, _, cell = spec.flags.get("NORECONNECT", spec.id).partition(",")
            name = name.strip()
            if name.lower() not in self.maps:
                message = (
                    f"NORECONNECT({name}) names no declared map, so it leads to a start point."
                )
                self._unmatched(line, "map_flag_ignored", name, f"{message} Correct the id.")
            elif cell and not re.fullmatch(r"\s*\d{1,5}\s*,\s*\d{1,5}\s*", cell):
                message = f"{excerpt(cell)} is no cell, so NORECONNECT leads anywhere on {name}."
                self._note(line, "map_flag_ignored", f"{message} Write it as: ({name},x,y)")

    def _place(self, line: Line, place: Place, what: str) -> Place | None:
        if declared := self.maps.get(place.map.lower()):
            return Place(declared.item.id, place.cell)
        message = f"Map {place.map} is not declared. Correct the id, or add it to MapInfo.txt."
        self._unmatched(line, f"{what}_undeclared_map", place.map, message)
        return None

    def maps_with_minimaps(self) -> Iterator[tuple[str, Entry[MapDef]]]:
        """MiniMap.txt lists the client's pictures, so a line for a map that we lack is no fault."""
        entries = reversed(lists.read_minimaps(self._reader))  # the first line for a map counts
        numbers = {map_id.lower(): number for _, (map_id, number) in entries}
        for key, (line, spec) in self.maps.items():
            number = numbers.get(key, numbers.get(spec.file.lower(), 0))
            yield spec.id, Entry(line, replace(spec, minimap=number))

    def map_files(self, folder: Path | None) -> Iterator[tuple[str, Path]]:
        files = listing(folder)
        shown = folder.name if folder else "Map"
        if self.maps and not any(name.endswith(".map") for name in files):
            fault = "holds no .map file" if folder else "is missing"
            message = f"The folder {shown}, beside Envir, {fault}. Copy it from a server or client."
            self._note(Line(_MAP_FOLDER, 0), "map_file_missing", message)
            return
        for line, spec in self.maps.values():
            path = files.get(f"{spec.file}.map".lower())
            if path and path.is_file():
                yield spec.id, path
            else:
                advice = f"Add the file, or remove map {spec.id}."
                message = f"{shown}/{spec.file}.map is missing. {advice}"
                self._unmatched(line, "map_file_missing", spec.file, message)

    def portals(self, entries: list[Entry[Portal]]) -> Iterator[Entry[Portal]]:
        first_from: dict[Place, Entry[Place]] = {}
        for line, portal in entries:
            source = self._place(line, portal.source, "portal")
            target = source and self._place(line, portal.target, "portal")
            if not (source and target):
                continue
            first = first_from.setdefault(source, Entry(line, target))
            if first.item != target:
                message = (
                    f"{format_place(source)} leads to {format_place(target)} here, but to "
                    f"{format_place(first.item)} at {first.line.where}. "
                    "The last line wins: remove the other."
                )
                self._note(line, "portal_conflict", message)
            yield Entry(line, Portal(source, target))

    def spawns(self, kinds: dict[str, MonsterKind]) -> Iterator[Entry[Spawn]]:
        entries = lists.read_spawns(self._reader)
        if entries and not kinds:
            self._note_missing_table(entries)
        for line, spawn in entries:
            kind = kinds.get(spawn.kind.name.lower())
            if kinds and not kind:
                self._note_unknown_monster(line, spawn.kind.name, kinds)
            if not (place := self._place(line, spawn.place, "spawn")):
                continue
            if not spawn.respawn_ms:
                message = "A line with 0 minutes never spawns. Give it 1 or more, or remove it."
                self._note(line, "spawn_zero_minutes", message)
                continue
            count, radius = min(spawn.count, MAX_SPAWN_COUNT), min(spawn.radius, MAX_SIDE)
            if (count, radius) != (spawn.count, spawn.radius):
                message = f"Keep the count to {MAX_SPAWN_COUNT} and the range to {MAX_SIDE}."
                self._note(line, "spawn_too_large", f"This line is cut down to size. {message}")
            kind = kind or spawn.kind
            yield Entry(line, replace(spawn, place=place, kind=kind, count=count, radius=radius))

    def _note_missing_table(self, spawns: list[Entry[Spawn]]) -> None:
        names = list(dict.fromkeys(spawn.kind.name for _, spawn in spawns))
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
        message = (
            f"{describe_missing_table(self._reader)} Default values are used for {listed}. "
            "Add mud2/db/Monster.DB beside the folder, or Envir/Monsters.txt."
        )
        self._unmatched(spawns[0].line, "monster_table_missing", listed, message)

    def _note_unknown_monster(self, line: Line, name: str, kinds: dict[str, MonsterKind]) -> None:
        if name not in self._hints and len(self._hints) < MAX_SUGGESTIONS:
            close = difflib.get_close_matches(name.lower(), kinds, n=1)
            self._hints[name] = f" (to {kinds[close[0]].name}?)" if close else ""
        message = (
            f"{name} is not in the monster table, so it gets default values. "
            f"Correct the name{self._hints.get(name, '')}, or add the kind."
        )
        self._unmatched(line, "spawn_unknown_monster", name, message)

    def start_points(self) -> Iterator[Entry[Place]]:
        for line, written in lists.read_start_points(self._reader):
            if place := self._place(line, written, "start"):
                yield Entry(line, place)

    def npcs(self, kinds: dict[str, MonsterKind]) -> list[Entry[Npc]]:
        patrols = {
            (entry.item.npc.lower(), entry.item.map.lower()): entry
            for entry in lists.read_patrols(self._reader)
        }
        npcs = []
        for line, npc in lists.read_npcs(self._reader, kinds):
            if place := self._place(line, npc.place, "npc"):
                patrol = patrols.pop((npc.name.lower(), place.map.lower()), None)
                waypoints = patrol.item.waypoints if patrol else ()
                npcs.append(Entry(line, replace(npc, place=place, waypoints=waypoints)))
        for line, unused in patrols.values():
            message = f"No NPC on map {unused.map} is called {unused.npc}. Add one to Npcs.txt."
            self._unmatched(line, "patrol_unknown_npc", unused.npc + unused.map, message)
        return npcs

    def landmarks(self) -> Iterator[Entry[lists.Landmark]]:
        for line, landmark in lists.read_landmarks(self._reader):
            if place := self._place(line, landmark.place, "landmark"):
                yield Entry(line, landmark._replace(place=place))

    def fortifications(self, kinds: dict[str, MonsterKind]) -> Iterator[Entry[Fortification]]:
        for line, part in read_castle(self._reader, kinds):
            if place := self._place(line, part.place, "castle"):
                yield Entry(line, replace(part, place=place))
