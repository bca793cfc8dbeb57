"""Which portal to take next on the way to another map."""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterator

from m2sim.client.maps import ClientMaps
from m2sim.definitions import Place
from m2sim.paths import DistanceTable
from m2sim.terrain import Cell, Grid

MAX_LANDINGS = 200  # each costs one flood of a map


def next_portal(
    client_maps: ClientMaps, start: Place, start_grid: Grid, goal: Place, dead: Container[Place]
) -> Cell | None:
    """The portal on the start's map that begins a way to the goal, or None if there is none.

    Best first over the places where portals land: fewest map changes in all, then fewest steps.
    """
    hops_left = _hops_to(goal.map, client_maps)
    frontier: list[tuple[int, int, int, Place, Cell | None]] = [(0, 0, 0, start, None)]
    visited: set[Place] = set()
    while frontier and len(visited) < MAX_LANDINGS:
        _, steps, hops, place, first_portal = heapq.heappop(frontier)
        grid = start_grid if place.map == start.map else client_maps.grid(place.map)
        if place in visited or not grid or not grid.contains(place.cell):
            continue
        visited.add(place)
        landing = grid.nearest_free(place.cell) or place.cell
        shared = client_maps.grid(place.map) or grid
        table = DistanceTable(grid, {landing: 0}, client_maps.cuts_corners(place.map, shared))
        if first_portal and place.map == goal.map and _reaches(table, grid, goal.cell):
            return first_portal
        for cell, target in _exits(client_maps, place.map, dead):
            walk = table.steps_from(cell)
            if walk is not None and target.map in hops_left and target not in visited:
                estimate = hops + 1 + hops_left[target.map]
                entry = (estimate, steps + walk, hops + 1, target, first_portal or cell)
                heapq.heappush(frontier, entry)
    return None


def _reaches(table: DistanceTable, grid: Grid, cell: Cell) -> bool:
    if grid.is_free(cell):
        return table.steps_from(cell) is not None
    return grid.nearest_free(cell, lambda near: table.steps_from(near) is not None) is not None


def _exits(
    client_maps: ClientMaps, map_id: str, dead: Container[Place]
) -> Iterator[tuple[Cell, Place]]:
    return (
        item for item in client_maps.portals[map_id].items() if Place(map_id, item[0]) not in dead
    )


def _hops_to(goal_map: str, client_maps: ClientMaps) -> dict[str, int]:
    leads_into = defaultdict(set)
    for portal in client_maps.world.portals:
        leads_into[portal.target.map].add(portal.source.map)
    hops, queue = {goal_map: 0}, [goal_map]
    for map_id in queue:
        for source in sorted(leads_into[map_id] - hops.keys()):
            hops[source] = hops[map_id] + 1
            queue.append(source)
    return hops
