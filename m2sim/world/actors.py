"""Who can stand on a map. Where each one stands is kept by its zone, in `Occupancy.bodies`."""

from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

from m2sim.anticheat.pacing import Bucket, Pace
from m2sim.anticheat.speed import SpeedCheck
from m2sim.definitions import MonsterKind, Place, Spawn
from m2sim.settings.rules import AnticheatSettings
from m2sim.terrain import Cell
from m2sim.world.movement.action_queue import Action, ActionQueue
from m2sim.world.movement.predicted import PredictedPositions

if TYPE_CHECKING:
    from m2sim.world.maps.occupancy import Occupancy

FIRST_WORLD_ID = 1 << 30  # players' ids lie below, everyone else's from here up
RECENT_ACTIONS = 16


class Look(NamedTuple):
    """Players have a sex and hair; everyone else has a race image and an appearance."""

    race_image: int | None = None
    appearance: int = 0
    sex: int = 0
    hair: int = 0


class Actor:
    occupancy: "Occupancy"
    row: int

    def __init__(self, id: int, name: str, look: Look, group: str, hp: int = 1) -> None:
        self.id = id
        self.name = name
        self.look = look
        self.group = group  # as in `movement.run_through`, or "castle"
        self.hp = self.max_hp = hp

    @property
    def cell(self) -> Cell:
        body: Any = self.occupancy.bodies.item(self.row)
        return body[0], body[1]

    @property
    def facing(self) -> int:
        facing: int = self.occupancy.bodies.item(self.row)[2]
        return facing

    @property
    def place(self) -> Place:
        return Place(self.occupancy.spec.id, self.cell)


class Monster(Actor):
    def __init__(self, id: int, kind: MonsterKind, spawn: Spawn | None) -> None:
        look = Look(kind.race_image, kind.appearance)
        super().__init__(id, kind.name, look, "monsters", max(kind.hp, 1))
        self.kind = kind
        self.spawn = spawn


class RateLimits:
    """A character's standing with the speed rules. It outlasts a connection."""

    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        self.speed_check = SpeedCheck(rules, now_ms)
        self.pace = Pace()
        self.turns = Bucket(4)
        self.blows = Bucket(2)
        self.words = Bucket(5)
        self.reports = Bucket(5)


class Player(Actor):
    def __init__(self, id: int, name: str, look: Look, limits: RateLimits, stale_ms: int) -> None:
        super().__init__(id, name, look, "players")
        self.limits = limits
        self.predicted = PredictedPositions(stale_ms)
        self.waiting = ActionQueue()
        self.recent: deque[Action] = deque(maxlen=RECENT_ACTIONS)
        self.wake_up_is_set = False
        self.is_present = True
