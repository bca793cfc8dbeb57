"""Who can stand on a map. Where each one stands is kept by its zone, in `Zone.bodies`."""

from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

from m2sim.definitions import MonsterKind, Place, Spawn
from m2sim.settings.rules import Anticheat
from m2sim.terrain import Cell
from m2sim.world.actions import Action, ActionQueue
from m2sim.world.beliefs import Beliefs
from m2sim.world.pacing import Bucket, Pace
from m2sim.world.suspicion import Suspicion

if TYPE_CHECKING:
    from m2sim.world.zone import Zone

FIRST_WORLD_ID = 1 << 30  # players' ids lie below, everyone else's from here up
RECENT_ACTIONS = 16


class Look(NamedTuple):
    """Players have a sex and hair; everyone else has a race image and an appearance."""

    race_image: int | None = None
    appearance: int = 0
    sex: int = 0
    hair: int = 0


class Actor:
    zone: "Zone"
    row: int

    def __init__(self, id: int, name: str, look: Look, group: str, hp: int = 1) -> None:
        self.id = id
        self.name = name
        self.look = look
        self.group = group  # as in `movement.run_through`, or "castle"
        self.hp = self.max_hp = hp

    @property
    def cell(self) -> Cell:
        body: Any = self.zone.bodies.item(self.row)
        return body[0], body[1]

    @property
    def facing(self) -> int:
        facing: int = self.zone.bodies.item(self.row)[2]
        return facing

    @property
    def place(self) -> Place:
        return Place(self.zone.spec.id, self.cell)


class Monster(Actor):
    def __init__(self, id: int, kind: MonsterKind, spawn: Spawn | None) -> None:
        look = Look(kind.race_image, kind.appearance)
        super().__init__(id, kind.name, look, "monsters", max(kind.hp, 1))
        self.kind = kind
        self.spawn = spawn


class Conduct:
    """A character's standing with the speed rules. It outlasts a connection."""

    def __init__(self, rules: Anticheat, now_ms: int) -> None:
        self.suspicion = Suspicion(rules, now_ms)
        self.pace = Pace()
        self.turns = Bucket(4)
        self.blows = Bucket(2)
        self.words = Bucket(5)
        self.reports = Bucket(5)


class Player(Actor):
    def __init__(self, id: int, name: str, look: Look, conduct: Conduct, stale_ms: int) -> None:
        super().__init__(id, name, look, "players")
        self.conduct = conduct
        self.beliefs = Beliefs(stale_ms)
        self.waiting = ActionQueue()
        self.recent: deque[Action] = deque(maxlen=RECENT_ACTIONS)
        self.wake_up_is_set = False
        self.is_present = True
