"""Auto-walk without sockets or a clock: ask `next_step`, do it, and report any refusal.

It cannot hang. Every step either brings the goal nearer than it has been, follows a finite route,
or counts as a setback, and too many setbacks in a row end the journey with a named failure.
"""

import logging
from collections import Counter, deque
from typing import NamedTuple

from m2sim.client.chart import Surroundings
from m2sim.client.errors import Failure, NavigationError
from m2sim.client.events import Actor
from m2sim.client.itinerary import next_portal
from m2sim.client.state import ClientState
from m2sim.definitions import Place
from m2sim.paths import Router
from m2sim.terrain import Cell, chebyshev, direction_towards
from m2sim.terrain.directions import ahead

log = logging.getLogger(__name__)

MAX_SETBACKS = 40  # new plans and waits since the goal last came nearer
MAX_LEGS = 100
AVOID_RANGE = 6  # actors further away will have moved by the time we get there
REFUSALS_TO_DOUBT = 2  # one can be a race with someone stepping in
PORTAL_TRIES = 3


class Move(NamedTuple):
    target: Cell
    run: bool


class Wait(NamedTuple):
    """Ask for these doors to be opened, if any, and let some time pass."""

    doors: tuple[Cell, ...] = ()


class Journey:
    def __init__(self, state: ClientState, goal: Place) -> None:
        self._state = state
        self._goal = goal
        self._leg: _Leg | None = None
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

    def _next_leg(self, around: Surroundings) -> "_Leg":
        state, goal = self._state, self._goal
        self._leg_count += 1
        if self._leg_count > MAX_LEGS:
            raise NavigationError(Failure.NO_PROGRESS, f"no arrival after {MAX_LEGS} map changes")
        if not around.grid.contains(state.cell):
            raise NavigationError(Failure.NO_MAP, f"our map {around.map_id} is not the server's")
        if around.map_id == goal.map:
            leg = _Leg(state, around, goal.cell, is_portal=False)
            if leg.is_possible():
                return leg
        assert state.chart
        here = Place(around.map_id, state.cell)
        if portal := next_portal(state.chart, here, around.grid, goal, self._dead_portals):
            return _Leg(state, around, portal, is_portal=True)
        raise _no_route(goal.cell, goal.map)


