"""Auto-walk without sockets or a clock: ask `next_step`, do it, and report any refusal."""

from m2sim.client.autowalk.itinerary import next_portal
from m2sim.client.autowalk.leg import Leg, Move, Wait, no_route
from m2sim.client.errors import Failure, NavigationError
from m2sim.client.maps import Surroundings
from m2sim.client.state import ClientState
from m2sim.definitions import Place
from m2sim.terrain import Cell

MAX_LEGS = 100
PORTAL_TRIES = 3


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
        if self._leg and self._leg.around is not around:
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
        if portal := next_portal(state.client_maps, here, around.grid, goal, self._dead_portals):
            return Leg(state, around, portal, is_portal=True)
        raise no_route(goal.cell, goal.map)
