"""Everything that the world reports, as plain values that stay true when the world moves on.

`player` is a player's id and `map` a map's. `viewers` are the ids of the players to be told.
"""

from collections.abc import Callable
from enum import IntEnum, StrEnum
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from m2sim.anticheat.evidence import Evidence
from m2sim.definitions import Place
from m2sim.terrain import Cell
from m2sim.world.commands import Verb

FIRST_WORLD_ID = 1 << 30  # players' ids lie below, everyone else's from here up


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
    """What a visibility update shows an actor doing."""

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
    CRUMBLE = 11  # a castle wall


class Look(NamedTuple):
    """Players have a sex and hair; everyone else has a race image and an appearance."""

    race_image: int | None = None
    appearance: int = 0
    sex: int = 0
    hair: int = 0
    light: int = 0  # how far it lights up a dark map


class Answered(Struct, frozen=True, gc=False):
    """The one answer to an action. `cell` is where the player truly stands after it.

    Nearly every event is one of these, and a Struct is far quicker to make than a named tuple.
    """

    player: int
    name: str
    verb: Verb
    target: Cell
    verdict: Verdict
    map: str
    cell: Cell
    facing: int
    arrived_ms: int
    lead_ms: int


class Accused(NamedTuple):
    """An offence. If `evidence.kicked`, `Left` follows and the action gets no other answer."""

    player: int
    evidence: Evidence
    farewell: str  # what a kicked player is told, in their language


class Entered(NamedTuple):
    """The player is on a map with nothing in view yet: at login, by portal or by relocation."""

    player: int
    name: str
    look: Look
    map: str
    cell: Cell
    facing: int
    at_login: bool
    run_through: frozenset[str]


class Replaced(NamedTuple):
    """The character has logged in again, under another id. `Left` follows for this one."""

    player: int


class Left(NamedTuple):
    player: int
    name: str
    place: Place


class VisibilityUpdates(NamedTuple):
    """A batch of what players see happen, as `maps.aoi` lays it out."""

    updates: NDArray[np.int32]
    viewers: NDArray[np.int32]


class AppearanceDefined(NamedTuple):
    """From here on, updates with this appearance are of someone with this name and look."""

    appearance: int
    name: str
    look: Look


class Damaged(NamedTuple):
    victim: int
    look: Look
    attacker: int
    damage: int
    hp_left: int
    max_hp: int
    viewers: tuple[int, ...]


class DoorToggled(NamedTuple):
    cell: Cell
    is_open: bool
    viewers: tuple[int, ...]


class Spoke(NamedTuple):
    player: int
    name: str
    map: str
    text: str
    viewers: tuple[int, ...]
    is_shout: bool = False


class Whispered(NamedTuple):
    player: int
    name: str
    text: str
    listener: int


class Told(NamedTuple):
    """A word from the server to one player."""

    player: int
    text: str
    is_refusal: bool = False


class Spawned(NamedTuple):
    """The id of the monster that an operator asked for."""

    monster: int


class MapOpened(NamedTuple):
    map: str
    fingerprint: str


class MapFailed(NamedTuple):
    map: str
    cause: str


class CommandRefused(NamedTuple):
    """The last event of a command that could not be carried out."""

    cause: str


class Crashed(NamedTuple):
    """Our own fault, met while serving this player, who is removed so that the rest play on."""

    player: int
    name: str
    traceback: str


Event = (
    Answered
    | Accused
    | Entered
    | Replaced
    | Left
    | VisibilityUpdates
    | AppearanceDefined
    | Damaged
    | DoorToggled
    | Spoke
    | Whispered
    | Told
    | Spawned
    | MapOpened
    | MapFailed
    | CommandRefused
    | Crashed
)
Emit = Callable[[Event], None]
