import json
import logging
import sys
import time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from m2sim.cli.map_names import open_map
from m2sim.cli.options import (
    ConfigOption,
    JsonOption,
    SetOption,
    WorldOption,
    new_app,
    parse_cell,
    settings_from,
)
from m2sim.errors import UserError
from m2sim.formats.files import find
from m2sim.formats.pack import Pack
from m2sim.formats.rooms import ROOM_FILE, load_rooms
from m2sim.maptools.obstacles import occupied_cells, raise_castle
from m2sim.maptools.render import GREEN, PURPLE, RED, Picture
from m2sim.maptools.terminal import counted, say
from m2sim.paths import LayeredRouter, Route, Router, Trace
from m2sim.paths.metric import Estimate
from m2sim.paths.route import checked_ends
from m2sim.paths.searches import Search, router_for
from m2sim.paths.trace import Expansion
from m2sim.runtime.logs import configure_logging
from m2sim.terrain import Cell, Grid

EXPLORED_COLOUR, EXPLORED_SLOW_COLOUR = "#b9d3f5", "#6fa8b8"

app = new_app()
_log = logging.getLogger(__name__)


class _Query(NamedTuple):
    grid: Grid
    corner_cutting: bool
    start: Cell
    goal: Cell
    avoid: frozenset[Cell]


class _Result(NamedTuple):
    search: Search
    router: Router | LayeredRouter
    route: Route | None
    time_ms: float


# Unknown options are let through, so that -1,5 is read as a cell.
@app.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["-h", "--help"]}
)
def route(
    name: Annotated[
        str, typer.Argument(metavar="MAP", help="A .map file, or the id of a map in the world.")
    ],
    start: Annotated[str, typer.Argument(metavar="X,Y", help="The start.")],
    goal: Annotated[str, typer.Argument(metavar="X,Y", help="The goal.")],
    search: Annotated[Search, typer.Option(help="The search to report and draw.")] = Search.ASTAR,
    estimate: Annotated[
        Estimate | None, typer.Option(help="The H of --search astar.", show_default="octile")
    ] = None,
    traced: Annotated[
        bool, typer.Option("--trace", help="List each cell that the search expands, in order.")
    ] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Run every search.")] = False,
    open_doors: Annotated[bool, typer.Option("--open-doors", help="Open every door.")] = False,
    breach: Annotated[
        bool, typer.Option("--breach", help="Take the castle's gate and walls as broken.")
    ] = False,
    png: Annotated[
        Path | None, typer.Option("--png", metavar="FILE", help="Draw the route and the search.")
    ] = None,
    as_json: JsonOption = False,
    world: WorldOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
) -> None:
    """Find a route on a map, and compare the searches. Exits with 1 if there is no route."""
    if estimate and search is not Search.ASTAR and not compare:
        raise UserError(f"--estimate is for --search astar, and {search} takes none.")
    settings = settings_from(config, overrides, world=world)
    configure_logging(settings.log.level, settings.log.format)
    path, grid, pack, map_id = open_map(name, settings)
    map_id = map_id or path.stem
    for door in grid.doors if open_doors else ():
        grid.set_door(door, is_open=True)
    corner_cutting = settings.movement.cuts_corners(map_id, is_binary=grid.is_binary)
    ends = parse_cell(start), parse_cell(goal)
    avoid = occupied_cells(pack, map_id, ends[1]) if pack else frozenset()
    query = _Query(grid, corner_cutting, *ends, avoid)
    # Stored rooms describe the map file, so the routers are made before the castle is raised.
    searches = Search if compare else [search]
    routers = {kind: _router(kind, grid, corner_cutting, estimate, path) for kind in searches}
    if pack:
        raise_castle(grid, pack, map_id, broken=breach)
    checked_ends(grid, *ends)
    results = {kind: _run(kind, router, query) for kind, router in routers.items()}
    chosen = results[search]
    if png:
        _draw(query, chosen).save(png)
    expansions = _expansions(chosen.router, query) if traced else []
    if as_json:
        report = {"map": map_id, "corner_cutting": corner_cutting, **_figures(chosen)}
        if compare:
            report["compare"] = [_figures(result) for result in results.values()]
        if traced:
            report["trace"] = [expansion._asdict() for expansion in expansions]
        print(json.dumps({**report, "cells": chosen.route.cells if chosen.route else None}))
    else:
        _print(map_id, query, chosen.route, list(results.values()))
        if estimate is Estimate.MANHATTAN and Search.ASTAR in results:
            _print_overestimate(query, results[Search.ASTAR].route)
        if expansions:
            _print_trace(expansions)
        if not chosen.route:
            say(f"No route.{_why_not(query, pack, map_id)}")
        if png:
            say(f"Wrote {png}.")
    if not chosen.route:
        raise typer.Exit(1)


