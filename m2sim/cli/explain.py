import json
import os
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from m2sim.addresses import spelling
from m2sim.anticheat.evidence import SKETCH_LEGEND, Evidence
from m2sim.cli import options
from m2sim.cli.database import data_folder, reading
from m2sim.errors import UserError
from m2sim.names import name_key
from m2sim.runtime.printing import one_line
from m2sim.storage.database import KickSearch
from m2sim.storage.file import FILE_NAME, StorageError
from m2sim.storage.history import KickRecord, iso_date, readable_date

if TYPE_CHECKING:  # reading a journal takes numpy, which a guard's machine need not have
    from m2sim.server.journal.kicks import JournalKick

app = options.new_app()

_Found: TypeAlias = "KickRecord | JournalKick"


@app.command()
def explain(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[JOURNAL]", help="A data folder or one journal. Left out: --data."),
    ] = None,
    player: Annotated[
        str | None, typer.Argument(help="Only the kicks of this character, account or address.")
    ] = None,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 3,
    search: Annotated[
        str,
        typer.Option(metavar="TEXT", help="Part of a character, account, address, reason or date."),
    ] = "",
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show why the latest kicks happened: the rule, the moves before, and the spot."""
    if source and not player and (data or not os.path.lexists(source)):
        # A lone argument that is no file names a player, if there is a folder to look in.
        folder = data_folder(data, config, must_exist=False, or_guards=True)
        if data or folder.is_dir():
            source, player = str(folder), source
    journal = Path(source) if source else data_folder(data, config, or_guards=True)
    wanted, damage = KickSearch(spelling(search), character=player), list[UserError]()
    if journal.is_dir():
        kicks = _from_folder(journal, wanted, last, damage.append)
    else:
        kicks = _from_journal(journal, wanted, last, damage.append)
        if damage and not kicks:
            raise damage[0]
    for error in damage:
        print(one_line(f"warning: {error}"), file=sys.stderr)
    if as_json:
        print(json.dumps({"kicks": list(map(_to_json, kicks))}))
    elif kicks:
        print("\n\n".join(describe(kick.evidence, _circumstances(kick)) for kick in kicks))
    elif player or search:
        matching = f" of {player!r}" * bool(player) + f" that matches {search!r}" * bool(search)
        raise UserError(f"{journal} records no kick{matching}.")
    else:
        print(f"{journal} records no kick.")


def _from_folder(
    folder: Path, wanted: KickSearch, last: int, on_damage: Callable[[UserError], None]
) -> list[_Found]:
    """From the database's history, and from journals for older kicks that it lacks."""
    journals = _journals(folder)
    kicks: list[_Found] = []
    owners_kicks: list[KickRecord] = []
    if (folder / FILE_NAME).exists():
        try:
            with reading(folder) as database:
                kicks += database.kicks(wanted, last)
                owner = wanted.character and spelling(wanted.character)
                by_owner = KickSearch(wanted.text, account_or_address=owner)
                owners_kicks = database.kicks(by_owner, last)
        except StorageError as error:
            if not journals:
                raise
            on_damage(error)
    elif not journals:
        raise UserError(f"{folder} holds no journal. `m2sim serve` records one in its data folder.")
    stored = [kick.evidence for kick in kicks]
    for path in reversed(journals):
        if len(kicks) >= last:
            break
        if path.stat().st_size:  # a full disk leaves empty ones
            found = _from_journal(path, wanted, last, on_damage)
            kicks += (kick for kick in reversed(found) if kick.evidence not in stored)
    newest_first = sorted(kicks or owners_kicks, key=lambda kick: kick.date_s or 0, reverse=True)
    return list(reversed(newest_first[:last]))


def _journals(folder: Path) -> list[Path]:
    if not (os.path.lexists(folder / "journal") or any(folder.glob("*.gz"))):
        return []
    from m2sim.server.journal.records import journals_in

    return journals_in(folder / "journal") or journals_in(folder)


def _from_journal(
    path: Path, wanted: KickSearch, last: int, on_damage: Callable[[UserError], None]
) -> list[_Found]:
    from m2sim.server.journal.kicks import kicks_in

    def matches(kick: "JournalKick") -> bool:
        name, date_s = name_key(kick.evidence.player), kick.date_s
        dates = f"{iso_date(date_s)} {readable_date(date_s)}" if date_s else ""
        is_theirs = wanted.character is None or name == name_key(wanted.character)
        text = name_key(wanted.text)
        is_that_day = text[4:5] == "-" and text in name_key(dates)
        return is_theirs and (text in name or text in kick.evidence.reason or is_that_day)

    found = (kick for kick in kicks_in(path, on_damage) if matches(kick))
    return list(deque(found, min(last, sys.maxsize)))


def _to_json(kick: _Found) -> dict[str, Any]:
    if isinstance(kick, KickRecord):
        return kick.to_json()
    return {"date": kick.date_s and iso_date(kick.date_s), **kick.evidence.to_json()}


def _circumstances(kick: _Found) -> str:
    if not isinstance(kick, KickRecord):
        return f"About {readable_date(kick.date_s)}, from a journal." if kick.date_s else ""
    account = f"account {kick.account!r}" + " (claimed, with no cert)" * (not kick.certified)
    by = kick.by and f", by {kick.by}"
    return f"Kick {kick.id}, {readable_date(kick.date_s)}: {account}, address {kick.address}{by}."


def describe(kick: Evidence, circumstances: str = "") -> str:
    if kick.map:
        outcome, start_ms = "was kicked" if kick.kicked else "would have been kicked", 0
        x, y = kick.cell
        where = f", {kick.at_ms / 1000:.1f} s into the run, at {x},{y} on map {kick.map}"
    else:  # the guard's, which knows no place. Times count from the first action that is shown
        outcome, where = "was kicked" if kick.kicked else "was accused, but not kicked,", ""
        start_ms = kick.recent[0].arrived_ms if kick.recent else 0
    lines = [
        f"{kick.player!r} {outcome} for {kick.reason}{where}.",
        *filter(None, [circumstances, kick.rule]),
        "",
        f"  {'arrived':>9} {'gap':>8}  {'action':16} {'verdict':11} {'lead':>8} {'credit':>8}",
    ]
    previous_ms = None
    for action in kick.recent:
        gap = "" if previous_ms is None else f"{action.arrived_ms - previous_ms} ms"
        asked = f"{action.verb} {action.x},{action.y}" if kick.map else action.verb
        is_timed = action.verb in ("walk", "run") or not kick.map
        figures = f"{action.lead_ms:5} ms {action.credit_ms:5} ms" * is_timed
        arrived = f"{(action.arrived_ms - start_ms) / 1000:.2f} s"
        lines.append(f"  {arrived:>9} {gap:>8}  {asked:16} {action.verdict:11} {figures}")
        previous_ms = action.arrived_ms
    sketch = [f"  {row}" for row in kick.sketch if row.strip()]
    lines += ["", *sketch, f"  {SKETCH_LEGEND}"] * bool(kick.map)
    return "\n".join(one_line(line).rstrip() for line in lines)
