"""Finds the cell on which a player is put, at a login, beyond a portal or by an operator."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from m2sim.definitions import Place, WorldDef
from m2sim.terrain import Cell
from m2sim.terrain.grid import NEAREST_RINGS
from m2sim.world.commands import Refused
from m2sim.world.map_instance import MapInstance
from m2sim.world.map_registry import MapRegistry

CROWDED_RINGS = 40  # how far from a start point a login may go when all of them are crowded


class Landing(NamedTuple):
    """A cell that a player can be put on right now."""

    map: MapInstance
    cell: Cell


class Placement:
    def __init__(self, world: WorldDef, maps: MapRegistry) -> None:
        self._world = world
        self._maps = maps
        self._starts = deque(world.start_points)

    def near(self, place: Place, now_ms: int, rings: int = NEAREST_RINGS) -> Landing | None:
        try:
            instance = self._maps.open(place.map, now_ms)
        except Refused:
            return None
        cell = instance.occupancy.landing_near(place.cell, rings)
        return Landing(instance, cell) if cell else None

    def for_login(self, saved: Place | None, now_ms: int) -> Landing:
        """Where the character left off, or else at the start points in turn. Raises Refused."""
        for place in self._places_to_resume(saved):
            if landing := self.near(place, now_ms):
                return landing
        for rings in (NEAREST_RINGS, CROWDED_RINGS):
            for _ in range(len(self._starts)):
                self._starts.rotate(-1)
                if landing := self.near(self._starts[-1], now_ms, rings):
                    return landing
        raise Refused("there is no free cell near any start point")

    def _places_to_resume(self, saved: Place | None) -> Iterator[Place]:
        spec = self._world.find_map(saved.map) if saved else None
        if not saved or not spec:
            return
        if "NORECONNECT" not in spec.flags:
            yield saved
            return
        name, *numbers = (part.strip() for part in spec.flags["NORECONNECT"].split(","))
        if len(numbers) == 2 and all(n.isdecimal() and len(n) < 6 for n in numbers):
            yield Place(name, (int(numbers[0]), int(numbers[1])))
        yield from (start for start in self._starts if start.map.lower() == name.lower())
