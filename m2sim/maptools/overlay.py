"""Draws what a world puts on a map."""

from m2sim.formats.pack import Pack
from m2sim.maptools.checks import check_map, contents_by_map
from m2sim.maptools.render import AMBER, BLUE, GREEN, PURPLE, RED, Picture
from m2sim.terrain import Grid

_PALE_BLUE, _BLACK = "#7fc4f5", "#000000"


def draw_contents(picture: Picture, grid: Grid, pack: Pack, map_id: str) -> None:
    here = contents_by_map(pack)[map_id]
    for _, spawn in here.spawns:
        picture.area(spawn.place.cell, spawn.radius, AMBER, "spawn")
    picture.mark((spawn.place.cell for _, spawn in here.spawns), AMBER, "spawn", "dot")
    for _, npc in here.npcs:
        picture.line([*npc.waypoints, *npc.waypoints[:1]], PURPLE + "50", "patrol")
    picture.mark((npc.place.cell for _, npc in here.npcs), PURPLE, "NPC", "dot")
    picture.mark((portal.target.cell for _, portal in here.arrivals), _PALE_BLUE, "arrival", "dot")
    picture.mark((portal.source.cell for _, portal in here.departures), BLUE, "portal")
    picture.mark((place.cell for _, place in here.start_points), GREEN, "start point")
    castle = [part.place.cell for _, part in pack.fortifications if part.place.map == map_id]
    picture.mark(castle, _BLACK, "castle gate or wall", "ring")

    faulty_lines = {(finding.file, finding.line) for finding in pack.findings}
    placed = [(line, portal.source.cell) for line, portal in here.departures]
    placed += [(line, spawn.place.cell) for line, spawn in here.spawns]
    faulty = [cell for line, cell in placed if (line.file, line.number) in faulty_lines]
    faulty += [spot.cell for spot in check_map(grid, here)]
    picture.mark(faulty, RED, "finding", "ring")
