"""Auto-walk on one map: from the player's cell to the goal, or to a portal.

A route can fail as it is walked: someone steps in the way, a door is closed, or the server's map
differs from ours. So `path`, the cells still to enter, is checked before each move and planned
again when its next cell is not free. Refusals that nothing in view explains correct our map.
A long detour is dropped when whoever caused it has gone, and `giving_way` settles who backs off
when two walkers meet. Whatever searches is a generator, as `paths.sliced` describes.

A leg always ends. Each step shortens the path, backs off to a passing place, or counts as a
setback, and more than MAX_SETBACKS without getting nearer than before raise a NavigationError.
"""

import logging
from collections import Counter, deque
from itertools import chain
from typing import NamedTuple

from m2sim.client.autowalk import giving_way
from m2sim.client.errors import Failure, NavigationError
from m2sim.client.events import Actor
from m2sim.client.maps import Surroundings
from m2sim.client.state import ClientState
from m2sim.definitions import VIEW
from m2sim.paths.sliced import Sliced, SlicedRouter
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, chebyshev, direction_towards, ring

log = logging.getLogger(__name__)

MAX_SETBACKS = 40  # new plans and waits since the goal last came nearer
AVOID_RANGE = 6  # actors further away will have moved by the time we get there
LONG_DETOUR = 6  # steps
MAX_SHORTCUTS = 3  # detours dropped in one leg, or someone who paces could turn us for ever
MAX_RETREATS = 20  # in one leg
WAITS_BEFORE_DETOUR = 4  # with the right of way, or both walkers would go round and meet again
REFUSALS_TO_CORRECT_MAP = 2  # a single refusal may only mean that a door has just closed


class Move(NamedTuple):
    target: Cell
    run: bool


class Wait(NamedTuple):
    """Ask for these doors to be opened, if any, and let some time pass."""

    doors: tuple[Cell, ...] = ()
    is_planning: bool = False  # then no time need pass: let others run, and ask again


