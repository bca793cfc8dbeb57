"""The players in the world, and the one place where they enter it, change maps and leave it."""

import traceback
from collections import OrderedDict
from dataclasses import dataclass, field

from m2sim.anticheat.budget import Budget
from m2sim.anticheat.pacing import Bucket
from m2sim.definitions import Place
from m2sim.names import find_named, name_key
from m2sim.settings.rules import AnticheatSettings
from m2sim.terrain import Cell
from m2sim.terrain.directions import DOWN
from m2sim.world.commands import Join, Refused
from m2sim.world.events import Crashed, Emit, Left, Look, Replaced, Verdict
from m2sim.world.map_instance import MapInstance, PlayerSnapshot
from m2sim.world.maps.occupancy import Actor
from m2sim.world.movement.action_queue import ActionQueue
from m2sim.world.movement.history import History
from m2sim.world.movement.predicted import PredictedPositions
from m2sim.world.placement import Landing, Placement
from m2sim.world.speech_limits import SpeechLimits

LIMITS_MEMORY_MS = 60_000  # after this long away, a character's lead has long since drained


class RateLimits:
    """How fast a character has been acting. It outlasts a connection, so relogging sheds none."""

    __slots__ = ("blows", "budget", "reports", "speech", "turns")

    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        self.budget = Budget(rules, now_ms)
        self.turns = Bucket(4)
        self.blows = Bucket(2)
        self.speech = SpeechLimits(now_ms)
        self.reports = Bucket(5)


@dataclass(slots=True, eq=False)
class Player:
    """What the world keeps of a player wherever they are. `actor` is their body on `map`."""

    id: int
    name: str
    key: str
    map: MapInstance
    actor: Actor
    cell: Cell  # the actor's, kept here because every move reads it
    limits: RateLimits
    predicted: PredictedPositions
    waiting: ActionQueue = field(default_factory=ActionQueue)
    history: History = field(default_factory=History)
    wake_up_is_set: bool = False
    is_stepping: bool = False  # has a step in a batch that is yet to be taken
    is_present: bool = True

    @property
    def place(self) -> Place:
        return Place(self.map.id, self.cell)


class Players:
    def __init__(self, rules: AnticheatSettings, placement: Placement, emit: Emit) -> None:
        self._rules = rules
        self.placement = placement
        self._emit = emit
        self.by_id: dict[int, Player] = {}
        self._by_name: dict[str, Player] = {}
        self._absent: OrderedDict[str, tuple[int, RateLimits]] = OrderedDict()  # longest away first

    def named(self, name: str) -> Player | None:
        return find_named(self._by_name, name)

    def is_known(self, name: str) -> bool:
        """Whether someone of that name is here, or has just left."""
        return bool(self.named(name) or find_named(self._absent, name))

    def require(self, player_id: int) -> Player:
        if player_id not in self.by_id:
            raise Refused(f"there is no player {player_id}")
        return self.by_id[player_id]

    def join(self, join: Join, now_ms: int) -> None:
        """A second login replaces the first, on its cell. Raises Refused if there is no room."""
        saved = Place(join.map, (join.x, join.y)) if join.map else None
        key = join.key or name_key(join.name)
        if earlier := self._by_name.get(key):
            saved = earlier.place
            self._emit(Replaced(earlier.id))
            self.remove(earlier, now_ms)
        instance, cell = self.placement.for_login(saved)
        snapshot = PlayerSnapshot(join.player, join.name, Look(sex=join.sex, hair=join.hair), DOWN)
        actor = instance.add_player(snapshot, cell, now_ms, at_login=True)
        limits = self._limits_of(key, now_ms)
        predicted = PredictedPositions(cell, self._rules.stale_ms)
        limits.budget.entered(now_ms)
        player = Player(join.player, join.name, key, instance, actor, cell, limits, predicted)
        self.by_id[player.id] = self._by_name[key] = player

    def _limits_of(self, key: str, now_ms: int) -> RateLimits:
        while self._absent and next(iter(self._absent.values()))[0] < now_ms - LIMITS_MEMORY_MS:
            self._absent.popitem(last=False)
        return self._absent.pop(key)[1] if key in self._absent else RateLimits(self._rules, now_ms)

    def transfer(self, player: Player, landing: Landing, now_ms: int) -> None:
        """To another map, or elsewhere on the same one."""
        snapshot = player.map.remove_player(player.actor)
        player.map = landing.map
        player.actor = landing.map.add_player(snapshot, landing.cell, now_ms, at_login=False)
        player.cell = landing.cell
        player.limits.budget.changed_map()
        # The client hears of this late, so whatever it has asked for until now is void.
        player.predicted.corrected(landing.cell, now_ms)
        for action in player.waiting:
            action.verdict = action.verdict or Verdict.STALE
            player.history.note(action)

    def remove(self, player: Player, now_ms: int) -> None:
        if player.is_present:
            player.is_present = False
            del self.by_id[player.id], self._by_name[player.key]
            self._absent[player.key] = (now_ms, player.limits)
            self._emit(Left(player.id, player.name, player.place))
            player.map.remove_player(player.actor)

    def remove_after_crash(self, player: Player, now_ms: int) -> None:
        """Call it while handling the exception. A fault of ours then costs one player, not all."""
        self._emit(Crashed(player.id, player.name, traceback.format_exc()))
        self.remove(player, now_ms)
