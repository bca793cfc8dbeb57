"""The journal file: gzip-compressed lines of JSON, laid out in docs/journal.md."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from pydantic import TypeAdapter

from m2sim.errors import UserError
from m2sim.world import commands
from m2sim.world.commands import Command, Say, Tick
from m2sim.world.events import Accused, Answered, Entered, Event, MapFailed, MapOpened

FORMAT = "m2sim-journal"
VERSION = 3
READABLE_VERSIONS = (1, 2, 3)
SUFFIX = ".jsonl.gz"
MAX_LINE_BYTES = 1 << 20
ENTERED = "entered"  # the outcome of an arrival on a map

Record = Any
# The tags are part of the format, whatever the classes come to be called.
_COMMANDS: dict[str, type[Command]] = {
    "Join": commands.Join,
    "Leave": commands.Leave,
    "Acts": commands.ActBatch,
    "OpenDoor": commands.OpenDoor,
    "Thaw": commands.CreditFreeze,
    "Kick": commands.Kick,
    "Relocate": commands.Relocate,
    "SpawnMonster": commands.SpawnMonster,
    "RemoveMonster": commands.RemoveMonster,
    "SetDoor": commands.SetDoor,
    "SetGate": commands.SetCastleGate,
}
_TAGS = {command: tag for tag, command in _COMMANDS.items()}
_READERS = {tag: TypeAdapter(command).validate_python for tag, command in _COMMANDS.items()}
_encode_quickly = msgspec.json.Encoder().encode


class RecordedOutcome(NamedTuple):
    """A verdict, a kick or an arrival on a map, and where it left the player."""

    player: int
    what: str  # a verdict, "kick:" and its reason, or ENTERED
    map: str | None = None  # version 1 has no place
    x: int = 0
    y: int = 0


class JournalError(UserError):
    """The file is not a journal that can be used here."""


def path_for(data_folder: Path, started: datetime) -> Path:
    return data_folder / "journal" / f"{started:%Y%m%d-%H%M%S-%f}{SUFFIX}"


def journals_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(filter(Path.is_file, folder.glob(f"[0-9]*{SUFFIX}")))


# Writing


def records_of(now_ms: int, command: Command, events: Sequence[Event]) -> Iterator[Record]:
    # A failure to read a map is an input too, so a replay must know of it before the command.
    yield from ((now_ms, "unreadable", event.map) for event in events if type(event) is MapFailed)
    if isinstance(command, Tick):
        yield (now_ms,)
    elif not isinstance(command, Say):  # speech decides nothing, and is the players' own
        yield (now_ms, _TAGS[type(command)], *command)
    yield from ((now_ms, "map", *event) for event in events if type(event) is MapOpened)
    if outcomes := outcomes_of(events):
        yield (now_ms, "outcomes", outcomes)


def outcomes_of(events: Sequence[Event]) -> list[tuple[int, str, str, int, int]]:
    """The fields of each `RecordedOutcome`, as a plain tuple, which is much quicker to make."""
    outcomes: list[tuple[int, str, str, int, int]] = []
    for event in events:
        if type(event) is Answered:
            x, y = event.cell
            outcomes.append((event.player, event.verdict, event.map, x, y))
        elif type(event) is Entered:
            outcomes.append((event.player, ENTERED, event.map, *event.cell))
        elif type(event) is Accused and (kick := event.evidence).kicked:
            outcomes.append((event.player, f"kick:{kick.reason}", kick.map, *kick.cell))
    return outcomes


def evidence_of(now_ms: int, events: Sequence[Event]) -> list[Record]:
    return [(now_ms, "evidence", e.evidence.to_json()) for e in events if type(e) is Accused]


def stop_record(now_ms: int, cause: str) -> Record:
    return (now_ms, "stop", cause)


def encode(record: Record) -> bytes:
    """Its line, without the newline."""
    try:
        return _encode_quickly(record)
    except UnicodeEncodeError:  # a file's name need not be valid Unicode
        return json.dumps(record, separators=(",", ":")).encode()


# Reading


def command_in(record: Record) -> Command | None:
    """Raises ValueError or LookupError if the record is damaged."""
    match record:
        case [_]:
            return Tick()
        case [_, "Join", player, str(name), sex, hair, map_id, x, y]:  # version 1 folded only case
            return commands.Join(player, name, sex, hair, map_id, x, y, key=name.casefold())
        case [at_ms, "Act", *row]:  # version 1
            return command_in([at_ms, "Acts", [row]])
    return _READERS[record[1]](record[2:]) if record[1] in _READERS else None


def outcomes_in(record: Record) -> list[RecordedOutcome]:
    match record:
        case [_, "outcomes", rows]:
            return [RecordedOutcome(*row) for row in rows]
        case [_, "verdict", player, verdict]:  # version 1
            return [RecordedOutcome(player, verdict)]
    return []


class JournalReader:
    """Gives the header, then whole records. `is_cut_short` is known once those run out."""

    def __init__(self, path: Path, skip: Callable[[bytes], bool] | None = None) -> None:
        """`path` is a journal, or a data folder, which stands for its newest journal.

        Lines for which `skip` is true are not parsed.
        """
        self._skip = skip
        if path.is_dir():
            found = journals_in(path / "journal") or journals_in(path)
            found = [it for it in found if it.stat().st_size]  # a full disk leaves empty ones
            if not found:
                raise JournalError(f"{path} holds no journal. `m2sim serve` records one.")
            path = found[-1]
        self.path = path
        self.is_cut_short = True
        self.is_damaged = False  # reading stops at the damage
        self._records = self._read()
        header = next(self._records, None)
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise JournalError(f"{path} is not an m2sim journal, or ends before its first record.")
        if header.get("version") not in READABLE_VERSIONS:
            raise JournalError(
                f"{path} has journal version {header.get('version')!r}, and this m2sim reads "
                f"up to {VERSION}. Use the release that wrote it, or a later one."
            )
        if not all(isinstance(header.get(key, {}), dict) for key in ("settings", "lists")):
            raise JournalError(f"{path} has a damaged header.")
        self.header: dict[str, Any] = header

    def __iter__(self) -> Iterator[Record]:
        return self._records

    def _read(self) -> Iterator[Record]:
        unpacker, unfinished = zlib.decompressobj(wbits=31), b""
        try:
            with self.path.open("rb") as file:
                # Small reads bound what one can unpack to, and what a damaged spot takes with it.
                while len(unfinished) < MAX_LINE_BYTES and (data := file.read(512)):
                    *lines, unfinished = (unfinished + unpacker.decompress(data)).split(b"\n")
                    wanted = filterfalse(self._skip, lines) if self._skip else lines
                    yield from map(json.loads, wanted)
                    if unpacker.eof:
                        self.is_cut_short = False
                        return
        except OSError as error:
            raise JournalError(f"{self.path}: {error.strerror}.") from None
        except (zlib.error, ValueError, RecursionError):
            self.is_damaged = True
