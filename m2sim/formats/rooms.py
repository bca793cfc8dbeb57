"""MapRoom.txt and MapDoor.txt: the layered search's rooms, worked out ahead of time.

docs/navigation.md describes the format. The files only save work, so one that is out of date or
damaged costs a warning and nothing more.
"""

import logging
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from m2sim.formats.files import FormatError, find_file, naming
from m2sim.terrain import Grid

VERSION = 1
ROOM_FILE, DOOR_FILE = "MapRoom.txt", "MapDoor.txt"
MAX_LINE_CHARACTERS = 1 << 16  # a room has fewer than 900 links

_SIGNATURE = "m2sim-rooms"
_RULES = {True: "cutting", False: "no-cutting"}
_HEADING = re.compile(
    r"map (?P<fingerprint>\w+) (?P<rule>\S+) (?P<count>[0-9]{1,9}) (?P<checksum>\w+) (?P<name>.+)"
)

# Anchors as rows of x and y, and links as rows of from, to and cost.
Rooms = tuple[NDArray[np.int32], NDArray[np.int32]]

_log = logging.getLogger(__name__)


class MapRooms(NamedTuple):
    name: str  # the map's file name, without `.map`
    grid: Grid
    corner_cutting: bool
    rooms: Rooms


def write_rooms(folder: Path, maps: Iterable[MapRooms], *, force: bool = False) -> None:
    """Writes both files. Those that are there stay untouched until the last map is done.

    Other engines have files of these names too, which only `force` replaces.
    """
    for name in () if force else (ROOM_FILE, DOOR_FILE):
        if path := find_file(folder, name):
            with _reading(path) as file:
                if file.read(len(_SIGNATURE)) != _SIGNATURE:
                    raise FormatError("m2sim did not write this. Use --out, or --force.")
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _replacing(folder, ROOM_FILE) as room_file, _replacing(folder, DOOR_FILE) as door_file:
        for entry in maps:
            heading = f"map {entry.grid.fingerprint()} {_RULES[entry.corner_cutting]}"
            for file, lines in zip((room_file, door_file), _format(entry), strict=True):
                file.write(f"{heading} {len(lines)} {_checksum(lines)} {entry.name}\n")
                file.writelines(f"{line}\n" for line in lines)


def load_rooms(folder: Path, name: str, grid: Grid, corner_cutting: bool) -> Rooms | None:
    """The stored rooms of the map file `name`, or None if `folder` has none that are current."""
    if not find_file(folder, ROOM_FILE, DOOR_FILE):
        return None
    try:
        lines = []
        for file_name in (ROOM_FILE, DOOR_FILE):
            path = find_file(folder, file_name) or folder / file_name
            with _reading(path) as file:
                lines += _section(file, name, grid, corner_cutting)
        with naming(folder / ROOM_FILE):
            return _parse(lines)
    except FormatError as error:
        _log.warning("%s It is ignored; `m2sim map precompute` writes it anew.", error)
        return None


@contextmanager
def _reading(path: Path) -> Iterator[TextIO]:
    with naming(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        yield file


@contextmanager
def _replacing(folder: Path, name: str) -> Iterator[TextIO]:
    path = find_file(folder, name) or folder / name
    draft = path.with_suffix(".m2sim-draft")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(f"{_SIGNATURE} {VERSION}\n")
            yield file
        draft.replace(path)
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _format(entry: MapRooms) -> tuple[list[str], list[str]]:
    anchors, links = entry.rooms
    links_of: list[list[str]] = [[] for _ in anchors]
    for room, neighbour, cost in links.tolist():
        links_of[room].append(f"{neighbour}:{cost}")
    rooms: list[str] = []
    doors: list[str] = []
    for room, (x, y) in enumerate(anchors.tolist()):
        door = entry.grid.door_numbers.item(y, x)
        (doors if door else rooms).append(" ".join([f"{room} {x},{y} {door}", *links_of[room]]))
    return rooms, doors


def _checksum(lines: list[str]) -> str:
    return format(zlib.crc32("\n".join(lines).encode()), "08x")


def _section(file: TextIO, name: str, grid: Grid, corner_cutting: bool) -> list[str]:
    lines = (line.rstrip("\n") for line in iter(partial(file.readline, MAX_LINE_CHARACTERS), ""))
    if next(lines, "") != f"{_SIGNATURE} {VERSION}":
        raise FormatError(f"the first line is not '{_SIGNATURE} {VERSION}'.")
    fault = f"there is no map {name}."
    for line in lines:
        if not (heading := _HEADING.fullmatch(line)) or heading["name"].lower() != name.lower():
            continue
        if heading["fingerprint"] != grid.fingerprint():
            fault = f"this is stale: map {name} has changed since it was written."
        elif heading["rule"] != _RULES[corner_cutting]:
            fault = f"this is stale: it holds map {name} under the other corner rule."
        else:
            section = list(islice(lines, min(int(heading["count"]), grid.blocked.size)))
            if _checksum(section) == heading["checksum"]:
                return section
            fault = f"the lines of map {name} are damaged."
    raise FormatError(fault)


def _parse(lines: list[str]) -> Rooms:
    anchors = np.full((len(lines), 2), -1, np.int32)
    links = [np.empty((0, 3), np.int32)]
    for line in lines:
        try:
            room, x, y, _, *pairs = map(int, line.replace(",", " ").replace(":", " ").split())
            anchors[room] = x, y
            links.append(
                np.array([[room] * (len(pairs) // 2), pairs[::2], pairs[1::2]], np.int32).T
            )
        except (ValueError, IndexError, OverflowError):
            raise FormatError(f"{line[:40]!r} does not describe a room.") from None
    return anchors, np.concatenate(links)
