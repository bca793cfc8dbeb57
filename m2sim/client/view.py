"""The actors around a client, built from the server's messages alone."""

from m2sim.client import events
from m2sim.client.events import Actor, Event
from m2sim.protocol import SM, Dialect, Message
from m2sim.protocol.records import ENCODED_CHAR_DESC_BYTES, read_char_desc
from m2sim.terrain import Cell
from m2sim.terrain.castle import GATE_RACE_IMAGE

OPEN_GATE_FACING = 3  # the server sends an open castle gate with a facing of this or more

_STEPS = frozenset((SM.WALK, SM.RUN, SM.HORSERUN))
_DEATHS = frozenset((SM.DEATH, SM.NOWDEATH))
_POSES = frozenset((SM.TURN, SM.ALIVE, *_STEPS, *_DEATHS))
ACTOR_MESSAGES = _POSES | {SM.HIT, SM.STRUCK, SM.DISAPPEAR, SM.GHOST, SM.DIGUP, SM.DIGDOWN}


class View:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self.actors: dict[int, Actor] = {}

    def blockers(self) -> dict[Cell, Actor]:
        return {actor.cell: actor for actor in self.actors.values() if actor.blocks}

    def apply(self, message: Message) -> Event | None:
        """Takes any of `ACTOR_MESSAGES`."""
        ident, actor_id, x, y, series, _ = message
        known, facing = self.actors.get(actor_id), series & 0xFF
        if known and ident in _STEPS:
            moved = Actor(actor_id, known.name, (x, y), facing, known.race_image)
            return events.Moved(self._keep(moved))
        if ident in _POSES:
            return self._pose(message, known)
        if not known:
            return None
        if ident == SM.HIT:
            return events.Swung(self._keep(known._replace(facing=facing)))
        if ident == SM.STRUCK:
            return events.Struck(known, damage=series, hp=x)
        if ident == SM.DIGUP and known.race_image != GATE_RACE_IMAGE:  # a wall's stage of damage
            return events.Moved(self._keep(known._replace(facing=facing)))
        if ident in (SM.DIGUP, SM.DIGDOWN):
            self._keep(known._replace(facing=facing, blocks=ident == SM.DIGDOWN))
            return events.DoorChanged(known.cell, is_open=ident == SM.DIGUP)
        return events.Vanished(self.actors.pop(actor_id))

    def _pose(self, message: Message, known: Actor | None) -> Event:
        ident, actor_id, x, y, series, body = message
        look, label = body[:ENCODED_CHAR_DESC_BYTES], body[ENCODED_CHAR_DESC_BYTES:]
        race_image, facing = read_char_desc(self._dialect.decode(look))[0] & 0xFF, series & 0xFF
        name = self._dialect.decode_text(label).rpartition("/")[0] if label else ""
        is_open = race_image == GATE_RACE_IMAGE and facing >= OPEN_GATE_FACING
        blocks = ident not in _DEATHS and not is_open
        name = name or (known.name if known else "")
        actor = self._keep(Actor(actor_id, name, (x, y), facing, race_image, blocks))
        if not known:
            return events.Appeared(actor)
        return events.Died(actor) if ident in _DEATHS else events.Moved(actor)

    def _keep(self, actor: Actor) -> Actor:
        self.actors[actor.id] = actor
        return actor
