import json
from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.definitions import pace_notice
from m2sim.errors import UserError
from m2sim.formats.access_lists import read_access_lists
from m2sim.formats.findings import Finding, by_kind
from m2sim.formats.lines import Reader
from m2sim.formats.pack import Pack, read_pack
from m2sim.maptools.checks import check_pack
from m2sim.maptools.client_maps import check_client, write_patch
from m2sim.maptools.terminal import counted, say, with_progress

SHOWN_PER_KIND = 10
JSON_FIELDS = ("file", "line", "kind", "message", "severity")

_STYLES = {"error": "bold red", "warning": "yellow", "note": "cyan"}

app = options.new_app()


@app.command()
def check(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A Mir200 folder or its parent. Default: our world."),
    ] = None,
    client: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A client's folder, whose maps must match the world's."),
    ] = None,
    patch: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the maps that mend --client to this new folder."),
    ] = None,
    as_json: options.JsonOption = False,
    show_all: Annotated[
        bool,
        typer.Option("--all", help=f"Show notes, and over {SHOWN_PER_KIND} findings of a kind."),
    ] = False,
    world: options.WorldOption = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Find broken portals, dead spawns and missing maps. Exits with 1 if any is an error."""
    if patch and not client:
        raise UserError("--patch needs --client, the folder of the client to mend.")
    settings = options.settings_from(config, overrides, world=folder or world)
    server = options.world_folder(settings)
    pack = read_pack(server, settings.world.encoding)
    mismatches = []
    if client:
        mismatches = check_client(pack, client, lambda ids: with_progress(ids, "Comparing maps"))
    if client and patch:
        map_folders = {path.parent for path in pack.map_files.values() if path != server.resolve()}
        untouched = server, client, *map_folders
        write_patch(mismatches, patch, untouched, settings.world.slow_front_images)
    findings = check_pack(pack, settings.movement, lambda ids: with_progress(ids, "Checking maps"))
    findings += (mismatch.finding for mismatch in mismatches)
    access_lists = read_access_lists(Reader(pack.envir, settings.world.encoding))
    findings = sorted({*findings, *access_lists.findings})
    notice = pace_notice(settings.movement, pack.rules)
    if as_json:
        rows = [{name: getattr(finding, name) for name in JSON_FIELDS} for finding in findings]
        extra = {"notice": notice} if notice else {}
        print(json.dumps({"findings": rows, **extra}, indent=2))
    else:
        for group in by_kind(finding for finding in findings if show_all or not finding.is_note):
            _print_kind(group, len(group) if show_all else SHOWN_PER_KIND)
        if notice:
            say(notice, "yellow")
        _print_totals(pack, findings)
        if client:
            say(_advice(len(mismatches), client, patch))
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(1)


def _advice(count: int, client: Path, patch: Path | None) -> str:
    maps = counted(count, "map")
    if not count:
        return "No client map is missing or differs." + " No patch is needed." * bool(patch)
    if patch:
        return f"Wrote {maps} to {patch}. Copy what it holds over {client}."
    return f"--patch DIR writes the {maps} that would mend the client."


def _print_kind(findings: list[Finding], limit: int) -> None:
    """One fault on many lines, such as a misspelt monster, is told once."""
    severity = findings[0].severity
    places: dict[str, list[str]] = {}
    for finding in findings:
        places.setdefault(finding.message, []).append(finding.where)
    repeats = f", on {len(findings):,} lines" if len(findings) > len(places) else ""
    say(f"{severity}: {findings[0].kind} ({len(places):,}{repeats})", _STYLES[severity])
    for message, (first, *others) in list(places.items())[:limit]:
        say(f"  {first}: {message}")
        if others:
            say(f"    Also at {_some_places(others, limit - 1)}", "dim")
    if len(places) > limit:
        say(f"  ... and {len(places) - limit} more; --all shows them", "dim")
    say()


def _some_places(places: list[str], limit: int) -> str:
    more = f" and {len(places) - limit} more" if places[limit:] else ""
    return ", ".join(places[:limit]) + more


def _print_totals(pack: Pack, findings: list[Finding]) -> None:
    # Each error is a line that is lost, but a warning that repeats is one thing to look into.
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len({finding.message for finding in findings if finding.severity == "warning"})
    verdict = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}"
    say(
        f"Checked {counted(len(pack.map_files), 'map')}, {counted(len(pack.portals), 'portal')}, "
        f"{counted(len(pack.spawns), 'spawn')} and {counted(len(pack.npcs), 'NPC')}: "
        f"{verdict if errors or warnings else 'nothing found'}.",
        "bold",
    )
    if absent := len(pack.maps) - len(pack.map_files):
        say(f"Cells on the {counted(absent, 'map')} without a file could not be checked.")
