"""The actors around a client, built from the server's messages alone."""

from m2sim.client import events
from m2sim.client.events import Actor, Event
from m2sim.protocol import SM, Message
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.records import ENCODED_CHAR_DESC_BYTES, read_char_desc
from m2sim.terrain import Cell
from m2sim.terrain.castle import GATE_RACE_IMAGE

OPEN_GATE_FACING = 3  # the server sends an open castle gate with a facing of this or more

_STEPS = frozenset((SM.WALK, SM.RUN, SM.HORSERUN, SM.BACKSTEP, SM.RUSH))
_DEATHS = frozenset((SM.DEATH, SM.NOWDEATH))
_SWINGS = frozenset((SM.HIT, SM.HEAVYHIT, SM.BIGHIT))
_SHOWINGS = frozenset((SM.TURN, SM.ALIVE, SM.DIGUP, SM.SPACEMOVE_SHOW, SM.SPACEMOVE_SHOW2))
_POSES = _STEPS | _DEATHS | _SHOWINGS
_VANISHINGS = frozenset((SM.DISAPPEAR, SM.GHOST, SM.SPACEMOVE_HIDE, SM.SPACEMOVE_HIDE2))
ACTOR_MESSAGES = _POSES | _SWINGS | _VANISHINGS | {SM.STRUCK, SM.DIGDOWN, SM.USERNAME}
# With the player's own id, these say where the player is. A stock client ignores its own walks.
PLACING_MESSAGES = _POSES - {SM.WALK, SM.RUN, SM.HORSERUN}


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
            # Most messages end here, and tuple.__new__ is twice as fast as the constructors.
            fields = actor_id, known.name, (x, y), facing, known.race_image, True
            moved = self.actors[actor_id] = tuple.__new__(Actor, fields)
            return tuple.__new__(events.Moved, (moved,))
        if known and known.race_image == GATE_RACE_IMAGE and ident in (SM.DIGUP, SM.DIGDOWN):
            self._keep(known._replace(facing=facing, blocks=ident == SM.DIGDOWN))
            return events.DoorChanged(known.cell, is_open=ident == SM.DIGUP)
        if ident in _POSES:
            return self._pose(message, known)
        if not known:
            return None
        if ident in _SWINGS:
            return events.Swung(self._keep(known._replace(facing=facing)))
        if ident == SM.STRUCK:
            return events.Struck(known, damage=series, hp=x)
        if ident == SM.USERNAME:
            self._keep(known._replace(name=self._dialect.decode_text(message.body)))
            return None
        return events.Vanished(self.actors.pop(actor_id))  # with SM_DIGDOWN, a monster burrows

    def _pose(self, message: Message, known: Actor | None) -> Event:
        ident, actor_id, x, y, series, body = message
        look, label = body[:ENCODED_CHAR_DESC_BYTES], body[ENCODED_CHAR_DESC_BYTES:]
        race_image, facing = read_char_desc(self._dialect.decode(look))[0] & 0xFF, series & 0xFF
        name = known.name if known else ""
        blocks = ident not in _DEATHS
        if ident == SM.DIGUP:  # it has a longer look and no name, and a fallen wall stays fallen
            blocks = known.blocks if known else True
        elif label:
            name = self._dialect.decode_text(label).rpartition("/")[0] or name
        is_open = race_image == GATE_RACE_IMAGE and facing >= OPEN_GATE_FACING
        actor = self._keep(
            Actor(actor_id, name, (x, y), facing, race_image, blocks and not is_open)
        )
        if not known:
            return events.Appeared(actor)
        return events.Died(actor) if ident in _DEATHS else events.Moved(actor)

    def _keep(self, actor: Actor) -> Actor:
        self.actors[actor.id] = actor
        return actor
