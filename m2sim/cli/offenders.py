import json
import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Annotated, NamedTuple, get_args

import typer
from pydantic import TypeAdapter
from rich.console import Console
from rich.table import Table
from rich.text import Text

from m2sim.cli import options
from m2sim.errors import UserError
from m2sim.guard import Offence
from m2sim.guard.offences import Reason
from m2sim.guard.recordings import judge_recording
from m2sim.names import exact_key
from m2sim.protocol import ProtocolError
from m2sim.protocol.recording import read_recording
from m2sim.runtime.printing import one_line
from m2sim.settings.folders import GUARD_DATA, RECORD_FILE
from m2sim.settings.model import Settings

app = options.new_app()

_OFFENCE = TypeAdapter(Offence)
# Those that every version of the record has
_FIELDS = [name for name in Offence._fields if name not in Offence._field_defaults]
_SHOWN_ADDRESSES = 2


class _DatedOffence(NamedTuple):
    order: float
    time: str  # a date, or the seconds into a recording
    offence: Offence


class Offender(NamedTuple):
    character: str
    account: str
    confirmed: bool
    offences: int
    reasons: dict[str, int]
    top_speed: float | None
    kicks: int
    first: str
    last: str
    addresses: list[str]


@app.command()
def offenders(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="The guard's data folders, records or JSON logs, or recordings of traffic.",
            show_default=f"./{GUARD_DATA}",
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 20,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List the characters with the most offences. A recording is judged under your settings."""
    settings = options.settings_from(config, overrides)
    files = files or [Path(settings.guard.record_file or settings.storage.folder or GUARD_DATA)]
    files = [file / RECORD_FILE if file.is_dir() else file for file in files]
    entries = sorted(
        chain.from_iterable(_read(file, settings) for file in _with_rotated(files)),
        key=lambda entry: entry.order,
    )
    ranked = _rank(entries)
    if as_json:
        rows = [offender._asdict() for offender in ranked[:top]]
        print(json.dumps({"offences": len(entries), "offenders": rows}))
    elif ranked:
        _print(ranked[:top])
        print(f"\nOffences: {len(entries)}. Characters: {len(ranked)}.")
    else:
        print("No offences.")


def _with_rotated(files: list[Path]) -> Iterable[Path]:
    """Each file once, and with a record its older part, which the guard has renamed to FILE.1."""
    found = {file.resolve(): file for file in files}
    for file in files:
        older = Path(f"{file}.1")
        if older.is_file() and older.resolve() not in found:
            found[older.resolve()] = older
            _note(f"{older}: read too, as the older part of {file}.")
    return found.values()


def _read(file: Path, settings: Settings) -> Iterator[_DatedOffence]:
    try:
        with file.open("rb") as raw:
            encoding = json.detect_encoding(raw.read(4))  # PowerShell redirects logs as UTF-16
        with file.open(encoding=encoding, errors="replace") as lines:
            is_recording = '"conn"' in next((line for line in lines if line.strip()), "")
            lines.seek(0)
            yield from _judge(file, lines, settings) if is_recording else _recorded(file, lines)
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}.") from None
    except (ProtocolError, UnicodeError) as error:
        raise UserError(f"{file}: {error}") from None


def _judge(file: Path, lines: Iterable[str], settings: Settings) -> list[_DatedOffence]:
    logging.disable(logging.WARNING)  # the guard would log each offence
    try:
        offences, counts = judge_recording(read_recording(lines), settings)
    finally:
        logging.disable(logging.NOTSET)
    games = counts.judged_connections + counts.unproved_players
    actions = f"{counts.moves} moves and {counts.attacks} attacks"
    _note(f"{file}: judged {actions}; game connections: {games}.")
    return [_DatedOffence(time_s, f"{time_s:.1f} s", offence) for time_s, offence in offences]


def _recorded(file: Path, lines: Iterable[str]) -> Iterator[_DatedOffence]:
    damaged, sound = [], 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            if "outcome" in fields or "logger" not in fields:  # a log has other lines too
                offence = _OFFENCE.validate_python([fields[name] for name in _FIELDS])
                time = datetime.fromisoformat(fields["time"])
                yield _DatedOffence(time.timestamp(), f"{time:%Y-%m-%d %H:%M}", offence)
            sound += 1
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            damaged.append(number)
    if damaged and not sound:
        raise UserError(
            f"{file}, line {damaged[0]}: this is not a guard's record (guard.record_file),"
            " a log written with log.format=json, or a recording."
        )
    if damaged:
        _note(f"{file}: left out {len(damaged)} unreadable line(s); the first is {damaged[0]}.")


def _note(text: str) -> None:
    print(text, file=sys.stderr)


def _rank(entries: Iterable[_DatedOffence]) -> list[Offender]:
    groups: dict[tuple[str, str, bool], list[_DatedOffence]] = defaultdict(list)
    for entry in entries:
        offence = entry.offence
        account = exact_key(offence.account) if offence.character else offence.address
        groups[exact_key(offence.character), account, offence.confirmed].append(entry)
    ranked = map(_sum_up, groups.values())
    return sorted(ranked, key=lambda it: (not it.confirmed, -it.offences, -(it.top_speed or 0)))


def _sum_up(entries: list[_DatedOffence]) -> Offender:
    offences = [entry.offence for entry in entries]
    addresses = Counter(offence.address for offence in offences if offence.address)
    speeds = [it.speed for it in offences if it.speed]
    return Offender(
        character=offences[-1].character,
        account=offences[-1].account,
        confirmed=offences[-1].confirmed,
        offences=len(offences),
        reasons=Counter(offence.reason for offence in offences),
        top_speed=max(speeds, default=None),
        kicks=sum(offence.outcome == "kicked" for offence in offences),
        first=entries[0].time,
        last=entries[-1].time,
        addresses=[address for address, _ in addresses.most_common()],
    )


def _print(ranked: list[Offender]) -> None:
    table = Table(box=None, header_style="bold", pad_edge=False)
    seen = {"speed", "horse"}.union(*(it.reasons for it in ranked))
    reasons = [reason for reason in get_args(Reason) if reason in seen]
    for heading in ("character", "account", *reasons, "fastest", "last", "from"):
        is_figure = heading in (*reasons, "fastest")
        table.add_column(heading, justify="right" if is_figure else "left", overflow="fold")
    for it in ranked:
        more = len(it.addresses) - _SHOWN_ADDRESSES
        cells = (
            it.character + ("" if it.confirmed else " (?)"),
            it.account,
            *(str(it.reasons.get(reason, "")) for reason in reasons),
            f"{it.top_speed:.2f}x" if it.top_speed else "",
            it.last,
            " ".join(it.addresses[:_SHOWN_ADDRESSES]) + (f" +{more}" if more > 0 else ""),
        )
        table.add_row(*(Text(one_line(cell)) for cell in cells))
    Console().print(table)
    if not all(it.confirmed for it in ranked):
        print("(?) The server had not said who plays, so anyone may have used the name.")
