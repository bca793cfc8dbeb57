"""The world's one entrance: `World.handle`."""

from collections import OrderedDict
from typing import assert_never

from m2sim import paths
from m2sim.definitions import MapDef, MonsterKind, Place, Spawn, WorldDef
from m2sim.settings import Settings
from m2sim.terrain import Grid, chebyshev
from m2sim.world import commands
from m2sim.world.actors import Look, Player, RateLimits
from m2sim.world.chat import Chat
from m2sim.world.commands import Command, Refused
from m2sim.world.events import Crashed, Event, Left, Spawned
from m2sim.world.map_registry import MapRegistry
from m2sim.world.movement.processor import ActionProcessor
from m2sim.world.timers import Timers

CONDUCT_MEMORY_MS = 60_000  # after this long away, a character's lead has long since drained


class World:
    def __init__(self, definition: WorldDef, settings: Settings) -> None:
        self.definition = definition
        self.settings = settings
        self.players: dict[int, Player] = {}
        self._by_name: dict[str, Player] = {}
        self._absent: OrderedDict[str, tuple[int, RateLimits]] = OrderedDict()  # longest away first
        self._events: list[Event] = []
        self._timers = Timers()
        self._emit = emit = self._events.append
        self.maps = MapRegistry(definition, settings, self._timers, emit)
        self._chat = Chat(definition, settings.movement)
        self._processor = ActionProcessor(
            settings, definition.rules, self.maps, self._timers, emit, self._remove
        )

    @property
    def now_ms(self) -> int:
        return self._timers.now_ms

    @property
    def is_idle(self) -> bool:
        """Whether a tick would do nothing."""
        return not self.players and not self._timers

    def player_named(self, name: str) -> Player | None:
        return self._by_name.get(name.casefold())

    def prepare(self) -> None:
        """Do now what would otherwise hold up some later tick. It changes no outcome."""
        _compile_kernels()
        for name in self.definition.landmarks:
            self._chat.signpost(name)

    def handle(self, command: Command, now_ms: int) -> list[Event]:
        """Time must not run backwards. Raises Refused if the command cannot be carried out."""
        self._timers.now_ms = now_ms
        if isinstance(command, commands.PlayerCommand):
            self._serve(command)
        else:
            self._carry_out(command)
        events = self._events.copy()
        self._events.clear()
        return events

    def _serve(self, command: commands.PlayerCommand) -> None:
        player = self.players.get(command.player)
        if player is None:
            return  # it was on its way when the player was kicked
        try:
            match command:
                case commands.Act():
                    self._processor.receive(player, command)
                case commands.OpenDoor(_, x, y):
                    self._open_door(player, x, y)
                case commands.Say(_, text):
                    self._emit(self._chat.hear(player, text, self.now_ms))
                case commands.Leave():
                    self._remove(player)
        except Exception as error:
            self._emit(Crashed(player, error))
            self._remove(player)

    def _carry_out(self, command: commands.WorldCommand) -> None:
        match command:
            case commands.Tick():
                self._timers.run_due()
                for region in self.maps.inhabited.values():
                    region.tick()
            case commands.Join():
                self._join(command)
            case commands.CreditFreeze(frozen_ms, player_ids):
                for player in filter(None, map(self.players.get, player_ids)):
                    player.limits.speed_check.excuse(self.now_ms, frozen_ms)
                    player.predicted.thawed(self.now_ms)
            case commands.Kick(player_id):
                self._processor.accuse(self._player(player_id), None)
            case commands.Relocate(player_id, map_id, x, y):
                self._relocate(self._player(player_id), map_id, x, y)
            case commands.SpawnMonster():
                self._spawn(command)
            case commands.SetDoor():
                self._set_door(command)
            case commands.SetCastleGate():
                self._set_gate(command)
            case _:
                assert_never(command)

    # Players

    def _join(self, join: commands.Join) -> None:
        saved = Place(join.map, (join.x, join.y)) if join.map else None
        if earlier := self.player_named(join.name):
            saved = earlier.place
            self._remove(earlier)
        spot = self.maps.spot_for_login(saved)
        if spot is None:
            raise Refused("there is no free cell near any start point")
        rules, key = self.settings.anticheat, join.name.casefold()
        self._forget_the_long_absent()
        limits = self._absent.pop(key)[1] if key in self._absent else RateLimits(rules, self.now_ms)
        look = Look(sex=join.sex, hair=join.hair)
        player = Player(join.player, join.name, look, limits, rules.stale_ms)
        self.players[player.id] = self._by_name[key] = player
        self.maps.enter(player, spot, at_login=True)
        player.predicted.told(spot.cell)

    def _remove(self, player: Player) -> None:
        if player.is_present:
            player.is_present = False
            key = player.name.casefold()
            del self.players[player.id], self._by_name[key]
            self._absent[key] = (self.now_ms, player.limits)
            self._emit(Left(player, player.place))
            self.maps.leave(player)

    def _forget_the_long_absent(self) -> None:
        horizon_ms = self.now_ms - CONDUCT_MEMORY_MS
        while self._absent and next(iter(self._absent.values()))[0] < horizon_ms:
            self._absent.popitem(last=False)

    def _open_door(self, player: Player, x: int, y: int) -> None:
        if chebyshev(player.cell, (x, y)) <= self.settings.world.door_reach and (
            door := player.occupancy.grid.door_at((x, y))
        ):
            self.maps.region_of(player).doors.open(door, (x, y))

    # Operators

    def _player(self, player_id: int) -> Player:
        if player_id not in self.players:
            raise Refused(f"there is no player {player_id}")
        return self.players[player_id]

    def _relocate(self, player: Player, map_id: str, x: int, y: int) -> None:
        place = Place(self.maps.region(map_id).occupancy.spec.id, (x, y))
        if place != player.place:
            spot = self.maps.spot_near(place)
            if spot is None:
                raise Refused(f"there is no free cell near {x},{y} on map {map_id}")
            self.maps.relocate(player, spot)

    def _spawn(self, order: commands.SpawnMonster) -> None:
        region = self.maps.region(order.map)
        cell = region.occupancy.vacant_near((order.x, order.y))
        if cell is None:
            raise Refused(f"there is no free cell near {order.x},{order.y} on map {order.map}")
        kind = self.definition.monster_kinds.get(order.kind.lower(), MonsterKind(order.kind))
        self._emit(Spawned(region.spawner.add(kind, cell)))

    def _set_door(self, order: commands.SetDoor) -> None:
        region, cell = self.maps.region(order.map), (order.x, order.y)
        door = region.occupancy.grid.door_at(cell)
        if door is None:
            raise Refused(f"there is no door at {order.x},{order.y} on map {order.map}")
        if order.is_open:
            region.doors.open(door, cell, for_good=True)
        elif not region.doors.close(door):
            raise Refused("someone stands in the doorway")

    def _set_gate(self, order: commands.SetCastleGate) -> None:
        gates = [rampart for rampart in self.maps.region(order.map).ramparts if rampart.is_gate]
        if not gates:
            raise Refused(f"there is no castle gate on map {order.map}")
        if order.is_open:
            gates[0].open()
        else:
            gates[0].close()


def _compile_kernels() -> None:
    """A few ticks of a tiny world call every kernel with the types that real ones use."""
    paths.warm_up()
    start, spawn = Place("0", (0, 0)), Spawn(Place("0", (2, 0)), MonsterKind("0"))
    maps = {"0": MapDef("0", "0", "0")}
    world = World(
        WorldDef(maps, lambda _: Grid([[False] * 3]), [start], spawns=[spawn]), Settings()
    )
    world.handle(commands.Join(1, "0"), 0)
    for now_ms in range(0, 5000, 500):
        world.handle(commands.Tick(), now_ms)
