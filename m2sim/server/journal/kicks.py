"""The kicks in journals, which may be older than any in the database's history."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from m2sim.anticheat.evidence import Evidence
from m2sim.server.journal.records import JournalError, JournalReader
from m2sim.storage.history import read_evidence


class JournalKick(NamedTuple):
    date_s: float | None  # Unix time, to a few seconds
    evidence: Evidence


def kicks_in(path: Path, on_damage: Callable[[JournalError], None]) -> Iterator[JournalKick]:
    """Oldest first. Whatever can be read is read, and `on_damage` hears of the rest once."""
    try:
        reader = JournalReader(path, skip=_is_an_input)
        is_damaged = False
        for record in reader:
            match record:
                case [_, "evidence", fields]:
                    try:
                        evidence = read_evidence(json.dumps(fields))
                    except ValueError:
                        is_damaged = True
                    else:
                        yield JournalKick(_date_s(reader, evidence), evidence)
                case [_, "evidence", *_]:
                    is_damaged = True
                case _:
                    is_damaged |= not isinstance(record, list)
        if is_damaged or reader.is_damaged:
            raise JournalError(f"{path} is damaged, so some of its kicks may be missing.")
    except JournalError as error:
        on_damage(error)


def _is_an_input(line: bytes) -> bool:
    """Inputs are nearly all of a journal, so skipping them unparsed saves most of the time."""
    return line[:1] == b"[" and b'"evidence"' not in line


def _date_s(reader: JournalReader, evidence: Evidence) -> float | None:
    with suppress(ValueError, OverflowError, OSError):
        started = datetime.fromisoformat(str(reader.header.get("started")))
        date_s = started.timestamp() + evidence.at_ms / 1000
        return date_s if 0 <= date_s < 1e11 else None
    return None
