"""The world's one entrance: `World.handle`."""

from typing import assert_never

from m2sim import paths
from m2sim.definitions import MapDef, MonsterKind, Place, Spawn, WorldDef
from m2sim.settings.model import Settings
from m2sim.terrain import Grid
from m2sim.world import commands
from m2sim.world.chat import Chat
from m2sim.world.commands import Command, Refused
from m2sim.world.events import CommandRefused, Event, Spawned
from m2sim.world.map_registry import MapRegistry
from m2sim.world.movement.players import Player, Players
from m2sim.world.movement.processor import ActionProcessor
from m2sim.world.placement import Placement
from m2sim.world.queries import Queries


class World:
    def __init__(self, definition: WorldDef, settings: Settings) -> None:
        self.definition = definition
        self.settings = settings
        self._events: list[Event] = []
        self._emit = emit = self._events.append
        self._maps = MapRegistry(definition, settings, emit)
        placement = Placement(definition, self._maps)
        self._players = players = Players(settings.anticheat, placement, emit)
        self._actions = ActionProcessor(settings, definition.rules, players, emit)
        self._chat = Chat(definition, settings, players, emit)
        self.query = Queries(players, self._maps)

    @property
    def is_idle(self) -> bool:
        """Whether a tick would do nothing."""
        return self._maps.is_idle

    def prepare(self) -> None:
        """Do now what would otherwise hold up some later tick. It changes no event."""
        warm_up()
        self._maps.prepare()
        self._chat.prepare()

    def handle(self, command: Command, now_ms: int) -> list[Event]:
        """All that the command led to, in order. Time must not run backwards."""
        try:
            self._carry_out(command, now_ms)
        except Refused as refusal:
            self._emit(CommandRefused(refusal.args[0]))
        events = self._events.copy()
        self._events.clear()
        return events

    def _carry_out(self, command: Command, now_ms: int) -> None:
        match command:
            case commands.ActBatch(acts):
                self._actions.receive(acts, now_ms)
            case commands.Tick():
                self._actions.tick(now_ms)
                self._maps.tick(now_ms)
            case commands.Join():
                self._players.join(command, now_ms)
            case commands.Leave() | commands.OpenDoor() | commands.Say():
                # The player may have been kicked while the command was on its way.
                if player := self._players.by_id.get(command.player):
                    self._serve(player, command, now_ms)
            case commands.CreditFreeze(frozen_ms, player_ids):
                for player in filter(None, map(self._players.by_id.get, player_ids)):
                    player.limits.budget.credit_freeze(now_ms, frozen_ms)
                    player.predicted.after_freeze(now_ms)
            case _:
                self._obey_operator(command, now_ms)

    def _serve(self, player: Player, command: Command, now_ms: int) -> None:
        try:
            match command:
                case commands.Leave():
                    self._players.remove(player, now_ms)
                case commands.OpenDoor(_, x, y):
                    player.map.knock(player.actor, (x, y), now_ms)
                case commands.Say(_, text):
                    self._chat.hear(player, text, now_ms)
        except Exception:
            self._players.remove_after_crash(player, now_ms)

    def _obey_operator(self, command: commands.OperatorCommand, now_ms: int) -> None:
        match command:
            case commands.Kick(player_id):
                self._actions.accuse(self._players.require(player_id), None, now_ms)
            case commands.Relocate(player_id, map_id, x, y):
                self._relocate(self._players.require(player_id), map_id, x, y, now_ms)
            case commands.SpawnMonster(name, map_id, x, y, target_id):
                kind = self.definition.monster_kinds.get(name.lower(), MonsterKind(name))
                instance = self._maps.open(map_id)
                self._emit(Spawned(instance.spawn_monster(kind, (x, y), target_id, now_ms)))
            case commands.RemoveMonster(monster_id):
                self._maps.remove_monster(monster_id, now_ms)
            case commands.SetDoor(map_id, x, y, is_open):
                self._maps.open(map_id).set_door((x, y), now_ms, is_open=is_open)
            case commands.SetCastleGate(map_id, is_open):
                self._maps.open(map_id).set_castle_gate(now_ms, is_open=is_open)
            case _:
                assert_never(command)

    def _relocate(self, player: Player, map_id: str, x: int, y: int, now_ms: int) -> None:
        place = Place(self._maps.open(map_id).id, (x, y))
        if place != player.place:
            self._players.transfer(player, self._players.placement.as_ordered(place), now_ms)


def warm_up() -> None:
    """A few ticks of a tiny world call every kernel with the types that real ones use."""
    paths.warm_up()
    start, spawn = Place("0", (-1, 0)), Spawn(Place("0", (4, 0)), MonsterKind("0"))
    maps = {"0": MapDef("0", "0", "0")}
    world = World(
        WorldDef(maps, lambda _: Grid([[False] * 5]), [start], spawns=[spawn]), Settings()
    )
    world.handle(commands.Join(1, "0"), 0)
    for event in world.handle(commands.SpawnMonster("0", "0", 1, 0, target=1), 0):
        if isinstance(event, Spawned):
            world.handle(commands.RemoveMonster(event.monster), 0)
    world.handle(commands.ActBatch([commands.Act(1, commands.Verb.WALK, 1, 0)]), 0)
    for now_ms in range(0, 5000, 500):
        world.handle(commands.Tick(), now_ms)