class _Leg:
    """The part of a journey that lies on one map."""

    def __init__(
        self, state: ClientState, around: Surroundings, goal: Cell, *, is_portal: bool
    ) -> None:
        self._state = state
        self.around = around
        self.goal = goal
        self._is_portal = is_portal
        self.ends_on_a_portal = not is_portal and goal in around.portals  # because we were told to
        self._router = Router(around.grid, around.corner_cutting, precompute=False)
        self.path: deque[Cell] = deque()
        self.portal_tries = 0
        self._fewest_steps = around.grid.width * around.grid.height
        self._setbacks = 0
        self._blocker: Actor | None = None
        self._refusals: Counter[Cell] = Counter()
        self._unseen_walls: set[Cell] = set()
        self._walk_next = False

    def is_possible(self) -> bool:
        return self._find(set()) is not None

    def next_step(self) -> Move | Wait | None:
        here, others = self._state.cell, self._state.view.blockers()
        if here == self.goal:
            return self._step_off(others) if self._is_portal else None
        if not self._way_is_clear(others):
            self._count_setback()
            self._plan(others)
            if not self.path:
                return None
        if blocker := others.get(self.path[0]):
            self._blocker = blocker
            return Wait()
        move = self._stride(others)
        if doors := self._doors_in_the_way(move):
            self._count_setback()
            return Wait(doors)
        if move.target in self.around.portals and move.target != self.goal:
            self._unseen_walls.add(move.target)  # it cannot be jumped, so it is as good as a wall
            self.path.clear()
            return Wait()
        for _ in range(1 + move.run):
            self.path.popleft()
        self._walk_next = False
        return move

    def refused(self, move: Move) -> None:
        self.path.clear()
        self._walk_next = move.run  # a walk shows which of the two cells it was
        here, grid = self._state.cell, self.around.grid
        explained = move.target in self._state.view.blockers() or not grid.is_free(move.target)
        if move.run or explained or chebyshev(here, move.target) != 1:
            return
        self._refusals[move.target] += 1
        if self._refusals[move.target] < REFUSALS_TO_DOUBT:
            return
        where = f"{move.target[0]},{move.target[1]} on map {self.around.map_id}"
        if self.around.corner_cutting and not grid.can_step(
            here, direction_towards(here, move.target)
        ):
            log.warning("the server refuses to cut the corner to %s: its rule differs", where)
            self.around.corner_cutting = False
            self._router = Router(grid, precompute=False)
        else:
            log.warning(
                "the server refuses %s, free on ours: its map differs (m2sim map diff)", where
            )
            self._unseen_walls.add(move.target)

    def _way_is_clear(self, others: dict[Cell, Actor]) -> bool:
        if not self.path or chebyshev(self._state.cell, self.path[0]) != 1:
            return False
        x, y = self.path[0]
        if len(self.path) < self._fewest_steps:
            self._fewest_steps, self._setbacks, self._blocker = len(self.path), 0, None
        return (x, y) not in others and not self.around.grid.blocked[y, x]

    def _count_setback(self) -> None:
        self._setbacks += 1
        if self._setbacks <= MAX_SETBACKS:
            return
        if blocker := self._blocker:
            text = f"{blocker.name} stands in the way at {blocker.cell[0]},{blocker.cell[1]}"
            raise NavigationError(Failure.BLOCKED, text, blocker.name)
        x, y = self._state.cell
        raise NavigationError(
            Failure.NO_PROGRESS, f"the server lets us get no further than {x},{y}"
        )

    def _plan(self, others: dict[Cell, Actor]) -> None:
        here = self._state.cell
        self._blocker = others.get(self.path[0]) if self.path else self._blocker
        near = {cell for cell in others if chebyshev(here, cell) <= AVOID_RANGE}
        portals = self.around.portals.keys() - {self.goal}
        # Best of all is a way round everything; then to jump portals; then to queue behind someone.
        for avoid in (near | portals, near, portals, set()):
            path = self._find(avoid)
            if path is not None and (not self._is_portal or path[-1:] == [self.goal]):
                self.path = deque(path)
                return
        raise _no_route(self.goal, self.around.map_id)

    def _find(self, avoid: set[Cell]) -> list[Cell] | None:
        (x, y), grid = self._state.cell, self.around.grid
        if grid.blocked[y, x]:
            log.warning("we stand in a wall at %d,%d: the server's map differs from ours", x, y)
            grid.set_blocked([(x, y)], blocked=False)
        avoid = avoid | self._unseen_walls
        route = self._router.find((x, y), self.goal, avoid=avoid, through_doors=True)
        return route.cells[1:] if route else None

    def _stride(self, others: dict[Cell, Actor]) -> Move:
        here, first = self._state.cell, self.path[0]
        second = ahead(first, direction_towards(here, first))
        is_straight = len(self.path) > 1 and self.path[1] == second and second not in others
        is_trap = second in self.around.portals and second != self.goal
        must_jump = first in self.around.portals
        if is_straight and not is_trap and (must_jump or not self._walk_next):
            return Move(second, run=True)
        return Move(first, run=False)

    def _doors_in_the_way(self, move: Move) -> tuple[Cell, ...]:
        here, grid = self._state.cell, self.around.grid
        direction = direction_towards(here, move.target)
        enters_portal = move.target in self.around.portals
        if self.around.can_step(here, direction, 1 + move.run) and not enters_portal:
            return ()
        doors = grid.closed_doors_beside(move.target)
        if not enters_portal:
            doors += grid.closed_doors_beside(ahead(here, direction))
        return tuple({min(door.cells, key=lambda cell: chebyshev(here, cell)) for door in doors})

    def _step_off(self, others: dict[Cell, Actor]) -> Move | Wait:
        """A portal fires only when a move ends on it, so leave it and come back."""
        self._count_setback()
        self.path.clear()
        for direction in range(8):
            cell = ahead(self.goal, direction)
            is_plain = cell not in others and cell not in self.around.portals
            if is_plain and self.around.can_step(self.goal, direction):
                self.portal_tries += 1
                return Move(cell, run=False)
        return Wait()


def _no_route(cell: Cell, map_id: str) -> NavigationError:
    return NavigationError(Failure.NO_ROUTE, f"no route leads to {cell[0]},{cell[1]} on {map_id}")
