"""Everything that can happen to the world from outside.

Journals store a command's fields in order, so a new field goes last and has a default.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from m2sim.errors import UserError


class Refused(UserError):
    """The command cannot be carried out, and nothing has changed."""


class Verb(StrEnum):
    WALK = "walk"
    RUN = "run"
    TURN = "turn"
    HIT = "hit"
    SIT = "sit"
    # These two lock a client until they are answered, but are not simulated.
    RIDE = "ride"
    OTHER = "other"


MOVES = (Verb.WALK, Verb.RUN)


class Tick(NamedTuple):
    pass


class Join(NamedTuple):
    """`player` is the new actor's id, below `FIRST_WORLD_ID`. No `map` means a start point."""

    player: int
    name: str
    sex: int = 0
    hair: int = 0
    map: str = ""
    x: int = 0
    y: int = 0
    key: str = ""  # who this is, where `name_key` cannot tell: see `names.keys_of`


class Leave(NamedTuple):
    player: int


class Act(NamedTuple):
    """One action. A move gives the cell that it asks for; a turn or blow, where it is made."""

    player: int
    verb: Verb
    x: int
    y: int
    direction: int = 0


class ActBatch(NamedTuple):
    """Actions that reached us together, in order of arrival."""

    acts: Sequence[Act]


class OpenDoor(NamedTuple):
    player: int
    x: int
    y: int


class Say(NamedTuple):
    player: int
    text: str


class CreditFreeze(NamedTuple):
    """Our own gate, link or M2 is this far behind, so these players' moves may have piled up."""

    frozen_ms: int
    players: tuple[int, ...]


# What an operator can do


class Kick(NamedTuple):
    player: int


class Relocate(NamedTuple):
    player: int
    map: str
    x: int
    y: int


class SpawnMonster(NamedTuple):
    """With a `target`, it goes for that player, whoever else is nearer."""

    kind: str
    map: str
    x: int
    y: int
    target: int = 0


class RemoveMonster(NamedTuple):
    """It vanishes, dead or alive. One that came from a spawn returns on that spawn's timer."""

    monster: int


class SetDoor(NamedTuple):
    map: str
    x: int
    y: int
    is_open: bool


class SetCastleGate(NamedTuple):
    """Opens or closes the castle gate. Closing a broken one mends it."""

    map: str
    is_open: bool


OperatorCommand = Kick | Relocate | SpawnMonster | RemoveMonster | SetDoor | SetCastleGate
Command = Tick | Join | Leave | ActBatch | OpenDoor | Say | CreditFreeze | OperatorCommand
