import json
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from m2sim.cli import options
from m2sim.errors import UserError
from m2sim.lab.profiles import PROFILES
from m2sim.lab.study import Report, Row, plan_trials, run_study

app = options.new_app()


@app.command()
def lab(
    seed: Annotated[int, typer.Option(help="One seed gives one run.")] = 1,
    hours: Annotated[
        float, typer.Option(min=0, max=100_000, help="Honest player-hours, over all profiles.")
    ] = 2,
    profile: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Only these, of: {', '.join(PROFILES)}."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to use.")] = 1,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a PNG too.")] = None,
    world: options.WorldOption = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Simulate honest players and cheats on bad networks, under your world and settings.

    It exits with 1 if an honest player was kicked or an invariant broke.
    """
    settings = options.settings_from(config, overrides, world=world)
    for name in profile or ():
        if name not in PROFILES:
            raise UserError(f"--profile: there is no {name!r}. Use {', '.join(PROFILES)}.")
    plans = plan_trials(
        [PROFILES[name] for name in dict.fromkeys(profile or PROFILES)], hours, seed
    )
    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("Simulating", total=len(plans))
        folder = options.world_folder(settings)
        report = run_study(folder, settings, plans, jobs, lambda: progress.advance(task))
    if as_json:
        print(json.dumps({**report._asdict(), "rows": [row._asdict() for row in report.rows]}))
    else:
        _print(report)
    if plot:
        from m2sim.lab.plot import plot as draw

        draw(report, plot)
    if report.problems:
        errors.print(Text("\n".join(report.problems), "red"), soft_wrap=True)
        raise typer.Exit(1)


def _print(report: Report) -> None:
    console = Console()
    for name in dict.fromkeys(row.profile for row in report.rows):
        table = Table(name, box=None, header_style="bold")
        headings = ("honest\nkicks", "rollbacks\nper 1,000", "cheats\ncaught", "median s\nto catch")
        for heading in (*headings, "longest s\nto catch", "steps\ngained"):
            table.add_column(heading, justify="right")
        for row in report.rows:
            if row.profile == name:
                table.add_row(*_cells(row))
        console.print(table, "")
    console.print(
        f"Seed {report.seed}: {report.honest_kicks} honest kicks in {report.player_hours:g} "
        f"player-hours, and {report.broken_invariants} broken invariants.",
        style="bold red" if report.problems else "bold green",
        highlight=False,
    )


def _cells(row: Row) -> list[str]:
    return [
        row.behaviour,
        str(row.kicks) if row.honest else "",
        f"{row.rollbacks_per_1000:.0f}",
        f"{row.caught / row.cheaters:.0%}" if row.cheaters else "",
        *("" if s is None else f"{s:.1f}" for s in (row.median_catch_s, row.longest_catch_s)),
        f"{row.steps_gained:.1f}",
    ]
