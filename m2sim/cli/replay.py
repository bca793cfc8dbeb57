import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.database import data_folder
from m2sim.formats.world import load_world_with
from m2sim.runtime.printing import one_line
from m2sim.server.journal.header import changes_since, recorded_settings
from m2sim.server.journal.records import JournalReader
from m2sim.server.journal.replay import Comparison
from m2sim.server.journal.replay import replay as run_replay
from m2sim.settings.loading import load_settings

app = options.new_app()

SHOWN_DIFFERENCES = 15


@app.command()
def replay(
    journal: Annotated[
        Path | None,
        typer.Argument(help="A journal, or a data folder for its newest. Left out: --data."),
    ] = None,
    world: options.WorldOption = None,
    data: options.DataOption = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a journal again and compare the verdicts. Change settings to see what would differ.

    It exits with 1 if any verdict differs.
    """
    reader = JournalReader(journal or data_folder(data, config))
    changes = [*(overrides or ()), *([f"world.folder={world}"] if world else ())]
    settings = load_settings(config, changes, environ={}, base=recorded_settings(reader))
    since = changes_since(reader)
    if since and not as_json:  # first, since a changed reading can make the world fail to load
        print("An earlier release wrote this journal. Since then:", *since, sep="\n  ")
    loaded = load_world_with(options.world_folder(settings), settings.world)
    result = run_replay(reader, loaded.definition, settings)
    if as_json:
        counts = ("inputs", "verdicts", "kicks", "difference_count", "stopped", "other_lists")
        summary = {name: getattr(result, name) for name in counts}
        differences = [difference._asdict() for difference in result.differences]
        state = {"cut_short": reader.is_cut_short, "damaged": reader.is_damaged, "changes": since}
        print(json.dumps({**summary, **state, "differences": differences}))
    else:
        print("\n".join(map(one_line, _report(reader, result))))
    if result.difference_count:
        raise typer.Exit(1)


def _report(reader: JournalReader, result: Comparison) -> Iterator[str]:
    yield f"{reader.path}: {result.inputs:,} inputs over {result.last_ms / 1000:,.1f} s"
    if reader.is_damaged:
        yield "The journal is damaged from there on: replayed to its last whole record."
    elif reader.is_cut_short:
        yield (
            "The journal is cut short, or still being written: replayed to its last whole record."
        )
    if result.stopped:
        yield f"The server stopped recording inputs there, because {result.stopped}."
    if result.other_lists:
        yield (
            f"The world's {', '.join(result.other_lists)} are not as recorded: either the folder "
            "was edited, or this release reads it differently."
        )
    if not result.difference_count:
        yield f"All {result.verdicts:,} verdicts are identical, {result.kicks:,} of them kicks."
        return
    yield f"{result.difference_count:,} of {result.verdicts:,} verdicts differ:"
    for (recorded, replayed), count in result.changes.most_common():
        yield f"  {count:8,}  {recorded} -> {replayed}"
    yield "The first of them:"
    for at_ms, player, recorded, replayed in result.differences[:SHOWN_DIFFERENCES]:
        yield f"  {at_ms / 1000:8.2f} s  {player!r}: {recorded} -> {replayed}"
