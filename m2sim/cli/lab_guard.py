"""`m2sim lab --guard`."""

import json
import sys
from collections.abc import Sequence

import typer
from rich.console import Console
from rich.table import Table

from m2sim.cli.lab_output import progress
from m2sim.lab.guard.study import MODES, GuardReport, plan_guard_trials, run_guard_study
from m2sim.settings import Settings
from m2sim.settings.lab import Profile


def study_guard(
    settings: Settings,
    profiles: Sequence[Profile],
    hours: float,
    seed: int,
    jobs: int,
    *,
    as_json: bool,
) -> None:
    plans = plan_guard_trials(profiles, hours, seed)
    with progress(len(plans)) as advance:
        report = run_guard_study(settings, plans, jobs, advance)
    if as_json:
        print(json.dumps({**report._asdict(), "rows": [row._asdict() for row in report.rows]}))
    else:
        _print(report)
    if report.problems:
        print(*report.problems, sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def _print(report: GuardReport) -> None:
    console = Console(highlight=False)
    headings = "players\naccused", "median s\nto catch", "most steps\nahead", "moves\nrefused"
    for mode in MODES:
        table = Table(mode, box=None, header_style="bold")
        for heading in headings:
            table.add_column(heading, justify="right")
        for row in report.rows:
            if row.mode == mode:
                table.add_row(
                    row.behaviour,
                    f"{row.accused} of {row.players}",
                    "" if row.median_catch_s is None else f"{row.median_catch_s:.1f}",
                    f"{row.steps_ahead:.2f}",
                    f"{row.refused / max(row.moves, 1):.2%}",
                )
        console.print(table, "")
    console.print(
        f"Seed {report.seed}: {report.honest_accused} honest players accused in"
        f" {report.player_hours:g} player-hours. When paced, nobody got more than"
        f" {report.most_steps_ahead:.2f} steps ahead.",
        style="bold red" if report.problems else "bold green",
    )
