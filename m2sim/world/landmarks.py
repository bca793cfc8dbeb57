"""How many steps a landmark is from anywhere, through portals too. Built once, by Dijkstra."""

from collections import defaultdict

from m2sim.definitions import Place, WorldDef
from m2sim.errors import UserError
from m2sim.paths import DistanceTable
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Cell

MAX_SEARCHED_CELLS = 3_000_000  # per landmark; the maps furthest from it are left out


class LandmarkDistances:
    def __init__(self, landmark: Place, world: WorldDef, rules: MovementSettings) -> None:
        self._world = world
        self._rules = rules
        self._tables: dict[str, DistanceTable] = {}
        # For each map, the cells from which the way is known: the landmark, then portals.
        self._sources: dict[str, dict[Cell, int]] = defaultdict(dict)
        self._sources[landmark.map][landmark.cell] = 0
        outdated, searched_cells = {landmark.map: 0}, 0
        while outdated and searched_cells < MAX_SEARCHED_CELLS:
            nearest = min(outdated, key=outdated.__getitem__)
            del outdated[nearest]
            searched_cells += self._measure(nearest)
            for map_id, steps in self._follow_portals_into(nearest):
                outdated[map_id] = min(steps, outdated.get(map_id, steps))
        self.cell_count = searched_cells

    def steps_from(self, place: Place) -> int | None:
        table = self._tables.get(place.map)
        return table.steps_from(place.cell) if table else None

    def _measure(self, map_id: str) -> int:
        try:
            grid = self._world.load_grid(map_id)
        except UserError:
            return 0  # reported when someone tries to enter it
        sources: dict[Cell, int] = {}
        for cell, steps in self._sources[map_id].items():
            # A landmark may name a wall or a gate. A portal in a wall leads nowhere.
            free = grid.nearest_free(cell) if steps == 0 else cell
            if free and grid.contains(free) and not grid.blocked[free[1], free[0]]:
                sources[free] = steps
        corner_cutting = self._rules.cuts_corners(map_id, is_binary=grid.is_binary)
        self._tables[map_id] = DistanceTable(grid, sources, corner_cutting)
        return grid.width * grid.height

    def _follow_portals_into(self, map_id: str) -> list[tuple[str, int]]:
        improved = []
        for portal in self._world.portals:
            steps = self.steps_from(portal.target) if portal.target.map == map_id else None
            known = self._sources[portal.source.map]
            if steps is not None and steps < known.get(portal.source.cell, steps + 1):
                known[portal.source.cell] = steps
                improved.append((portal.source.map, steps))
        return improved
