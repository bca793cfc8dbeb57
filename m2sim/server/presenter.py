"""The world's events, as the frames that clients expect. Each is encoded once for all viewers."""

from collections.abc import Sequence
from functools import lru_cache

from m2sim.protocol import CLASSIC, SM, Dialect, Message, records
from m2sim.protocol.messages import Colour
from m2sim.protocol.server_config import server_config
from m2sim.server.outbox import Outbox
from m2sim.server.sessions import Session
from m2sim.terrain import chebyshev
from m2sim.world import events
from m2sim.world.actors import Actor, Look, Player
from m2sim.world.events import Deed, Event, Verdict

WHITE = 255  # in the client's palette
SAFE_AREA = 2
MAX_NAME_CHARACTERS = 32  # with the limit on speech, keeps every payload within a mailbox
TICK_EPOCH_MS = 1 << 24

_VANISH, _DISAPPEAR = Deed.VANISH.value, SM.DISAPPEAR.value
_IDENTS: dict[int, SM] = {
    Deed.APPEAR: SM.TURN,
    Deed.TURN: SM.TURN,
    Deed.WALK: SM.WALK,
    Deed.RUN: SM.RUN,
    Deed.HIT: SM.HIT,
    Deed.DIE: SM.NOWDEATH,
    Deed.APPEAR_DEAD: SM.DEATH,
    Deed.REVIVE: SM.ALIVE,
    Deed.OPEN: SM.DIGUP,
    Deed.CLOSE: SM.DIGDOWN,
}


