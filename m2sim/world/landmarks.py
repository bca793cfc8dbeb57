"""How many steps a landmark is from anywhere, through portals too. Built once, by Dijkstra.

Each map gets a table, searched from the cells whose distance is known: the landmark, and the
portals that lead to maps measured before. Maps are taken nearest first, and one is measured again
when a portal turns out to be a shorter way than its table has.
"""

import heapq
from collections import defaultdict

from m2sim.definitions import Place, WorldDef
from m2sim.errors import UserError
from m2sim.paths import DistanceTable
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Cell, Grid

MAX_SEARCHED_CELLS = 3_000_000  # per landmark; the maps furthest from it are left out


class LandmarkDistances:
    def __init__(self, landmark: Place, world: WorldDef, rules: MovementSettings) -> None:
        self._landmark = landmark
        self._world = world
        self._rules = rules
        self._tables: dict[str, DistanceTable] = {}
        self._portal_steps: dict[str, dict[Cell, int]] = defaultdict(dict)  # by map and cell
        self._unread = {landmark.map}  # maps that are still to be opened, or failed to be
        self.cell_count = 0
        self._spread()

    def steps_from(self, place: Place) -> int | None:
        self._spread()
        return self._known_steps(place)

    def _known_steps(self, place: Place) -> int | None:
        table = self._tables.get(place.map)
        return table.steps_from(place.cell) if table else None

    def _spread(self) -> None:
        outdated, self._unread = self._unread, set()
        queue = sorted((0, map_id) for map_id in outdated)
        while queue and self.cell_count < MAX_SEARCHED_CELLS:
            _, map_id = heapq.heappop(queue)
            if map_id not in outdated:
                continue
            outdated.remove(map_id)
            try:
                grid = self._world.load_grid(map_id)
            except UserError:  # reported when someone tries to enter it
                self._unread.add(map_id)
                continue
            self._measure(map_id, grid)
            for steps, source_map in self._follow_portals_into(map_id, grid):
                outdated.add(source_map)
                heapq.heappush(queue, (steps, source_map))

    def _measure(self, map_id: str, grid: Grid) -> None:
        # A portal in a wall leads nowhere, but a landmark may name a wall or a gate.
        sources = {
            (x, y): steps
            for (x, y), steps in self._portal_steps[map_id].items()
            if grid.contains((x, y)) and not grid.blocked[y, x]
        }
        if map_id == self._landmark.map and (cell := grid.nearest_free(self._landmark.cell)):
            sources[cell] = 0
        corner_cutting = self._rules.cuts_corners(map_id, is_binary=grid.is_binary)
        self._tables[map_id] = DistanceTable(grid, sources, corner_cutting)
        self.cell_count += grid.width * grid.height

    def _follow_portals_into(self, map_id: str, grid: Grid) -> list[tuple[int, str]]:
        """The steps by each portal that is a shorter way than any known, and the map it is on."""
        improved = []
        for portal in self._world.portals_into.get(map_id, ()):
            landing = grid.nearest_free(portal.target.cell)
            steps = self._tables[map_id].steps_from(landing) if landing else None
            known = self._portal_steps[portal.source.map]
            if steps is None or steps >= known.get(portal.source.cell, steps + 1):
                continue
            known[portal.source.cell] = steps
            on_foot = self._known_steps(portal.source)
            if on_foot is None or steps < on_foot:
                improved.append((steps, portal.source.map))
        return improved
