"""The client's own copy of the maps, since the server only names the file."""

from collections import defaultdict
from functools import lru_cache

from m2sim.definitions import MapDef, Place, WorldDef
from m2sim.errors import UserError
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Cell, Grid
from m2sim.terrain.castle import Stance, fortify

CACHED_MAPS = 32


class ClientMaps:
    """A world's terrain and portals. It never changes, so any number of clients may share one."""

    def __init__(self, world: WorldDef, rules: MovementSettings) -> None:
        self.world = world
        self._rules = rules
        self.portals: dict[str, dict[Cell, Place]] = defaultdict(dict)
        for portal in world.portals:
            self.portals[portal.source.map][portal.source.cell] = portal.target
        self._cached = lru_cache(CACHED_MAPS)(self._load)

    def grid(self, map_id: str) -> Grid | None:
        """The terrain as the server starts with it. It is shared: change only a copy."""
        try:
            return self._cached(map_id)
        except UserError:  # not cached, since it may pass
            return None

    def _load(self, map_id: str) -> Grid:
        grid = self.world.load_grid(map_id)
        for part in self.world.fortifications:
            if part.place.map == map_id:
                stance = Stance.OPEN if part.is_open else Stance.CLOSED
                fortify(grid, part.place.cell, stance, is_gate=part.is_gate)
        return grid

    def cuts_corners(self, map_id: str, grid: Grid) -> bool:
        return self._rules.cuts_corners(map_id, is_binary=grid.is_binary)

    def with_file(self, file: str) -> list[MapDef]:
        return [spec for spec in self.world.maps.values() if spec.file.lower() == file.lower()]

    def identify(self, file: str, title: str, expected: Place | None) -> MapDef | None:
        """Several maps can share a file. The title, then the portal taken, tell them apart."""
        candidates = self.with_file(file)
        expected_id = expected and expected.map
        return max(candidates, key=lambda m: (m.title == title, m.id == expected_id), default=None)


class Surroundings:
    """One client's picture of the map that it is on, with the doors and the castle as last seen."""

    def __init__(self, client_maps: ClientMaps, map_id: str, shared: Grid) -> None:
        self.map_id = map_id
        self.corner_cutting = client_maps.cuts_corners(map_id, shared)
        self.grid = shared.with_doors_closed(self.corner_cutting)
        self.portals = client_maps.portals[map_id]
        self._stated_corner_cutting = self.corner_cutting
        self._guessed_walls: list[Cell] = []

    def guess_wall(self, cell: Cell) -> None:
        self._guessed_walls.append(cell)
        self.grid.set_blocked([cell], blocked=True)

    def guess_no_corner_cutting(self) -> None:
        self.corner_cutting = False

    def forget_guesses(self) -> bool:
        """Whether there were any. A refusal may have been for someone who has moved on since."""
        had_any = bool(self._guessed_walls) or self.corner_cutting != self._stated_corner_cutting
        self.grid.set_blocked(self._guessed_walls, blocked=False)
        self._guessed_walls, self.corner_cutting = [], self._stated_corner_cutting
        return had_any

    def can_step(self, cell: Cell, direction: int, length: int = 1) -> bool:
        return self.grid.can_step(cell, direction, length, corner_cutting=self.corner_cutting)

    def see_door(self, cell: Cell, *, is_open: bool) -> None:
        if door := self.grid.door_at(cell):
            self.grid.set_door(door, is_open=is_open)
