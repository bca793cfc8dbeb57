"""The running maps. Each is opened when it is first needed, and ticked only while it has work."""

from collections import Counter
from contextlib import suppress

from m2sim.definitions import MapDef, WorldDef
from m2sim.errors import UserError
from m2sim.settings.model import Settings
from m2sim.world.commands import Refused
from m2sim.world.events import FIRST_WORLD_ID, Emit, MapFailed, MapOpened
from m2sim.world.map_instance import FIRST_VISIT_SPAWNS, MapInstance
from m2sim.world.maps.appearances import AppearanceTable
from m2sim.world.monsters.ai import Monster
from m2sim.world.monsters.quota import TickQuota


class MapRegistry:
    def __init__(self, world: WorldDef, settings: Settings, emit: Emit) -> None:
        self._world = world
        self._settings = settings
        self._emit = emit
        self._appearances = AppearanceTable(emit)
        self._prepared: dict[str, MapInstance] = {}  # built, but not yet visited
        self._active: dict[str, MapInstance] = {}
        self.opened: dict[str, MapInstance] = {}
        # Each map has an equal share of the ids above the players', in order of declaration.
        self._declared = list(world.maps)
        self._ids_per_map = FIRST_WORLD_ID // len(self._declared)

    @property
    def is_idle(self) -> bool:
        return not self._active

    def open(self, name: str) -> MapInstance:
        """The map, ready to be changed. Raises Refused if there is none, or it cannot be read."""
        spec = self._world.maps.get(name) or self._world.find_map(name)
        if spec is None:
            raise Refused(f"there is no map {name!r}")
        instance = self._active[spec.id] = self.opened.get(spec.id) or self._load(spec)
        return instance

    def _load(self, spec: MapDef) -> MapInstance:
        """Every map was readable at start-up, so any failure may pass, and none is remembered."""
        try:
            instance = self._prepared.pop(spec.id, None) or self._build(spec)
        except UserError as error:
            self._emit(MapFailed(spec.id, str(error)))
            raise Refused(str(error)) from None
        self.opened[spec.id] = instance
        self._emit(MapOpened(spec.id, instance.fingerprint))
        return instance

    def _build(self, spec: MapDef) -> MapInstance:
        first_id = FIRST_WORLD_ID + self._declared.index(spec.id) * self._ids_per_map
        ids = range(first_id, first_id + self._ids_per_map)
        return MapInstance(spec, self._world, self._settings, ids, self._appearances, self._emit)

    def prepare(self) -> None:
        """Build the start maps that have too many monsters to make during a login."""
        counts: Counter[str] = Counter()
        for spawn in self._world.spawns:
            counts[spawn.place.map] += spawn.count
        for map_id in dict.fromkeys(start.map for start in self._world.start_points):
            if counts[map_id] > FIRST_VISIT_SPAWNS and map_id not in self.opened:
                with suppress(UserError):  # reported when someone tries to enter it
                    self._prepared[map_id] = self._build(self._world.maps[map_id])

    def owner_of(self, actor_id: int) -> MapInstance | None:
        """The open map whose share of the ids holds this one."""
        index = (actor_id - FIRST_WORLD_ID) // self._ids_per_map
        return self.opened.get(self._declared[index]) if 0 <= index < len(self._declared) else None

    def remove_monster(self, monster_id: int, now_ms: int) -> None:
        owner = self.owner_of(monster_id)
        monster = owner and owner.occupancy.by_id.get(monster_id)
        if owner is None or not isinstance(monster, Monster):
            raise Refused(f"there is no monster {monster_id}")
        self.open(owner.id).spawner.remove(monster, now_ms)

    def tick(self, now_ms: int) -> None:
        """The map on which the quota runs out goes last in the next tick, so that none starves."""
        quota = TickQuota(self._settings.monsters)
        instances, served = list(self._active.values()), 0
        for number, instance in enumerate(instances, 1):
            instance.tick(now_ms, quota)
            if not served and quota.has_any_run_out:
                served = number
        in_turn = instances[served:] + instances[:served]
        self._active = {instance.id: instance for instance in in_turn if not instance.is_idle}
