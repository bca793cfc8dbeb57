"""The checks of `m2sim check` that need a map's cells. Maps are opened one at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from m2sim.definitions import Npc, Place, Portal, Spawn
from m2sim.formats import FormatError, load_map
from m2sim.formats.findings import Finding
from m2sim.formats.lines import Entry, Line
from m2sim.formats.lists import Landmark
from m2sim.formats.pack import Pack, format_place, missing_map_folder
from m2sim.formats.world import NO_START_POINT
from m2sim.maptools.regions import regions_of
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Cell, Grid


class LocatedFinding(NamedTuple):
    """A finding, and the cell that it is about."""

    cell: Cell
    finding: Finding


@dataclass
class Contents:
    """What the text files put on one map."""

    departures: list[Entry[Portal]] = field(default_factory=list)
    arrivals: list[Entry[Portal]] = field(default_factory=list)
    spawns: list[Entry[Spawn]] = field(default_factory=list)
    start_points: list[Entry[Place]] = field(default_factory=list)
    npcs: list[Entry[Npc]] = field(default_factory=list)
    landmarks: list[Entry[Landmark]] = field(default_factory=list)


def contents_by_map(pack: Pack) -> defaultdict[str, Contents]:
    contents: defaultdict[str, Contents] = defaultdict(Contents)
    for portal in pack.portals:
        contents[portal.item.source.map].departures.append(portal)
        contents[portal.item.target.map].arrivals.append(portal)
    for spawn in pack.spawns:
        contents[spawn.item.place.map].spawns.append(spawn)
    for start in pack.start_points:
        contents[start.item.map].start_points.append(start)
    for npc in pack.npcs:
        contents[npc.item.place.map].npcs.append(npc)
    for landmark in pack.landmarks:
        contents[landmark.item.place.map].landmarks.append(landmark)
    return contents


def check_pack(
    pack: Pack,
    movement: MovementSettings | None = None,
    track: Callable[[list[str]], Iterable[str]] = iter,
) -> list[Finding]:
    """Every finding, by file and line. `track` wraps the map ids, to show progress."""
    findings, movement = list(pack.findings), movement or MovementSettings()
    contents = contents_by_map(pack)
    can_start = False
    for map_id in track(list(pack.map_files)):
        path, here = pack.map_files[map_id], contents[map_id]
        try:
            grid = load_map(path)
        except FormatError as error:
            message = str(error).replace(str(path), f"{path.parent.name}/{path.name}", 1)
            findings.append(pack.maps[map_id].line.finding("map_unreadable", message))
            continue
        cuts_corners = movement.cuts_corners(map_id, is_binary=grid.is_binary)
        findings += [found.finding for found in check_map(grid, here, cuts_corners)]
        can_start |= any(grid.nearest_free(place.cell) for _, place in here.start_points)
    if not (can_start or missing_map_folder(pack)):
        findings.append(Finding("StartPoint.txt", 0, "no_start_point", NO_START_POINT))
    return sorted(findings)


def check_map(grid: Grid, contents: Contents, cuts_corners: bool) -> Iterator[LocatedFinding]:
    # Doors open, so only walls count.
    walls = Grid(grid.blocked)
    for line, place, kind, what in _standing_places(contents):
        if not walls.is_free(place.cell):
            message = _blocked_message(walls, what, place)
            yield LocatedFinding(place.cell, line.finding(kind, message))
    yield from _dead_spawns(walls, contents)
    yield from _unreachable_portals(walls, contents, cuts_corners)


def _standing_places(contents: Contents) -> Iterator[tuple[Line, Place, str, str]]:
    for line, portal in contents.departures:
        yield line, portal.source, "portal_source_blocked", "The portal's source"
    for line, portal in contents.arrivals:
        yield line, portal.target, "portal_target_blocked", "The portal's target"
    for line, place in contents.start_points:
        yield line, place, "start_blocked", "The start point"
    for line, landmark in contents.landmarks:
        yield line, landmark.place, "landmark_blocked", "The landmark"
    for line, npc in contents.npcs:
        yield line, npc.place, "npc_blocked", "The NPC's cell"
        for cell in npc.waypoints:
            yield line, Place(npc.place.map, cell), "patrol_blocked", "In Patrols.txt, the waypoint"


def _blocked_message(walls: Grid, what: str, place: Place) -> str:
    fault = "blocked" if walls.contains(place.cell) else f"outside the {_size(walls)} map"
    free = walls.nearest_free(place.cell)
    advice = f"a free cell such as {free[0]},{free[1]}" if free else "a free cell"
    return f"{what} {format_place(place)} is {fault}. Move it to {advice}."


def _dead_spawns(walls: Grid, contents: Contents) -> Iterator[LocatedFinding]:
    for line, spawn in contents.spawns:
        (x, y), reach = spawn.place.cell, spawn.radius
        square = walls.blocked[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        if square.all():
            fault = "blocked" if square.size else f"outside the {_size(walls)} map"
            message = (
                f"Every cell within {reach} of {format_place(spawn.place)} is {fault}. "
                f"Move the spawn of {spawn.kind.name}, or widen its range."
            )
            yield LocatedFinding((x, y), line.finding("spawn_no_walkable_cell", message))


def _unreachable_portals(
    walls: Grid, contents: Contents, cuts_corners: bool
) -> Iterator[LocatedFinding]:
    entrances = [
        *(portal.target.cell for _, portal in contents.arrivals),
        *(walls.nearest_free(place.cell) or place.cell for _, place in contents.start_points),
    ]
    entrances = [cell for cell in entrances if walls.is_free(cell)]
    # A map with no entrance is entered by scripts, at cells that we cannot know.
    if not entrances:
        return

    def cut_off(portals: list[Entry[Portal]], corner_cutting: bool) -> list[Entry[Portal]]:
        if not portals:
            return []
        regions = regions_of(walls.blocked, corner_cutting)
        reached = {regions[y, x] for x, y in entrances}
        return [entry for entry in portals if regions[entry.item.source.cell[::-1]] not in reached]

    on_floor = [entry for entry in contents.departures if walls.is_free(entry.item.source.cell)]
    without_cutting = cut_off(on_floor, corner_cutting=False)
    unreachable = {entry.line for entry in cut_off(without_cutting, corner_cutting=True)}
    for line, portal in without_cutting:
        kind = "portal_needs_corner_cut"
        if line in unreachable:
            kind = "portal_unreachable"
            fault = "cannot be reached from a start point or an arrival. Open a way to it"
        elif cuts_corners:
            fault = "can be reached only by cutting a corner, which is allowed here"
        else:
            fault = "can be reached only by cutting a corner. Widen the way, or allow that here"
        finding = line.finding(kind, f"{format_place(portal.source)} {fault}.")
        is_note = cuts_corners and line not in unreachable
        yield LocatedFinding(portal.source.cell, replace(finding, is_note=is_note))


def _size(grid: Grid) -> str:
    return f"{grid.width}x{grid.height}"
