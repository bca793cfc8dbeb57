import json
from collections import deque
from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.errors import UserError
from m2sim.server.journal.records import JournalError, JournalReader
from m2sim.world.evidence import SKETCH_LEGEND, Evidence

app = options.new_app()


@app.command()
def explain(
    journal: Annotated[Path, typer.Argument(help="A journal, or a --data folder for its newest.")],
    player: Annotated[str | None, typer.Argument(help="Only this player's kicks.")] = None,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 3,
    as_json: options.JsonOption = False,
) -> None:
    """Show why the latest kicks happened: the rule, the moves before, and the spot."""
    reader = JournalReader(journal)
    kicks: deque[Evidence] = deque(maxlen=last)
    try:
        for record in reader:
            if record[1:2] == ["evidence"]:
                kick = Evidence.from_json(record[2])
                if player is None or kick.player.casefold() == player.casefold():
                    kicks.append(kick)
    except (TypeError, LookupError) as error:
        raise JournalError(f"{reader.path} holds a damaged record: {error}.") from None
    if as_json:
        print(json.dumps({"kicks": [kick.to_json() for kick in kicks]}))
    elif kicks:
        print("\n\n".join(map(describe, kicks)))
    elif player:
        raise UserError(f"{reader.path} records no kick of {player!r}.")
    else:
        print(f"{reader.path} records no kick.")


def describe(kick: Evidence) -> str:
    outcome = "was kicked" if kick.kicked else "would have been kicked"
    lines = [
        f"{kick.player!r} {outcome} for {kick.reason}, {kick.at_ms / 1000:.1f} s into the run, "
        f"at {kick.cell[0]},{kick.cell[1]} on map {kick.map}.",
        kick.rule,
        "",
        f"  {'arrived':>9} {'gap':>8}  {'action':16} {'verdict':11} {'lead':>8} {'credit':>8}",
    ]
    previous_ms = None
    for action in kick.recent:
        gap = "" if previous_ms is None else f"{action.arrived_ms - previous_ms} ms"
        asked = f"{action.verb} {action.x},{action.y}"
        figures = f"{action.lead_ms:5} ms {action.credit_ms:5} ms" * (
            action.verb in ("walk", "run")
        )
        arrived = f"{action.arrived_ms / 1000:.2f} s"
        lines.append(f"  {arrived:>9} {gap:>8}  {asked:16} {action.verdict:11} {figures}")
        previous_ms = action.arrived_ms
    sketch = [f"  {row}" for row in kick.sketch if row.strip()]
    return "\n".join(line.rstrip() for line in [*lines, "", *sketch, f"  {SKETCH_LEGEND}"])
