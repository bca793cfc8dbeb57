"""The maps, opened when first needed, and the one place where players enter and leave them."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from m2sim.definitions import Place, WorldDef
from m2sim.errors import UserError
from m2sim.settings import Settings
from m2sim.terrain import Cell
from m2sim.terrain.directions import DOWN
from m2sim.terrain.grid import NEAREST_RINGS
from m2sim.world.actors import FIRST_WORLD_ID, Player
from m2sim.world.commands import Refused
from m2sim.world.events import Emit, Entered, MapFailed, MapOpened, Verdict
from m2sim.world.map_instance import MapInstance
from m2sim.world.maps.appearances import AppearanceTable
from m2sim.world.timers import Timers

CROWDED_RINGS = 40  # how far from a start point a login may go when all of them are crowded


class Landing(NamedTuple):
    """A cell that a player can be put on right now."""

    region: MapInstance
    cell: Cell


class MapRegistry:
    def __init__(self, world: WorldDef, settings: Settings, timers: Timers, emit: Emit) -> None:
        self._world = world
        self._settings = settings
        self._timers = timers
        self._emit = emit
        self._ids = itertools.count(FIRST_WORLD_ID)
        self._badges = AppearanceTable(emit)
        self._starts = deque(world.start_points)
        self._failures: dict[str, str] = {}
        self.regions: dict[str, MapInstance] = {}
        self.inhabited: dict[str, MapInstance] = {}  # only these are ticked

    def region(self, name: str) -> MapInstance:
        """Raises Refused if there is no such map, or it cannot be read."""
        if name in self.regions:
            return self.regions[name]
        spec = self._world.find_map(name)
        if spec is None:
            raise Refused(f"there is no map {name!r}")
        if spec.id not in self.regions and spec.id not in self._failures:
            try:
                region = MapInstance(
                    spec,
                    self._world,
                    self._settings,
                    self._timers,
                    self._ids,
                    self._badges,
                    self._emit,
                )
            except UserError as error:
                self._failures[spec.id] = str(error)
                self._emit(MapFailed(spec.id, str(error)))
            else:
                self.regions[spec.id] = region
                self._emit(MapOpened(spec.id, region.fingerprint))
        if spec.id in self._failures:
            raise Refused(self._failures[spec.id])
        return self.regions[spec.id]

    def region_of(self, player: Player) -> MapInstance:
        return self.regions[player.occupancy.spec.id]

    # Finding room

    def spot_near(self, place: Place, rings: int = NEAREST_RINGS) -> Landing | None:
        try:
            region = self.region(place.map)
        except Refused:
            return None
        cell = region.occupancy.landing_near(place.cell, rings)
        return Landing(region, cell) if cell else None

    def spot_for_login(self, saved: Place | None) -> Landing | None:
        for place in self._places_to_resume(saved):
            if spot := self.spot_near(place):
                return spot
        for rings in (NEAREST_RINGS, CROWDED_RINGS):
            for _ in range(len(self._starts)):
                self._starts.rotate(-1)
                if spot := self.spot_near(self._starts[-1], rings):
                    return spot
        return None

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

    # Entering and leaving

    def enter(self, player: Player, spot: Landing, facing: int = DOWN, *, at_login: bool) -> None:
        occupancy = spot.region.occupancy
        self._emit(
            Entered(player, occupancy.spec, spot.cell, facing, at_login, spot.region.run_through)
        )
        occupancy.add(player, spot.cell, facing)
        spot.region.doors.greet(player, spot.cell)
        self.inhabited[occupancy.spec.id] = spot.region

    def leave(self, player: Player) -> None:
        region = self.region_of(player)
        region.doors.forget(player)
        region.occupancy.remove(player)
        if not region.occupancy.player_count:
            del self.inhabited[region.occupancy.spec.id]

    def relocate(self, player: Player, spot: Landing) -> None:
        """The client hears of this late, so whatever it has asked for until now is void."""
        facing = player.facing
        self.leave(player)
        self.enter(player, spot, facing, at_login=False)
        player.predicted.corrected(spot.cell, self._timers.now_ms)
        for action in player.waiting:
            action.verdict = action.verdict or Verdict.STALE
