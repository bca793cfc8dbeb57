"""Auto-walk across maps, without sockets or a clock.

The caller asks `next_step`, does what it says, waits for the answer, and reports a refusal with
`refused`. A journey is a series of legs, one on each map, which end at a portal or at the goal.
Only the current leg is planned, so the journey goes on from wherever the server puts the player.
A portal that fails more than PORTAL_TRIES times is marked dead, and another way is looked for.
Before it gives up for lack of a route, it forgets once what it has only guessed, and tries again.

The console runs walkers on M2's own thread, so `next_step` never searches for long. It puts the
search aside and says so, and goes on with it at the next call if the player has not been moved.
"""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import chain

from m2sim.client.autowalk.leg import Leg, Move, Wait, no_route
from m2sim.client.errors import Failure, NavigationError
from m2sim.client.maps import ClientMaps, Surroundings
from m2sim.client.state import ClientState
from m2sim.definitions import Place
from m2sim.paths.sliced import Sliced, SlicedRouter
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import ring
from m2sim.terrain.grid import NEAREST_RINGS

CELLS_PER_CALL = 10_000  # searched; about a millisecond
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
        self._has_tried_afresh = False
        self._deciding: Sliced[Move | Wait | None] | None = None
        self._deciding_at: tuple[Surroundings | None, Cell] | None = None

    @property
    def route(self) -> list[Cell]:
        """What is left of the plan on this map."""
        return list(self._leg.path) if self._leg else []

    def next_step(self) -> Move | Wait | None:
        """None on arrival. Raises NavigationError."""
        where = self._state.surroundings, self._state.cell
        deciding, self._deciding = self._deciding, None
        if deciding is None or where != self._deciding_at:
            deciding, self._deciding_at = self._decide(), where
        searched = 0
        try:
            while searched < CELLS_PER_CALL:
                searched += next(deciding)
        except StopIteration as end:
            step: Move | Wait | None = end.value
            return step
        self._deciding = deciding
        return Wait(is_planning=True)

    def _decide(self) -> Sliced[Move | Wait | None]:
        around = self._state.surroundings
        if around is None:
            raise NavigationError(Failure.NO_MAP, f"this client has no map {self._state.map!r}")
        try:
            return (yield from self._step_on(around))
        except NavigationError as error:
            if error.reason is not Failure.NO_ROUTE or self._has_tried_afresh:
                raise
            if not around.forget_guesses() and not self._dead_portals:
                raise
        self._has_tried_afresh, self._leg = True, None
        self._dead_portals.clear()
        return (yield from self._step_on(around))

    def _step_on(self, around: Surroundings) -> Sliced[Move | Wait | None]:
        if self._leg and self._leg.around is not around:  # the player has changed maps
            if self._leg.ends_on_a_portal and not self._leg.path:
                return None
            self._leg = None
        if self._leg and self._leg.portal_tries > PORTAL_TRIES:
            self._dead_portals.add(Place(around.map_id, self._leg.goal))
            self._leg = None
        self._leg = self._leg or (yield from self._next_leg(around))
        return (yield from self._leg.next_step())

    def refused(self, move: Move) -> None:
        if self._leg:
            self._leg.refused(move)

    def _next_leg(self, around: Surroundings) -> Sliced[Leg]:
        state, goal = self._state, self._goal
        self._leg_count += 1
        if self._leg_count > MAX_LEGS:
            raise NavigationError(Failure.NO_PROGRESS, f"no arrival after {MAX_LEGS} map changes")
        if not around.grid.contains(state.cell):
            raise NavigationError(Failure.NO_MAP, f"our map {around.map_id} is not the server's")
        if around.map_id == goal.map:
            leg = Leg(state, around, goal.cell, is_portal=False)
            if (yield from leg.is_possible()):
                return leg
        assert state.client_maps
        here = Place(around.map_id, state.cell)
        portal = yield from _next_portal(
            state.client_maps, here, around.grid, goal, self._dead_portals
        )
        if portal:
            return Leg(state, around, portal, is_portal=True)
        raise no_route(goal.cell, goal.map)


def _next_portal(
    client_maps: ClientMaps, start: Place, start_grid: Grid, goal: Place, dead: Container[Place]
) -> Sliced[Cell | None]:
    """The portal on the start's map that begins a way to the goal, or None if there is none.

    A best-first search over the places where portals land. It prefers the fewest map changes, then
    the shortest walk. Portals in `dead` are not used.
    """
    hops_left = _hops_to(goal.map, client_maps)
    # Estimated map changes in all, cost so far, map changes so far, the place, the first portal.
    frontier: list[tuple[int, int, int, Place, Cell | None]] = [(0, 0, 0, start, None)]
    visited: set[Place] = set()
    # By map and landing: the fewest map changes with which a search has walked over it.
    walked_over: dict[str, dict[Cell, int]] = defaultdict(dict)
    while frontier and len(visited) < MAX_LANDINGS:
        _, cost, hops, place, first_portal = heapq.heappop(frontier)
        if place in visited or hops > walked_over[place.map].get(place.cell, hops):
            continue
        grid = start_grid if place.map == start.map else client_maps.grid(place.map)
        landing = grid and grid.contains(place.cell) and grid.nearest_free(place.cell)
        if not grid or not landing:
            continue
        visited.add(place)
        exits = {
            cell: target
            for cell, target in _exits(client_maps, place.map, dead)
            if target.map in hops_left and target not in visited
        }
        ends = _ends_at(grid, goal.cell) if first_portal and place.map == goal.map else []
        if not exits and not ends:
            continue
        landings = [p.target.cell for p in client_maps.world.portals_into.get(place.map, ())]
        cuts_corners = client_maps.cuts_corners(place.map, client_maps.grid(place.map) or grid)
        router = SlicedRouter(grid, cuts_corners, through_doors=True)
        costs = yield from router.costs_from(landing, [*exits, *ends, *landings])
        if any(end in costs for end in ends):
            return first_portal
        for cell in filter(costs.__contains__, landings):
            walked_over[place.map].setdefault(cell, hops)
        for cell in filter(costs.__contains__, exits):
            estimate = hops + 1 + hops_left[exits[cell].map]
            entry = (estimate, cost + costs[cell], hops + 1, exits[cell], first_portal or cell)
            heapq.heappush(frontier, entry)
    return None


def _ends_at(grid: Grid, goal: Cell) -> list[Cell]:
    """The cells on which a walk to the goal may end."""
    if grid.is_free(goal):
        return [goal]
    rings = (ring(goal, radius) for radius in range(NEAREST_RINGS + 1))
    return list(filter(grid.is_free, chain(*rings)))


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