def _run(search: Search, router: Router | LayeredRouter, query: _Query) -> _Result:
    router.find(query.start, query.goal)  # loads the compiled code, which is not to be timed
    began = time.perf_counter()
    found = router.find(query.start, query.goal, avoid=query.avoid)
    return _Result(search, router, found, (time.perf_counter() - began) * 1000)


def _expansions(router: Router | LayeredRouter, query: _Query) -> list[Expansion]:
    trace = Trace(max_events=sys.maxsize)
    router.find(query.start, query.goal, avoid=query.avoid, trace=trace)
    return trace.expansions()


def _router(
    search: Search, grid: Grid, corner_cutting: bool, estimate: Estimate | None, path: Path
) -> Router | LayeredRouter:
    if search is not Search.LAYERED:
        return router_for(search, grid, corner_cutting, estimate=estimate)
    envir = find(path.absolute().parent.parent, "Envir")
    rooms = load_rooms(envir, path.stem, grid, corner_cutting) if envir else None
    try:
        router = LayeredRouter(grid, corner_cutting, rooms)
    except ValueError as error:
        raise UserError(f"{ROOM_FILE}: {error}. Run `m2sim map precompute` again.") from None
    if rooms:
        _log.info("using the %s of %s in %s", counted(len(rooms[0]), "room"), path.stem, envir)
    return router


def _figures(result: _Result) -> dict[str, Any]:
    counts = {key: getattr(result.route, key, None) for key in ("cost", "steps", "expanded")}
    return {"search": result.search, **counts, "time_ms": round(result.time_ms, 3)}


def _print(map_id: str, query: _Query, found: Route | None, results: list[_Result]) -> None:
    rule = "allowed" if query.corner_cutting else "forbidden"
    say(f"{map_id}: {_spell(query.start)} to {_spell(query.goal)}, corner cutting {rule}")
    if not found:
        return
    if found.cells[-1] != query.goal:
        say(f"The goal is blocked, so the route ends at {_spell(found.cells[-1])}.")
    say(f"{'search':12}{'cost':>8}{'steps':>8}{'expanded':>10}{'time ms':>10}", "bold")
    for result in results:
        row = "{search:12}{cost:>8}{steps:>8}{expanded:>10,}{time_ms:>10.3f}"
        say(row.format_map(_figures(result)))


def _print_overestimate(query: _Query, found: Route | None) -> None:
    router = Router(query.grid, query.corner_cutting, precompute=False)
    best = router.find(query.start, query.goal, avoid=query.avoid)
    if found and best and best.cost < found.cost:
        say(f"The cheapest route costs {best.cost}. Manhattan counts a diagonal of 14 as 20.")


def _print_trace(expansions: list[Expansion]) -> None:
    say(f"{'step':>8}{'cell':>12}{'G':>8}{'H':>8}{'F':>8}", "bold")
    for step, (cell, g, h) in enumerate(expansions, 1):
        print(f"{step:>8}{_spell(cell):>12}{g:>8}{h:>8}{g + h:>8}")


def _why_not(query: _Query, pack: Pack | None, map_id: str) -> str:
    """Takes obstacles away until there is a route, which breaks the castle on the query's grid."""
    router = Router(query.grid, query.corner_cutting, precompute=False)
    ends = query.start, query.goal
    if router.find(*ends, avoid=query.avoid, through_doors=True):
        return " A closed door is in the way: try --open-doors."
    if router.find(*ends, through_doors=True):
        return " A portal or an NPC is in the way."
    if pack:
        raise_castle(query.grid, pack, map_id, broken=True)
        if router.find(*ends, through_doors=True):
            return " The castle's gate and walls are in the way: try --breach."
    return ""


def _draw(query: _Query, result: _Result) -> Picture:
    picture = Picture(query.grid)
    explored = result.router.explored()
    picture.fill(explored, EXPLORED_COLOUR, "explored")
    picture.fill(explored & query.grid.slow, EXPLORED_SLOW_COLOUR, "explored slow ground")
    picture.line(result.route.cells if result.route else [], RED, "route")
    picture.mark([query.start], GREEN, "start", "ring")
    picture.mark([query.goal], PURPLE, "goal", "ring")
    return picture


def _spell(cell: Cell) -> str:
    return f"{cell[0]},{cell[1]}"
