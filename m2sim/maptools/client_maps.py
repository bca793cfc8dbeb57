"""A client's copies of the maps that a world uses, and the files that would mend them."""

import filecmp
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from m2sim.formats import FormatError, load_map
from m2sim.formats.files import listing, naming
from m2sim.formats.findings import Finding
from m2sim.formats.pack import Pack
from m2sim.maptools.convert import as_classic
from m2sim.maptools.diff import MapDiff
from m2sim.maptools.terminal import counted
from m2sim.terrain import Grid

SHOWN_CELLS = 5


class Mismatch(NamedTuple):
    finding: Finding
    server_file: Path
    client_name: Path  # below the client's folder, in the letter case that it has there


def check_client(
    pack: Pack, client: Path, track: Callable[[list[str]], Iterable[str]] = iter
) -> list[Mismatch]:
    """`client` is the client's folder or its Map folder. Maps that share a file count once."""
    folder = _map_folder(client)
    copies = listing(folder)
    first_id_of = {path: map_id for map_id, path in reversed(pack.map_files.items())}
    mismatches = []
    for map_id in track(list(reversed(first_id_of.values()))):
        (line, spec), server_file = pack.maps[map_id], pack.map_files[map_id]
        name = f"{spec.file}.map"
        copy = copies.get(name.lower(), folder / name)
        if fault := _fault(server_file, copy):
            kind, words = fault
            client_name = copy.relative_to(client)
            finding = line.finding(kind, f"The client's {client_name.as_posix()} {words}")
            mismatches.append(Mismatch(finding, server_file, client_name))
    return mismatches


def _map_folder(client: Path) -> Path:
    with naming(client):
        if not client.is_dir():
            raise FormatError("no such folder. Give the client's folder, or its Map folder.")
    entries = listing(client)
    if (inner := entries.get("map")) and inner.is_dir():
        return inner
    has_maps = any(name.endswith(".map") for name in entries)
    return client if has_maps or client.resolve().name.lower() == "map" else client / "Map"


def _fault(server_file: Path, copy: Path) -> tuple[str, str] | None:
    """The kind of finding, and its words."""
    with suppress(OSError):  # loading the two shows which one is at fault
        if filecmp.cmp(server_file, copy, shallow=False):
            return None
    try:
        ours = load_map(server_file)
    except FormatError:
        return None  # `map_unreadable` reports it, and it would mend nothing
    if not copy.is_file():
        return "client_map_missing", "is missing."
    try:
        theirs = load_map(copy)
    except FormatError as error:
        return "client_map_unreadable", f"cannot be read: {str(error).removeprefix(f'{copy}: ')}"
    difference = MapDiff(_without_slow_ground(ours), _without_slow_ground(theirs))
    return ("client_map_differs", _describe(difference)) if difference.differs else None


def _without_slow_ground(grid: Grid) -> Grid:
    """It blocks nobody, and a client's binary map cannot hold it."""
    return Grid(grid.blocked, door_numbers=grid.door_numbers)


def _describe(difference: MapDiff) -> str:
    ours, theirs, faults = difference.a, difference.b, []
    if not difference.same_size:
        faults.append(f"is {theirs.width}x{theirs.height}, not {ours.width}x{ours.height}")
    if difference.count:
        first = islice(difference.cells(), SHOWN_CELLS)
        cells = ", ".join(f"{x},{y} ({found}, not {wanted})" for x, y, wanted, found in first)
        more = " and more" * (difference.count > SHOWN_CELLS)
        faults.append(f"differs in {counted(difference.count, 'cell')}: {cells}{more}")
    return ", and ".join(faults) + "."


def write_patch(
    mismatches: list[Mismatch],
    patch: Path,
    untouched: Iterable[Path],
    slow_front_images: Collection[int] = (),
) -> None:
    """Fills the folder `patch` with the server's side of each mismatch, and with nothing else."""

    def content(mismatch: Mismatch) -> bytes:
        grid = load_map(mismatch.server_file)
        if not grid.is_binary:
            return as_classic(grid, next(iter(slow_front_images), None))
        with naming(mismatch.server_file):
            return mismatch.server_file.read_bytes()

    wanted = {patch / mismatch.client_name: mismatch for mismatch in mismatches}
    written = {path.resolve() for path in (patch, *(path.parent for path in wanted))}
    for folder in untouched:
        if any(path.is_relative_to(folder.resolve()) for path in written):
            raise FormatError(f"--patch {patch} would write into {folder}. Name a folder outside.")
    with naming(patch):
        for path in _files_below(patch) if wanted else ():
            if path not in wanted or path.read_bytes() != content(wanted[path]):
                raise FormatError(f"it holds another {path.name}. Give --patch a new folder.")
    for path, mismatch in wanted.items():
        with naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.write_bytes(content(mismatch))


def _files_below(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
