"""Everything that the world reports. `viewers` are the ids of the players who are to be told."""

from collections.abc import Callable, Sequence
from enum import IntEnum, StrEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.definitions import MapDef, Place
from m2sim.terrain import Cell

if TYPE_CHECKING:
    from m2sim.world.actors import Actor, Look, Player
    from m2sim.world.evidence import Evidence
    from m2sim.world.movement.action_queue import Action


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    # Rollbacks
    BLOCKED = "blocked"
    OCCUPIED = "occupied"
    STALE = "stale"
    OVERFLOW = "overflow"
    TOO_SOON = "too_soon"  # a turn or a blow
    UNSUPPORTED = "unsupported"
    # Kicks, or rollbacks while kicking is off
    DISTANCE = "distance"
    CONTINUITY = "continuity"
    SPEED = "speed"
    OPERATOR = "operator"


OFFENCES = (Verdict.DISTANCE, Verdict.CONTINUITY, Verdict.SPEED)


class UpdateKind(IntEnum):
    APPEAR = 0
    VANISH = 1
    TURN = 2
    WALK = 3
    RUN = 4
    HIT = 5
    DIE = 6
    APPEAR_DEAD = 7
    REVIVE = 8
    OPEN = 9
    CLOSE = 10


class Answered(NamedTuple):
    """The one answer to an action. `cell` is where the player truly stands after it."""

    player: "Player"
    action: "Action"
    verdict: Verdict
    cell: Cell
    facing: int


class Accused(NamedTuple):
    """An offence. If `evidence.kicked`, `Left` follows and the action gets no other answer."""

    player: "Player"
    evidence: "Evidence"


class Entered(NamedTuple):
    """The player is on a map with nothing in view yet: at login, by portal or by relocation."""

    player: "Player"
    map: MapDef
    cell: Cell
    facing: int
    at_login: bool
    run_through: frozenset[str]


class Left(NamedTuple):
    player: "Player"
    place: Place


class VisibilityUpdates(NamedTuple):
    """A batch of what players saw, as `sight` lays it out."""

    updates: NDArray[np.int32]
    viewers: NDArray[np.int32]


class AppearanceDefined(NamedTuple):
    """From here on, sights with this badge are of someone with this name and look."""

    badge: int
    name: str
    look: "Look"


class Damaged(NamedTuple):
    victim: "Actor"
    attacker: "Actor"
    damage: int
    hp_left: int
    viewers: Sequence[int]


class DoorSeen(NamedTuple):
    cell: Cell
    is_open: bool
    viewers: Sequence[int]


class Spoke(NamedTuple):
    speaker: "Actor"
    text: str
    viewers: Sequence[int]


class Told(NamedTuple):
    """A word from the server to one player."""

    player: "Player"
    text: str


class Spawned(NamedTuple):
    """The monster that an operator asked for."""

    monster: "Actor"


class MapOpened(NamedTuple):
    map: str
    fingerprint: str


class MapFailed(NamedTuple):
    map: str
    cause: str


class Crashed(NamedTuple):
    """Our own fault, met while handling this player, who is removed so that the rest play on."""

    player: "Player"
    error: Exception


Event = (
    Answered
    | Accused
    | Entered
    | Left
    | VisibilityUpdates
    | AppearanceDefined
    | Damaged
    | DoorSeen
    | Spoke
    | Told
    | Spawned
    | MapOpened
    | MapFailed
    | Crashed
)
Emit = Callable[[Event], None]
