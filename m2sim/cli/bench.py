import json
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from m2sim.bench.field import Field, Plots, side_for
from m2sim.bench.measure import (
    LinkRun,
    ProxyRun,
    ServerRun,
    cpu_ratio,
    measure_at_link,
    measure_bare_proxy,
    measure_server,
)
from m2sim.cli import options
from m2sim.errors import UserError
from m2sim.settings.loading import load_settings

app = options.new_app()

BASELINE_S = 15
EMPTY = Field(players=10, monsters=0, side=400)

_Run = ServerRun | LinkRun | ProxyRun


@app.command()
def bench(
    players: Annotated[int, typer.Option(min=1, max=20_000)] = 1000,
    monsters: Annotated[int, typer.Option(min=0, max=50_000)] = 1000,
    in_view: Annotated[
        float, typer.Option(min=5, help="Other players that each one sees; sets the map's size.")
    ] = 20,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="Measured, after warm-up.")] = 15,
    gates: Annotated[int, typer.Option(min=1, max=64)] = 1,
    baselines: Annotated[bool, typer.Option(help="Also an empty server and a bare proxy.")] = True,
    link: Annotated[
        bool, typer.Option("--link", help="Load M2 alone, at its link, with the journal on.")
    ] = False,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Start a server on loopback, load it with walkers, and measure answer time, CPU and memory.

    It exits with 1 if any player was kicked or dropped.
    """
    overrides = overrides or []
    settings = load_settings(overrides=overrides)
    if settings.protocol.dialect != "classic" or settings.login.notice or settings.login.required:
        raise UserError("bench needs the classic dialect, and no login.notice or login.required.")
    if link and (gates, in_view) != (1, 20):
        raise UserError("--link has no gates and a fixed layout: leave out --gates and --in-view.")
    status = Console(stderr=True).status
    runs: dict[str, _Run] = {}
    with status(f"Loading the server with {players:,} players"):
        if link:
            runs["loaded"] = measure_at_link(Plots(players, monsters), seconds, overrides)
        else:
            field = Field(players, monsters, side_for(players, monsters, in_view))
            runs["loaded"] = measure_server(field, seconds, gates, overrides)
    loaded, ratio = runs["loaded"], None
    if baselines and isinstance(loaded, ServerRun):
        with status("Measuring an empty server"):
            runs["empty"] = measure_server(EMPTY, min(seconds, BASELINE_S), 1, overrides)
        with status("Measuring a bare proxy"):
            bare = runs["bare_proxy"] = measure_bare_proxy(loaded, min(seconds, BASELINE_S))
        ratio = cpu_ratio(loaded, bare)
    figures = {name: _flatten(run) for name, run in runs.items()}
    if as_json:
        print(json.dumps({**figures, "gate_cpu_vs_bare_proxy": ratio}))
    else:
        Console().print(_table(figures))
        if ratio is not None:
            print(f"Per client-side packet, the gate takes {ratio}x the bare proxy's CPU.")
    if loaded.timing.dropped:
        raise typer.Exit(1)


def _flatten(run: _Run) -> dict[str, Any]:
    figures = run._asdict()
    if isinstance(run, ProxyRun):
        figures["gate_cores"] = figures.pop("cores")
    return {**figures.pop("timing")._asdict(), **figures}


def _table(figures: dict[str, dict[str, Any]]) -> Table:
    table = Table("", box=None)
    for name in figures:
        table.add_column(name.replace("_", " "), justify="right")
    for key in figures["loaded"]:
        cells = (f"{run[key]:,}" if key in run else "" for run in figures.values())
        table.add_row(("answer " if key[:3] in ("p50", "p99", "max") else "") + key, *cells)
    return table
