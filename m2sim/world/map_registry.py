"""The running maps. Each is opened when it is first needed, and ticked only while it has work."""

from m2sim.definitions import MapDef, WorldDef
from m2sim.errors import UserError
from m2sim.settings import Settings
from m2sim.world.commands import Refused
from m2sim.world.events import FIRST_WORLD_ID, Emit, MapFailed, MapOpened
from m2sim.world.map_instance import MapInstance
from m2sim.world.maps.appearances import AppearanceTable
from m2sim.world.monsters.ai import Monster


class MapRegistry:
    def __init__(self, world: WorldDef, settings: Settings, emit: Emit) -> None:
        self._world = world
        self._settings = settings
        self._emit = emit
        self._appearances = AppearanceTable(emit)
        self._active: dict[str, MapInstance] = {}
        self.opened: dict[str, MapInstance] = {}
        # Each map has an equal share of the ids above the players', in order of declaration.
        self._declared = list(world.maps)
        self._ids_per_map = FIRST_WORLD_ID // len(self._declared)

    @property
    def is_idle(self) -> bool:
        return not self._active

    def open(self, name: str, now_ms: int) -> MapInstance:
        """The map, ready to be changed. Raises Refused if there is none, or it cannot be read."""
        spec = self._world.maps.get(name) or self._world.find_map(name)
        if spec is None:
            raise Refused(f"there is no map {name!r}")
        instance = self._active[spec.id] = self.opened.get(spec.id) or self._load(spec, now_ms)
        return instance

    def _load(self, spec: MapDef, now_ms: int) -> MapInstance:
        """Every map was readable at start-up, so any failure may pass, and none is remembered."""
        first_id = FIRST_WORLD_ID + self._declared.index(spec.id) * self._ids_per_map
        ids = range(first_id, first_id + self._ids_per_map)
        try:
            instance = MapInstance(
                spec, self._world, self._settings, ids, self._appearances, self._emit, now_ms
            )
        except UserError as error:
            self._emit(MapFailed(spec.id, str(error)))
            raise Refused(str(error)) from None
        self.opened[spec.id] = instance
        self._emit(MapOpened(spec.id, instance.fingerprint))
        return instance

    def owner_of(self, actor_id: int) -> MapInstance | None:
        """The open map whose share of the ids holds this one."""
        index = (actor_id - FIRST_WORLD_ID) // self._ids_per_map
        return self.opened.get(self._declared[index]) if 0 <= index < len(self._declared) else None

    def remove_monster(self, monster_id: int, now_ms: int) -> None:
        owner = self.owner_of(monster_id)
        monster = owner and owner.occupancy.by_id.get(monster_id)
        if owner is None or not isinstance(monster, Monster):
            raise Refused(f"there is no monster {monster_id}")
        self.open(owner.id, now_ms).spawner.remove(monster, now_ms)

    def tick(self, now_ms: int) -> None:
        for instance in list(self._active.values()):
            instance.tick(now_ms)
            if instance.is_idle:
                del self._active[instance.id]
