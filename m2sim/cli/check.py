import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from m2sim.bundled import DEFAULT_WORLD
from m2sim.cli.options import JsonOption, new_app
from m2sim.formats.findings import Finding, by_kind
from m2sim.formats.pack import Pack, read_pack
from m2sim.maptools.checks import check_pack
from m2sim.maptools.terminal import counted, say, with_progress

SHOWN_PER_KIND = 10

app = new_app()


@app.command()
def check(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A Mir200 folder or its parent. Default: our world."),
    ] = None,
    as_json: JsonOption = False,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Show more than {SHOWN_PER_KIND} findings of a kind.")
    ] = False,
) -> None:
    """Find broken portals, dead spawns and missing maps. Exits with 1 if any is an error."""
    pack = read_pack(folder or DEFAULT_WORLD)
    findings = check_pack(pack, lambda map_ids: with_progress(map_ids, "Checking maps"))
    if as_json:
        rows = [asdict(finding) | {"severity": finding.severity} for finding in findings]
        print(json.dumps({"findings": rows}, indent=2))
    else:
        _print_findings(findings, len(findings) if show_all else SHOWN_PER_KIND)
        _print_totals(pack, findings)
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(1)


def _print_findings(findings: list[Finding], limit: int) -> None:
    for kind, group in by_kind(findings).items():
        severity = group[0].severity
        say(f"{severity}: {kind} ({len(group)})", "bold red" if severity == "error" else "yellow")
        for finding in group[:limit]:
            say(f"  {finding.where}: {finding.message}")
        if group[limit:]:
            say(f"  ... and {len(group) - limit} more; --all shows them", "dim")
        say()


def _print_totals(pack: Pack, findings: list[Finding]) -> None:
    errors = sum(finding.severity == "error" for finding in findings)
    verdict = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
    say(
        f"Checked {counted(len(pack.map_files), 'map')}, {counted(len(pack.portals), 'portal')}, "
        f"{counted(len(pack.spawns), 'spawn')} and {counted(len(pack.npcs), 'NPC')}: "
        f"{verdict if findings else 'nothing found'}.",
        "bold",
    )
    if absent := len(pack.maps) - len(pack.map_files):
        say(f"Cells on the {counted(absent, 'map')} without a file could not be checked.")
