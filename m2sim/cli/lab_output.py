"""What `m2sim lab` prints: progress, tables, JSON, and problems with the commands to rerun them."""

import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from m2sim.anticheat.evidence import Evidence
from m2sim.cli.explain import describe
from m2sim.lab.plans import Plan, hours_of
from m2sim.lab.referee import Accusation
from m2sim.lab.study import Catch, Problem, Report, Row

PROGRESS_LINE_S = 10  # between lines, where there is no terminal for a bar
MAX_TABLE_WIDTH = 1000


@contextmanager
def progress(trial_count: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each trial."""
    errors, printed_s = Console(stderr=True), time.monotonic()

    def advance() -> None:
        nonlocal printed_s
        bar.advance(task)
        if not errors.is_terminal and time.monotonic() - printed_s >= PROGRESS_LINE_S:
            printed_s = time.monotonic()
            print(f"{bar.tasks[0].completed:.0f} of {trial_count} trials done", file=sys.stderr)

    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Simulating", total=trial_count)
        yield advance


def rerun_command(plan: Plan, flags: Sequence[str]) -> str:
    """`flags` are those that say what the experiment is."""
    which = f"--seed {plan.seed} --trial {plan.number} --players {plan.players}".split()
    length = "--hours", f"{hours_of(plan):g}"
    return shlex.join(["m2sim", "lab", *flags, "--profile", plan.profile.name, *which, *length])


def report_json(report: Report, flags: Sequence[str]) -> dict[str, Any]:
    keys = report.rows_by, *Row._fields[1:]
    return {
        **report._asdict(),
        "problems": list(map(str, report.problems)),
        "rows": [dict(zip(keys, row, strict=True)) for row in report.rows],
        "cheats": {name: catch._asdict() for name, catch in report.cheats.items()},
        "rerun": [rerun_command(problem.plan, flags) for problem in report.problems],
    }


def evidence_json(accusation: Accusation) -> dict[str, Any]:
    evidence = accusation.evidence
    return evidence.to_json() if isinstance(evidence, Evidence) else evidence.fields()


def print_report(report: Report) -> None:
    console = Console(highlight=False, markup=False)
    for name in dict.fromkeys(row.group for row in report.rows):
        headings = ("honest\nkicks", "rollbacks\nper 1,000", "cheats\ncaught", "median s\nto catch")
        table = _table(name, (*headings, "longest s\nto catch", "steps\ngained"))
        for row in report.rows:
            if row.group == name:
                table.add_row(*_cells(row))
        console.print(table, "")
    _print_caveats(report.outside_promise.items())
    if ahead := report.most_steps_ahead:
        blows = f" or {report.most_blows_ahead:.2f} blows" if report.most_blows_ahead else ""
        lead = f"{ahead:.2f} steps{blows}"
        print(f"When paced, nobody got more than {lead} ahead of a clock 3% fast.")
    if rate := report.kicks_per_hour_at_most:
        print(f"With 95% confidence, the rate is at most {rate:g} honest kicks a player-hour.")
    console.print(
        f"Seed {report.seed}: {report.honest_kicks} honest kicks in {report.player_hours:g} "
        f"player-hours, and {report.broken_invariants} broken invariants.",
        style="bold red" if report.problems else "bold green",
        soft_wrap=True,
    )


def print_sweep(key: str, reports: Mapping[str, Report]) -> None:
    """`reports` are by the setting's value."""
    table, each = _table(key, list(reports)), reports.values()
    table.add_row("honest kicks", *(str(report.honest_kicks) for report in each))
    table.add_row("  in player-hours", *(f"{report.player_hours:g}" for report in each))
    bounds = (report.kicks_per_hour_at_most for report in each)
    table.add_row("  95% bound, per hour", *(f"{rate:g}" if rate else "" for rate in bounds))
    table.add_row("broken invariants", *(str(report.broken_invariants) for report in each))
    table.add_row()
    table.add_row("median s to catch (share caught)")
    for cheat in next(iter(each)).cheats:
        table.add_row(f"  {cheat}", *(_catch_text(report.cheats[cheat]) for report in each))
    # A figure that is cut short to fit the terminal would mislead.
    Console(highlight=False, markup=False, width=MAX_TABLE_WIDTH).print(table)
    _print_caveats(dict.fromkeys(it for report in each for it in report.outside_promise.items()))


def print_problems(problems: Sequence[Problem], flags: Sequence[str]) -> None:
    errors = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    for plan, of_trial in groupby(problems, lambda problem: problem.plan):
        errors.print("\n".join(map(str, of_trial)), style="red")
        errors.print(f"  To see why: {rerun_command(plan, flags)}")


def print_explanations(problems: Sequence[Problem]) -> None:
    for problem in problems:
        evidence = problem.accusation and problem.accusation.evidence
        print("", describe(evidence) if isinstance(evidence, Evidence) else problem, sep="\n")


def _print_caveats(reasons: Iterable[tuple[str, str]]) -> None:
    for name, reason in reasons:
        print(f"Profile {name} is outside the promise: {reason}.")


def _table(corner: str, headings: Sequence[str]) -> Table:
    table = Table(box=None, header_style="bold")
    table.add_column(Text(corner))
    for heading in headings:
        table.add_column(Text(heading), justify="right")
    return table


def _cells(row: Row) -> list[str]:
    return [
        row.behaviour,
        str(row.kicks) if row.honest else "",
        f"{row.rollbacks_per_1000:.0f}",
        f"{row.caught / row.cheaters:.0%}" if row.cheaters else "",
        *("" if s is None else f"{s:.1f}" for s in (row.median_catch_s, row.longest_catch_s)),
        f"{row.steps_gained:.1f}",
    ]


def _catch_text(catch: Catch) -> str:
    if catch.median_catch_s is None:
        return "never" if catch.cheaters else ""
    share = f" ({catch.caught / catch.cheaters:.0%})" if catch.caught < catch.cheaters else ""
    return f"{catch.median_catch_s:.1f}{share}"
