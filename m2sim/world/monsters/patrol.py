"""An NPC that walks from waypoint to waypoint by A*."""

from collections import deque
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from m2sim.paths.window import MAX_STEPS
from m2sim.terrain import Cell
from m2sim.terrain.directions import direction_towards
from m2sim.world.events import UpdateKind
from m2sim.world.maps.occupancy import Actor
from m2sim.world.monsters.quota import TickQuota
from m2sim.world.monsters.routes import RouteQueue

STEP_MS = 900
PAUSE_MS = 2000  # at each waypoint, and before skipping one that it cannot reach
TURNS_PER_STEP = 10  # what a step costs of the quota, since it is not compiled
LONG_DETOUR = 4  # extra steps; a longer detour is dropped once the direct way is clear
MAX_SHORTCUTS = 3  # per waypoint, or a player who steps in and out could keep it turning
MAX_WAITS = 10  # how many steps it waits for another patrol to turn back


class Patrol:
    def __init__(
        self, npc: Actor, waypoints: Sequence[Cell], routes: RouteQueue, patrol_ids: Container[int]
    ) -> None:
        self._npc = npc
        self._patrol_ids = patrol_ids  # of all on this map
        self._waypoints = deque(filter(npc.occupancy.grid.contains, waypoints))
        self._routes = routes
        self._path: deque[Cell] = deque()
        self._reaches_waypoint = True  # False if the path is only the first part of a long route
        self._in_the_way: list[Cell] = []  # the taken cells that the path makes a long detour for
        self._shortcuts = self._waits = 0
        self._walled_off: set[Cell] = set()  # waypoints that nothing leads to
        self._checked_revision = 0  # of the grid, when the path was last known to be legal
        self._is_planning = False
        self._now_ms = self._due_ms = 0

    def tick(self, now_ms: int, quota: TickQuota) -> None:
        self._now_ms = now_ms
        if now_ms < self._due_ms or self._is_planning or not self._waypoints or quota.turns <= 0:
            return
        quota.turns -= TURNS_PER_STEP
        if self._waypoints[0] in self._walled_off or self._path_is_good():
            self._go_on()
        else:
            self._is_planning = True
            self._routes.add(self._plan())

    def notice_opening(self) -> None:
        self._walled_off.clear()
        self._reconsider()

    def _go_on(self) -> None:
        npc, self._waits = self._npc, 0
        if self._path:
            cell = self._path.popleft()
            npc.occupancy.move(npc, cell, direction_towards(npc.cell, cell), UpdateKind.WALK)
        has_ended = self._reaches_waypoint and not self._path
        self._due_ms = self._now_ms + (PAUSE_MS if has_ended else STEP_MS)
        if has_ended:
            self._waypoints.rotate(-1)
            self._shortcuts = 0

    def _path_is_good(self) -> bool:
        occupancy, here = self._npc.occupancy, self._npc.cell
        if self._in_the_way and not any(map(occupancy.occupant, self._in_the_way)):
            self._reconsider()
        if not self._path or not occupancy.is_vacant(self._path[0]):
            return False
        grid, cuts = occupancy.grid, occupancy.corner_cutting
        if self._checked_revision != grid.revision:  # a door may have shut
            for cell, following in pairwise([here, *self._path]):
                if not grid.can_step(cell, direction_towards(cell, following), corner_cutting=cuts):
                    return False
            self._checked_revision = grid.revision
        return True

    def _reconsider(self) -> None:
        if self._path and self._shortcuts < MAX_SHORTCUTS:
            self._shortcuts += 1
            self._path.clear()

    def _has_right_of_way(self, route: list[Cell]) -> bool:
        """If two patrols that meet in a lane both turned back, they would meet there for ever."""
        ids = [actor.id for actor in map(self._npc.occupancy.occupant, route) if actor]
        are_juniors = all(id > self._npc.id and id in self._patrol_ids for id in ids)
        return are_juniors and self._waits < MAX_WAITS

    def _plan(self) -> Iterator[int]:
        occupancy, here, goal = self._npc.occupancy, self._npc.cell, self._waypoints[0]
        revision = occupancy.grid.revision
        others = {actor.cell for actor in occupancy.in_view_of(here)}
        others = set(filter(occupancy.occupant, others)) - {here}
        cells = direct = yield from self._routes.find(here, goal, ())
        presses_on = False
        if direct and others.intersection(direct):
            cells = yield from self._routes.find(here, goal, others)
            if presses_on := cells is None and self._has_right_of_way(direct):
                cells = direct
        if direct is None and revision == occupancy.grid.revision:
            self._walled_off.add(goal)
        self._path, direct = deque(cells or ()), direct or []
        is_detour = len(self._path) > len(direct) + LONG_DETOUR
        self._in_the_way = [cell for cell in direct if is_detour and cell in others]
        self._reaches_waypoint = len(self._path) < MAX_STEPS
        self._is_planning, self._checked_revision = False, revision
        if not self._path or self._path_is_good():  # the search may have taken many ticks
            self._go_on()
        elif presses_on:
            self._due_ms, self._waits = self._now_ms + STEP_MS, self._waits + 1