class Leg:
    def __init__(
        self, state: ClientState, around: Surroundings, goal: Cell, *, is_portal: bool
    ) -> None:
        self._state = state
        self.around = around
        self.goal = goal
        self._is_portal = is_portal
        # The user's own goal is a portal, so the change of map is the arrival.
        self.ends_on_a_portal = not is_portal and goal in around.portals
        self._router = SlicedRouter(around.grid, around.corner_cutting, through_doors=True)
        self.path: deque[Cell] = deque()
        self.portal_tries = 0
        self._fewest_steps = around.grid.width * around.grid.height
        self._setbacks = 0
        self._blocker: Actor | None = None
        self._refusals: Counter[Cell] = Counter()
        self._unjumpable_portals: set[Cell] = set()  # no run can pass over these
        self._seen_occupied: set[Cell] = set()  # avoided until they are seen to be vacant
        self._test_step: Cell | None = None  # a straight walk to try after a refused diagonal
        self._walk_next = False  # after a refusal, since a walk tests a single cell
        self._trodden = {state.cell}
        self._waits = 0  # behind `_blocker`, since they last moved
        self._retreat: giving_way.Retreat | None = None
        self._retreats = 0
        self._immovable: Actor | None = None  # we gave way, and they did not follow
        self._in_the_way: list[Cell] = []  # the taken cells that the path makes a long detour for
        self._shortcuts = 0

    def is_possible(self) -> Sliced[bool]:
        return (yield from self._find(set())) is not None

    def next_step(self) -> Sliced[Move | Wait | None]:
        here, others = self._state.cell, self._state.view.blockers()
        if here == self.goal:
            return self._step_off(others) if self._is_portal else None
        test_step, self._test_step = self._test_step, None
        if test_step and test_step not in self.around.portals:
            self._count_setback()
            return Move(test_step, run=False)
        if step := self._give_way(others):
            return step
        self._drop_needless_detour(others)
        if not self._way_is_clear(others):
            self._count_setback()
            yield from self._plan(others)
            if not self.path:
                return None
            others = self._state.view.blockers()
        if blocker := others.get(self.path[0]):
            self._wait_behind(blocker, others)
            return Wait()
        return self._follow_path(others)

    def _follow_path(self, others: dict[Cell, Actor]) -> Move | Wait:
        move = self._next_move(others)
        if doors := self._doors_in_the_way(move):
            self._count_setback()
            return Wait(doors)
        if move.target in self.around.portals and move.target != self.goal:
            self._unjumpable_portals.add(move.target)
            self.path.clear()
            return Wait()
        for _ in range(1 + move.run):
            self._trodden.add(self.path.popleft())
        self._walk_next = False
        return move

    def refused(self, move: Move) -> None:
        """Plan again, and correct our map if nothing that we know of explains the refusal.

        A refused run or diagonal does not show which cell is at fault. So a run is followed by a
        walk and a diagonal by a straight step, and only a refused straight walk marks a wall.
        """
        self.path.clear()
        self._walk_next = True
        here, around = self._state.cell, self.around
        if move.target in around.portals:  # the portal's target has no free cell
            self.portal_tries += self._is_portal
            return
        direction = direction_towards(here, move.target)
        is_taken = move.target in self._state.view.blockers()
        if is_taken or not around.can_step(here, direction) or chebyshev(here, move.target) != 1:
            return
        self._refusals[move.target] += 1
        if self._refusals[move.target] < REFUSALS_TO_CORRECT_MAP:
            return
        where = f"{move.target[0]},{move.target[1]} on map {around.map_id}"
        if not around.grid.can_step(here, direction, corner_cutting=False):
            log.warning("the server refuses to cut the corner to %s: its rule differs", where)
            around.guess_no_corner_cutting()
            self._router = SlicedRouter(around.grid, False, through_doors=True)
        elif direction % 2:  # a diagonal: try each of its two side cells in turn
            side = 1 if self._refusals[move.target] % 4 < 2 else -1
            self._test_step = ahead(here, (direction + side) % 8)
        else:
            log.warning("the server refuses %s, which is free on ours: its map differs", where)
            around.guess_wall(move.target)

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

    def _wait_behind(self, blocker: Actor, others: dict[Cell, Actor]) -> None:
        self._note_blocker(blocker)
        self._waits += 1
        here = self._state.cell
        if blocker.race_image or blocker == self._immovable:
            return
        if self._waits >= giving_way.waits_before_giving_way(here, blocker):
            terrain = self._router.terrain
            cells = giving_way.way_to_passing_place(
                self.around, terrain, here, blocker.cell, others, self._trodden
            )
            if cells and self._retreats < MAX_RETREATS:
                self._retreat = giving_way.Retreat(cells, self.path, blocker)
                self._retreats, self._setbacks = self._retreats + 1, self._setbacks // 2

    def _note_blocker(self, blocker: Actor) -> None:
        if blocker != self._blocker:
            self._blocker, self._waits = blocker, 0

    def _give_way(self, others: dict[Cell, Actor]) -> Move | Wait | None:
        """None if we are not giving way, or no longer."""
        if self._retreat is None:
            return None
        path = self._retreat.path_from(self._state.cell, others)
        self.path = deque(path or ())
        if path is None:
            self._immovable = None if self._retreat.was_followed else self._blocker
            self._retreat, self._waits = None, 0
            return None
        if path and path[0] not in others:
            return self._follow_path(others)
        self._count_setback()
        return Wait()

    def _drop_needless_detour(self, others: dict[Cell, Actor]) -> None:
        here = self._state.cell
        is_clear = (
            cell not in others and chebyshev(here, cell) <= VIEW for cell in self._in_the_way
        )
        if self._in_the_way and all(is_clear) and self._shortcuts < MAX_SHORTCUTS:
            self._shortcuts += 1
            self.path.clear()

    def _plan(self, others: dict[Cell, Actor]) -> Sliced[None]:
        """In order of preference: avoid everything, run over portals, wait behind someone, both."""
        here = self._state.cell
        if self.path and self.path[0] in others:
            self._note_blocker(others[self.path[0]])
            self._seen_occupied.add(self.path[0])
        self._seen_occupied = {
            cell for cell in self._seen_occupied if cell in others or chebyshev(here, cell) > VIEW
        }
        crowd = self._seen_occupied | {
            cell for cell in others if chebyshev(here, cell) <= AVOID_RANGE
        }
        portals = self.around.portals.keys() - {self.goal}
        direct = yield from self._first_path(portals, set())
        if direct is None:
            raise no_route(self.goal, self.around.map_id)
        in_the_way = [cell for cell in direct if cell in crowd]
        detour = (yield from self._first_path(crowd | portals, crowd)) if in_the_way else None
        is_long = detour is not None and len(detour) > len(direct) + LONG_DETOUR
        if is_long and self._lets_the_other_turn_first(others.get(direct[0])):
            detour, is_long = None, False
        self.path = deque(direct if detour is None else detour)
        self._in_the_way = in_the_way if is_long else []

    def _lets_the_other_turn_first(self, other: Actor | None) -> bool:
        if other is None or other.race_image or self._waits >= WAITS_BEFORE_DETOUR:
            return False
        return giving_way.has_right_of_way(self._state.cell, other)

    def _first_path(self, avoid: set[Cell], or_else: set[Cell]) -> Sliced[list[Cell] | None]:
        for cells in (avoid,) if avoid == or_else else (avoid, or_else):
            path = yield from self._find(cells)
            if path is not None and (yield from self._is_near_enough(path, cells)):
                return path
        return None

    def _is_near_enough(self, path: list[Cell], avoid: set[Cell]) -> Sliced[bool]:
        """A route may end short of the goal only if every nearer cell is avoided or unreachable."""
        here = self._state.cell
        end = path[-1] if path else here
        if self._is_portal or end == self.goal:
            return end == self.goal
        rings = (ring(self.goal, radius) for radius in range(chebyshev(end, self.goal)))
        nearer = [
            cell for cell in chain(*rings) if self.around.grid.is_free(cell) and cell not in avoid
        ]
        return not (yield from self._router.reaches_any(here, nearer, self._unjumpable_portals))

    def _find(self, avoid: set[Cell]) -> Sliced[list[Cell] | None]:
        (x, y), grid = self._state.cell, self.around.grid
        if grid.blocked[y, x]:
            log.warning("we stand in a wall at %d,%d: the server's map differs from ours", x, y)
            grid.set_blocked([(x, y)], blocked=False)
        avoid = avoid | self._unjumpable_portals
        route = yield from self._router.find_in_slices((x, y), self.goal, avoid)
        return route.cells[1:] if route else None

    def _next_move(self, others: dict[Cell, Actor]) -> Move:
        here, first = self._state.cell, self.path[0]
        second = ahead(first, direction_towards(here, first))
        is_straight = len(self.path) > 1 and self.path[1] == second and second not in others
        lands_on_portal = second in self.around.portals and second != self.goal
        must_jump = first in self.around.portals
        if is_straight and not lands_on_portal and (must_jump or not self._walk_next):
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


def no_route(cell: Cell, map_id: str) -> NavigationError:
    return NavigationError(Failure.NO_ROUTE, f"no route leads to {cell[0]},{cell[1]} on {map_id}")
