"""What a client learns from the server."""

from typing import NamedTuple

from m2sim.terrain import Cell


class Actor(NamedTuple):
    """Someone in view, as last seen. Players have `race_image` 0."""

    id: int
    name: str
    cell: Cell
    facing: int
    race_image: int
    blocks: bool = True  # a corpse or an open gate does not


class Answer(NamedTuple):
    """The server's answer to one action, and where that leaves the player."""

    accepted: bool
    cell: Cell


class MapEntered(NamedTuple):
    map: str
    cell: Cell


class Displaced(NamedTuple):
    """The server has moved the player on this map, as a push or a charge does."""

    cell: Cell


class Appeared(NamedTuple):
    actor: Actor


class Moved(NamedTuple):
    """A walk, a run or a turn."""

    actor: Actor


class Vanished(NamedTuple):
    actor: Actor


class Swung(NamedTuple):
    actor: Actor


class Struck(NamedTuple):
    actor: Actor
    damage: int
    hp: int


class Died(NamedTuple):
    actor: Actor


class DoorChanged(NamedTuple):
    """For the castle gate, `cell` is the gate's own."""

    cell: Cell
    is_open: bool


class Heard(NamedTuple):
    text: str
    from_server: bool


class Dismissed(NamedTuple):
    """A kick or a shutdown. The connection closes next."""

    reason: str


Event = (
    Answer
    | MapEntered
    | Displaced
    | Appeared
    | Moved
    | Vanished
    | Swung
    | Struck
    | Died
    | DoorChanged
    | Heard
    | Dismissed
)
