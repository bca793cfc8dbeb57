"""The world's events, as the frames that clients expect. Each is encoded once for all."""

from collections.abc import Sequence

from m2sim.protocol import CLASSIC, SM, Dialect, Message, records
from m2sim.protocol.messages import Colour
from m2sim.protocol.server_config import server_config
from m2sim.server.output import Output
from m2sim.server.sessions import Session
from m2sim.server.visibility_encoder import WHITE, VisibilityEncoder, feature_of
from m2sim.terrain import chebyshev
from m2sim.world import events
from m2sim.world.actors import Actor, Player
from m2sim.world.events import Event, Verdict

SAFE_AREA = 2
TICK_EPOCH_MS = 1 << 24


class Encoder:
    def __init__(self, dialect: Dialect, output: Output) -> None:
        self._dialect = dialect
        self._output = output
        self._sights = VisibilityEncoder(dialect)

    def show(self, seen: events.VisibilityUpdates) -> None:
        self._output.post(self._sights.encode(seen.updates), seen.viewers)

    def present(self, event: Event) -> None:
        output, text = self._output, self._dialect.encode_text
        match event:
            case events.AppearanceDefined():
                self._sights.learn(*event)
            case events.Entered():
                self._enter(event)
            case events.Damaged(victim, attacker, damage, hp_left, viewers):
                record = records.body_wl(feature_of(victim.look), tag1=attacker.id)
                body = self._dialect.encode(record)
                hp, max_hp = _fit_16_bits(hp_left, victim.max_hp)
                self._broadcast(Message(SM.STRUCK, victim.id, hp, max_hp, damage, body), viewers)
            case events.DoorSeen((x, y), is_open, viewers):
                ident = SM.OPENDOOR_OK if is_open else SM.CLOSEDOOR
                self._broadcast(Message(ident, 0, x, y), viewers)
            case events.Spoke(speaker, words, viewers):
                line = text(f"{speaker.name}: {words}")
                self._broadcast(Message(SM.HEAR, speaker.id, Colour.SPEECH, 0, 1, line), viewers)
            case events.Told(player, words):
                note = Message(SM.SYSMESSAGE, player.id, Colour.GREEN, 0, 1, text(words))
                self._send(output.sessions[player.id], note)

    def send_notice(self, session: Session, notice: str) -> None:
        lines = "".join(f"{line} \x1b" for line in notice.splitlines())
        self._send(session, Message(SM.SENDNOTICE, 2000, body=self._dialect.encode_text(lines)))

    def send_name(self, session: Session, asker: Player, query: Message) -> None:
        _, actor_id, x, y, _, _ = query
        actor = next((a for a in asker.occupancy.in_view_of(asker.cell) if a.id == actor_id), None)
        if actor and (actor is asker or chebyshev(actor.cell, (x, y)) <= 1):
            self._send(session, self._name(actor))
            return
        self._send(session, Message(SM.GHOST, actor_id, x, y))
        if actor:  # the client has just deleted it, so show it again where it truly is
            ident, body = SM.DEATH, self._look(actor)
            if actor.hp:
                ident, body = SM.TURN, body + self._dialect.encode_text(f"{actor.name}/{WHITE}")
            self._send(session, Message(ident, actor.id, *actor.cell, actor.facing, body))

    def answer(self, answered: events.Answered, now_ms: int) -> None:
        player, _, verdict, (x, y), facing = answered
        dialect, session = self._dialect, self._output.sessions[player.id]
        rolled_back = verdict is not Verdict.ACCEPTED and verdict is not Verdict.UNSUPPORTED
        if dialect.acks_refusals or not rolled_back:
            # The stock client quits if ticks jump back, so none may wrap during a session.
            tick_ms = now_ms - session.opened_ms // TICK_EPOCH_MS * TICK_EPOCH_MS
            self._output.answer(session, dialect.ack(verdict is Verdict.ACCEPTED, tick_ms))
        if rolled_back:
            self._send(session, Message(SM.MOVEFAIL, player.id, x, y, facing, self._look(player)))

    def _enter(self, entered: events.Entered) -> None:
        player, spec, (x, y), facing, at_login, run_through = entered
        dialect, session = self._dialect, self._output.sessions[player.id]
        ident = SM.NEWMAP if at_login else SM.CHANGEMAP
        arrival = Message(
            ident, player.id, x, y, "DARK" in spec.flags, dialect.encode_text(spec.file)
        )
        title = Message(SM.MAPDESCRIPTION, -1, body=dialect.encode_text(spec.title))
        area = Message(SM.AREASTATE, SAFE_AREA if "SAFE" in spec.flags else 0)
        if at_login:
            # The classic client assumes that it runs through nobody; OpenMir2's is always told.
            session.run_through = frozenset() if dialect is CLASSIC else None
            look = dialect.encode(records.body_wl(feature_of(player.look)))
            ability = dialect.encode(records.Ability().pack(old=session.old_ability))
            self._send(
                session,
                arrival,
                Message(SM.LOGON, player.id, x, y, facing, look),
                title,
                self._name(player),
                Message(SM.ABILITY, 0, session.job + (99 << 8), body=ability),
            )
            if area.recog:
                self._send(session, area)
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

    def _look(self, actor: Actor) -> bytes:
        return self._dialect.encode(records.char_desc(feature_of(actor.look)))

    def _send(self, session: Session, *messages: Message) -> None:
        self._output.answer(session, *map(self._dialect.pack, messages))

    def _broadcast(self, message: Message, viewers: Sequence[int]) -> None:
        self._output.broadcast(self._dialect.pack(message), viewers)


def _fit_16_bits(hp: int, max_hp: int) -> tuple[int, int]:
    return (hp, max_hp) if max_hp <= 0xFFFF else (hp * 0xFFFF // max_hp, 0xFFFF)