class Presenter:
    def __init__(self, dialect: Dialect, outbox: Outbox) -> None:
        self._dialect = dialect
        self._outbox = outbox
        self._body = lru_cache(maxsize=1 << 15)(self._encode_body)

    def show(self, seen: events.Seen) -> None:
        """Nearly all traffic passes through here."""
        header, body = self._dialect.header, self._body
        payloads = [
            header(_DISAPPEAR, actor.id, 0, 0, 0)
            if deed == _VANISH
            else header(_IDENTS[deed], actor.id, x, y, facing) + body(deed, actor.look, actor.name)
            for (deed, _, x, y, facing), actor in zip(seen.sights, seen.actors, strict=True)
        ]
        self._outbox.post(payloads, seen.viewers)

    def present(self, event: Event, now_ms: int) -> None:
        outbox, text = self._outbox, self._dialect.encode_text
        match event:
            case events.Answered():
                self._answer(event, now_ms)
            case events.Entered():
                self._enter(event)
            case events.Struck(victim, attacker, damage, hp_left, viewers):
                body = self._dialect.encode(records.body_wl(_feature(victim.look), 0, attacker.id))
                hp, max_hp = _fit_16_bits(hp_left, victim.max_hp)
                self._broadcast(Message(SM.STRUCK, victim.id, hp, max_hp, damage, body), viewers)
            case events.DoorSeen((x, y), is_open, viewers):
                ident = SM.OPENDOOR_OK if is_open else SM.CLOSEDOOR
                self._broadcast(Message(ident, 0, x, y), viewers)
            case events.Heard(speaker, words, viewers):
                line = text(f"{speaker.name}: {words}")
                self._broadcast(Message(SM.HEAR, speaker.id, Colour.SPEECH, 0, 1, line), viewers)
            case events.Told(player, words):
                note = Message(SM.SYSMESSAGE, player.id, Colour.GREEN, 0, 1, text(words))
                self._send(outbox.sessions[player.id], note)

    def send_notice(self, session: Session, notice: str) -> None:
        lines = "".join(f"{line} \x1b" for line in notice.splitlines())
        self._send(session, Message(SM.SENDNOTICE, 2000, body=self._dialect.encode_text(lines)))

    def send_name(self, session: Session, asker: Player, query: Message) -> None:
        _, actor_id, x, y, _, _ = query
        actor = next((a for a in asker.zone.in_view_of(asker.cell) if a.id == actor_id), None)
        if actor and (actor is asker or chebyshev(actor.cell, (x, y)) <= 1):
            self._send(session, self._name(actor))
            return
        self._send(session, Message(SM.GHOST, actor_id, x, y))
        if actor:  # the client has just deleted it, so show it again where it truly is
            deed = Deed.APPEAR if actor.hp else Deed.APPEAR_DEAD
            body = self._body(deed, actor.look, actor.name)
            self._send(session, Message(_IDENTS[deed], actor.id, *actor.cell, actor.facing, body))

    def _answer(self, answered: events.Answered, now_ms: int) -> None:
        player, _, verdict, (x, y), facing = answered
        dialect, session = self._dialect, self._outbox.sessions[player.id]
        rolled_back = verdict is not Verdict.ACCEPTED and verdict is not Verdict.UNSUPPORTED
        if dialect.acks_refusals or not rolled_back:
            # The stock client quits if ticks jump back, so none may wrap during a session.
            tick_ms = now_ms - session.opened_ms // TICK_EPOCH_MS * TICK_EPOCH_MS
            self._outbox.answer(session, dialect.ack(verdict is Verdict.ACCEPTED, tick_ms))
        if rolled_back:
            body = self._body(Deed.WALK, player.look, player.name)
            self._send(session, Message(SM.MOVEFAIL, player.id, x, y, facing, body))

    def _enter(self, entered: events.Entered) -> None:
        player, spec, (x, y), facing, at_login, run_through = entered
        dialect, session = self._dialect, self._outbox.sessions[player.id]
        ident = SM.NEWMAP if at_login else SM.CHANGEMAP
        arrival = Message(
            ident, player.id, x, y, "DARK" in spec.flags, dialect.encode_text(spec.file)
        )
        title = Message(SM.MAPDESCRIPTION, -1, body=dialect.encode_text(spec.title))
        area = Message(SM.AREASTATE, SAFE_AREA if "SAFE" in spec.flags else 0)
        if at_login:
            # The classic client assumes that it runs through nobody; OpenMir2's is always told.
            session.run_through = frozenset() if dialect is CLASSIC else None
            look = dialect.encode(records.body_wl(_feature(player.look)))
            ability = dialect.encode(records.Ability().pack(old=session.old_ability))
            self._send(
                session,
                arrival,
                Message(SM.LOGON, player.id, x, y, facing, look),
                title,
                self._name(player),
                Message(SM.ABILITY, 0, session.job + (99 << 8), body=ability),
                *[area] * bool(area.recog),
            )
        else:
            self._send(session, Message(SM.CLEAROBJECTS), arrival, area, title)
        self._configure(session, run_through)

    def _configure(self, session: Session, run_through: frozenset[str]) -> None:
        """Tell the client whom it may run through, if that is not what it believes."""
        if run_through != session.run_through and not session.old_ability:
            session.run_through = run_through
            self._send(session, server_config(self._dialect, run_through))

    def _name(self, actor: Actor) -> Message:
        return Message(SM.USERNAME, actor.id, WHITE, body=self._dialect.encode_text(actor.name))

    def _encode_body(self, deed: int, look: Look, name: str) -> bytes:
        if deed in (Deed.HIT, Deed.CLOSE):
            return b""
        if deed == Deed.OPEN:
            return self._dialect.encode(records.body_wl(_feature(look)))
        body = self._dialect.encode(records.char_desc(_feature(look)))
        label = f"{name[:MAX_NAME_CHARACTERS]}/{WHITE}"
        return body + self._dialect.encode_text(label) if deed == Deed.APPEAR else body

    def _send(self, session: Session, *messages: Message) -> None:
        self._outbox.answer(session, *map(self._dialect.pack, messages))

    def _broadcast(self, message: Message, viewers: Sequence[int]) -> None:
        self._outbox.broadcast(self._dialect.pack(message), viewers)


def _feature(look: Look) -> int:
    if look.race_image is None:
        return records.player_feature(look.sex, look.hair, dress=1)
    return records.monster_feature(look.race_image & 0xFF, look.appearance & 0xFFFF)


def _fit_16_bits(hp: int, max_hp: int) -> tuple[int, int]:
    return (hp, max_hp) if max_hp <= 0xFFFF else (hp * 0xFFFF // max_hp, 0xFFFF)
