"""Chooses where a player is put, at a login, beyond a portal or by an operator.

`maps.room` finds the cell near a given place. This says which places are tried, in what order, and
how much room the player needs there.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from m2sim.definitions import MapDef, Place, WorldDef
from m2sim.language import Text
from m2sim.terrain import Cell
from m2sim.terrain.grid import NEAREST_RINGS
from m2sim.world.commands import Refused
from m2sim.world.map_instance import MapInstance
from m2sim.world.map_registry import MapRegistry
from m2sim.world.maps.room import MAX_SEARCHED_CELLS, Need

MAX_PLACES_TRIED = 16  # bounds the long searches of one login

_NO_CELL_NEAR = Text(
    "there is no free cell near {x},{y} on map {map}", "地图 {map} 的 {x},{y} 附近没有空位"
)
_NO_START_CELL = Text("there is no free cell near any start point", "所有出生点附近都没有空位")
_MAP_UNREADABLE = Text(
    "the server cannot read map {map} at present; your place there is kept",
    "服务器暂时无法读取地图 {map}，你在那里的位置已保留",
)


class Landing(NamedTuple):
    """A cell that a player can be put on right now."""

    map: MapInstance
    cell: Cell


class Placement:
    def __init__(self, world: WorldDef, maps: MapRegistry) -> None:
        self._world = world
        self._maps = maps
        self._starts = deque(world.start_points)

    def near(self, place: Place) -> Landing | None:
        """For an arrival through a portal. None if the map cannot be opened, or is full there."""
        instance = self._try_open(place.map)
        return _land(instance, place.cell, Need.A_WAY_OUT) if instance else None

    def as_ordered(self, place: Place) -> Landing:
        """An operator gets the very cell if nobody is on it. Raises Refused."""
        instance, (x, y) = self._maps.open(place.map), place.cell
        if instance.occupancy.grid.is_free(place.cell) and not instance.occupancy.occupant((x, y)):
            return Landing(instance, place.cell)
        if landing := _land(instance, place.cell, Need.A_STEP):
            return landing
        raise Refused(_NO_CELL_NEAR.cause(x=x, y=y, map=instance.id))

    def for_login(self, saved: Place | None) -> Landing:
        """Where the character left off, or else at the start points in turn. Raises Refused."""
        landing = (saved and self._resume(saved)) or self._start()
        if landing is None:
            raise Refused(_NO_START_CELL.cause())
        return landing

    def _resume(self, saved: Place) -> Landing | None:
        spec = self._find_map(saved.map)
        if spec is None:
            return None
        if "NORECONNECT" not in spec.flags:
            return _land(self._open_or_refuse(spec), saved.cell, Need.A_STEP)
        name, *numbers = (part.strip() for part in spec.flags["NORECONNECT"].split(","))
        refuge = self._find_map(name)
        if refuge is None:
            return None
        instance = self._open_or_refuse(refuge)
        for cell in islice(self._entrances(instance, spec.id, numbers), MAX_PLACES_TRIED):
            if landing := _land(instance, cell, Need.A_WAY_OUT):
                return landing
        return None

    def _entrances(self, instance: MapInstance, coming_from: str, xy: list[str]) -> Iterator[Cell]:
        """The cells of a map that someone is meant to stand on, best first."""
        if len(xy) == 2 and all(number.isdecimal() and len(number) < 6 for number in xy):
            yield int(xy[0]), int(xy[1])
        yield from (start.cell for start in self._starts if start.map == instance.id)
        portals = self._world.portals_into.get(instance.id, [])
        in_order = sorted(portals, key=lambda portal: portal.source.map != coming_from)
        yield from dict.fromkeys(portal.target.cell for portal in in_order)
        yield from filter(None, map(instance.room.vacant_near, instance.occupancy.portals))
        if cell := instance.room.open_ground():
            yield cell

    def _start(self) -> Landing | None:
        """Close to any start point is better than far from the one whose turn it is."""
        searches = [(Need.A_WAY_OUT, NEAREST_RINGS, len(self._starts))] + [
            (need, MAX_SEARCHED_CELLS, min(len(self._starts), MAX_PLACES_TRIED))
            for need in reversed(Need)
        ]
        for need, max_steps, count in searches:
            for _ in range(count):
                self._starts.rotate(-1)
                instance = self._try_open(self._starts[-1].map)
                cell = instance and instance.room.landing_near(
                    self._starts[-1].cell, need, max_steps
                )
                if instance and cell:
                    return Landing(instance, cell)
        return None

    def _find_map(self, name: str) -> MapDef | None:
        return self._world.maps.get(name) or self._world.find_map(name)

    def _try_open(self, map_id: str) -> MapInstance | None:
        try:
            return self._maps.open(map_id)
        except Refused:
            return None

    def _open_or_refuse(self, spec: MapDef) -> MapInstance:
        """Sending the character elsewhere would overwrite their place for a fault that may pass."""
        if instance := self._try_open(spec.id):
            return instance
        raise Refused(_MAP_UNREADABLE.cause(map=spec.id))


def _land(instance: MapInstance, near: Cell, most: Need) -> Landing | None:
    """The need is lowered only if no cell within reach meets it."""
    for need in range(most, -1, -1):
        if cell := instance.room.landing_near(near, Need(need)):
            return Landing(instance, cell)
    return None
