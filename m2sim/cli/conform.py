import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

from m2sim.cli import options
from m2sim.cli.decode import format_entry
from m2sim.client.maps import ClientMaps
from m2sim.conform.run import CHECKS, Outcome, run_checks
from m2sim.conform.stage import Login, Target
from m2sim.definitions import run_through_on, step_times_ms
from m2sim.errors import UserError
from m2sim.formats.files import naming
from m2sim.formats.world import load_world_with
from m2sim.protocol.capture import Entry
from m2sim.protocol.dialects import DIALECTS
from m2sim.runtime import process
from m2sim.runtime.printing import one_line

app = options.new_app()

_SUITE = "m2sim conform"
_STYLES = {"pass": "green", "fail": "bold red", "skipped": "yellow"}


@app.command(epilog=f"The checks: {', '.join(CHECKS)}.")
def conform(
    address: Annotated[
        str,
        typer.Argument(metavar="HOST:PORT", help="The game gate; with --login, the LoginGate."),
    ],
    world: options.WorldOption = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--check", metavar="NAME", help="Run only this check. Repeat it for more."),
    ] = None,
    logins: Annotated[
        list[str] | None,
        typer.Option(
            "--login",
            metavar="ACCOUNT/PASSWORD/CHARACTER",
            help="Give two, for the mover and the witness. Without them, guests play.",
        ),
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="classic (the default) or openmir2.")
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")
    ] = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Play against a server, and say which of the movement rules it keeps.

    Use it only on a server of your own: it cheats on purpose, and may get its players kicked or
    banned. Give it the maps that the server uses. It exits with 1 if a check fails.
    """
    overrides = [*(overrides or ()), *([f"protocol.dialect={dialect}"] if dialect else ())]
    settings = options.settings_from(config, overrides, world=world)
    if unknown := [name for name in only or () if name not in CHECKS]:
        raise UserError(f"--check: there is no {unknown[0]!r}. Use one of {', '.join(CHECKS)}.")
    definition = load_world_with(options.world_folder(settings), settings.world).definition
    movement, rules = settings.movement, definition.rules
    target = Target(
        *process.parse_address(address),
        DIALECTS[settings.protocol.dialect],
        ClientMaps(definition, movement),
        max(step_times_ms(movement, rules)),
        lambda map_id: run_through_on(definition.maps[map_id], movement, rules),
        _parse_logins(logins or []),
    )
    if junit:
        _check_replaceable(junit)
    names = [name for name in CHECKS if name in (only or CHECKS)]
    outcomes = process.run(_run(target, names, Console(stderr=as_json, highlight=False)))
    counts = Counter(outcome.result for outcome in outcomes)
    if as_json:
        print(json.dumps({"checks": [outcome._asdict() for outcome in outcomes]}))
    else:
        print(f"\n{counts['pass']} passed, {counts['fail']} failed, {counts['skipped']} skipped.")
    if junit:
        _write_junit(junit, outcomes)
    if counts["fail"]:
        raise typer.Exit(1)


def _parse_logins(texts: list[str]) -> list[Login]:
    parts = [text.split("/") for text in texts]
    if any(len(it) != len(Login._fields) or not all(it) for it in parts):
        raise UserError("--login: write it as ACCOUNT/PASSWORD/CHARACTER.")
    if parts and not len(parts) == len({it[0].lower() for it in parts}) == 2:
        raise UserError("--login: give it twice, with two different accounts.")
    return [Login(*it) for it in parts]


async def _run(target: Target, names: list[str], console: Console) -> list[Outcome]:
    outcomes: list[Outcome] = []
    columns = SpinnerColumn(), "{task.description}", MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(names[0], total=len(names))
        async for outcome in run_checks(target, names):
            outcomes.append(outcome)
            _print(outcome, console)
            bar.update(task, advance=1, description=[*names, ""][len(outcomes)])
    return outcomes


def _print(outcome: Outcome, console: Console) -> None:
    result = f"{outcome.result:8}", _STYLES[outcome.result]
    console.print(Text.assemble(result, f"{outcome.name:20}{outcome.rule}"), soft_wrap=True)
    reason = [one_line(outcome.reason)] if outcome.reason else []
    for line in *reason, *map(_exchange_line, outcome.exchange):
        console.print(Text(f"{'':8}{line}"), soft_wrap=True)


def _exchange_line(entry: Entry) -> str:
    arrow = ">" if entry["dir"] == "c2s" else "<"
    fields = {key: value for key, value in entry.items() if key not in ("player", "dir")}
    return f"{entry['t']:8.3f} {one_line(entry['player'])} {arrow} {format_entry(fields)}"


def _check_replaceable(path: Path) -> None:
    """Before the run, which takes minutes."""
    with naming(path), path.open("a+b") as file:
        file.seek(0)
        start = file.read(1000)
    if start and not (start.startswith(b"<?xml") and f'name="{_SUITE}"'.encode() in start):
        raise UserError(f"{path}: `{_SUITE}` did not write this file. Remove it, or name another.")


def _write_junit(path: Path, outcomes: Sequence[Outcome]) -> None:
    counts = Counter(outcome.result for outcome in outcomes)
    totals = {"tests": len(outcomes), "failures": counts["fail"], "skipped": counts["skipped"]}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(count) for key, count in totals.items()}, name=_SUITE
    )
    for it in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="conform", name=it.name, time=str(it.seconds)
        )
        if it.result != "pass":
            tag = "failure" if it.result == "fail" else "skipped"
            detail = ElementTree.SubElement(case, tag, message=one_line(it.reason))
            detail.text = "\n".join([it.rule, *map(_exchange_line, it.exchange)])
    with naming(path):
        ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)
