"""Auto-walk across maps, without sockets or a clock.

The caller asks `next_step`, does what it says, waits for the answer, and reports a refusal with
`refused`. A journey is a series of legs, one on each map, which end at a portal or at the goal.
Only the current leg is planned, so the journey goes on from wherever the server puts the player.
A portal that fails more than PORTAL_TRIES times is marked dead, and another way is looked for.
"""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterator

from m2sim.client.autowalk.leg import Leg, Move, Wait, no_route
from m2sim.client.errors import Failure, NavigationError
from m2sim.client.maps import ClientMaps, Surroundings
from m2sim.client.state import ClientState
from m2sim.definitions import Place
from m2sim.paths import DistanceTable
from m2sim.terrain import Cell, Grid

MAX_LEGS = 100
PORTAL_TRIES = 3
MAX_LANDINGS = 200  # portal arrivals that one plan considers; each costs a search of a whole map


class Journey:
    def __init__(self, state: ClientState, goal: Place) -> None:
        self._state = state
        self._goal = goal
        self._leg: Leg | None = None
        self._leg_count = 0
        self._dead_portals: set[Place] = set()

    @property
    def route(self) -> list[Cell]:
        """What is left of the plan on this map."""
        return list(self._leg.path) if self._leg else []

    def next_step(self) -> Move | Wait | None:
        """None on arrival. Raises NavigationError."""
        around = self._state.surroundings
        if around is None:
            raise NavigationError(Failure.NO_MAP, f"this client has no map {self._state.map!r}")
        if self._leg and self._leg.around is not around:  # the player has changed maps
            if self._leg.ends_on_a_portal and not self._leg.path:
                return None
            self._leg = None
        if self._leg and self._leg.portal_tries > PORTAL_TRIES:
            self._dead_portals.add(Place(around.map_id, self._leg.goal))
            self._leg = None
        self._leg = self._leg or self._next_leg(around)
        return self._leg.next_step()

    def refused(self, move: Move) -> None:
        if self._leg:
            self._leg.refused(move)

    def _next_leg(self, around: Surroundings) -> Leg:
        state, goal = self._state, self._goal
        self._leg_count += 1
        if self._leg_count > MAX_LEGS:
            raise NavigationError(Failure.NO_PROGRESS, f"no arrival after {MAX_LEGS} map changes")
        if not around.grid.contains(state.cell):
            raise NavigationError(Failure.NO_MAP, f"our map {around.map_id} is not the server's")
        if around.map_id == goal.map:
            leg = Leg(state, around, goal.cell, is_portal=False)
            if leg.is_possible():
                return leg
        assert state.client_maps
        here = Place(around.map_id, state.cell)
        if portal := _next_portal(state.client_maps, here, around.grid, goal, self._dead_portals):
            return Leg(state, around, portal, is_portal=True)
        raise no_route(goal.cell, goal.map)


def _next_portal(
    client_maps: ClientMaps, start: Place, start_grid: Grid, goal: Place, dead: Container[Place]
) -> Cell | None:
    """The portal on the start's map that begins a way to the goal, or None if there is none.

    A best-first search over the places where portals land. It prefers the fewest map changes, then
    the fewest steps. Portals in `dead` are not used.
    """
    hops_left = _hops_to(goal.map, client_maps)
    # Estimated map changes in all, steps so far, map changes so far, the place, the first portal.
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
    """The fewest map changes from each map to the goal's, ignoring walls."""
    leads_into = defaultdict(set)
    for portal in client_maps.world.portals:
        leads_into[portal.target.map].add(portal.source.map)
    hops, queue = {goal_map: 0}, [goal_map]
    for map_id in queue:
        for source in sorted(leads_into[map_id] - hops.keys()):
            hops[source] = hops[map_id] + 1
            queue.append(source)
    return hops
