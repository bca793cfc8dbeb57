"""An NPC that walks from waypoint to waypoint by A*."""

from collections import deque
from collections.abc import Sequence

from m2sim.paths import Router
from m2sim.terrain import Cell, direction_towards
from m2sim.world.events import UpdateKind
from m2sim.world.maps.occupancy import Actor

STEP_MS = 900
PAUSE_MS = 2000  # at each waypoint, and before skipping one that it cannot reach


class Patrol:
    def __init__(self, npc: Actor, waypoints: Sequence[Cell], router: Router) -> None:
        self._npc = npc
        self._waypoints = deque(filter(npc.occupancy.grid.contains, waypoints))
        self._router = router
        self._path: deque[Cell] = deque()
        self._due_ms = 0

    def tick(self, now_ms: int) -> None:
        if now_ms < self._due_ms or not self._waypoints:
            return
        if not self._way_is_clear():
            self._plan()
        if self._path:
            cell = self._path.popleft()
            self._npc.occupancy.move(
                self._npc, cell, direction_towards(self._npc.cell, cell), UpdateKind.WALK
            )
        self._due_ms = now_ms + (STEP_MS if self._path else PAUSE_MS)
        if not self._path:
            self._waypoints.rotate(-1)

    def _way_is_clear(self) -> bool:
        occupancy, here = self._npc.occupancy, self._npc.cell
        if not self._path or not occupancy.is_vacant(self._path[0]):
            return False
        direction = direction_towards(here, self._path[0])
        return occupancy.grid.can_step(here, direction, corner_cutting=occupancy.corner_cutting)

    def _plan(self) -> None:
        occupancy, here = self._npc.occupancy, self._npc.cell
        others = [
            actor.cell for actor in occupancy.in_view_of(here) if occupancy.occupant(actor.cell)
        ]
        route = self._router.find(here, self._waypoints[0], avoid=[*others, *occupancy.portals])
        self._path = deque(route.cells[1:] if route else ())
