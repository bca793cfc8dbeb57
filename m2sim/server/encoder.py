"""The world's events, as the frames that clients expect. Each is encoded once for all."""

from collections.abc import Mapping, Sequence

from m2sim.protocol import CLASSIC, SM, Message, records
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.messages import Colour
from m2sim.protocol.server_config import server_config
from m2sim.server.output import Output
from m2sim.server.session import Session
from m2sim.server.visibility_encoder import (
    WHITE,
    VisibilityEncoder,
    feature_of,
    label_of,
    shown_name,
)
from m2sim.terrain.directions import chebyshev
from m2sim.world import events
from m2sim.world.events import Answered, Event, Look, Verdict
from m2sim.world.queries import ActorInfo
from m2sim.world.world import World

SAFE_AREA = 2
MAX_TOLD_CHARACTERS = 300  # replies quote names and titles from the world's files
TICK_EPOCH_MS = 1 << 24

_ACCEPTED, _MOVEFAIL = Verdict.ACCEPTED, SM.MOVEFAIL.value
_WITHOUT_ROLLBACK = {Verdict.ACCEPTED, Verdict.UNSUPPORTED}


class Encoder:
    def __init__(
        self, dialect: Dialect, world: World, output: Output, sessions: Mapping[int, Session]
    ) -> None:
        self._sessions = sessions  # by player id
        self._dialect = dialect
        self._maps = world.definition.maps
        self._output = output
        self._visibility = VisibilityEncoder(dialect)

    def send_answers(self, answers: Sequence[Answered], now_ms: int) -> None:
        header, acks_refusals = self._dialect.header, self._dialect.acks_refusals
        payloads: list[bytes] = []
        sessions: list[Session] = []  # whom each payload is for
        epoch, acks = -1, (b"", b"")
        for answer in answers:
            session, verdict = self._sessions[answer.player], answer.verdict
            if session.tick_epoch != epoch:
                epoch = session.tick_epoch
                tick_ms = now_ms - epoch * TICK_EPOCH_MS
                acks = self._dialect.ack(False, tick_ms), self._dialect.ack(True, tick_ms)
            is_rolled_back = verdict not in _WITHOUT_ROLLBACK
            if acks_refusals or not is_rolled_back:
                payloads.append(acks[verdict is _ACCEPTED])
                sessions.append(session)
            if is_rolled_back:
                x, y = answer.cell
                payloads.append(
                    header(_MOVEFAIL, answer.player, x, y, answer.facing) + session.look
                )
                sessions.append(session)
        self._output.answer_all(sessions, payloads)

    def send(self, event: Event) -> None:
        """Any event but an answer."""
        if type(event) is events.VisibilityUpdates:
            self._output.post(self._visibility.encode(event.updates), event.viewers)
        else:
            self._send_rare(event)

    def _send_rare(self, event: Event) -> None:
        text = self._dialect.encode_text
        match event:
            case events.AppearanceDefined():
                self._visibility.learn(*event)
            case events.Entered():
                self._enter(event)
            case events.Damaged(victim, look, attacker, damage, hp_left, max_hp, viewers):
                body = self._dialect.encode(records.body_wl(feature_of(look), tag1=attacker))
                hp, max_hp = _fit_16_bits(hp_left, max_hp)
                self._broadcast(Message(SM.STRUCK, victim, hp, max_hp, damage, body), viewers)
            case events.DoorToggled((x, y), is_open, viewers):
                ident = SM.OPENDOOR_OK if is_open else SM.CLOSEDOOR
                self._broadcast(Message(ident, 0, x, y), viewers)
            case events.Spoke(_, name, _, words, viewers, is_shout=True):
                line = text(f"(!){name}: {words}")
                self._broadcast(Message(SM.HEAR, 0, Colour.SHOUT, 0, 1, line), viewers)
            case events.Spoke(player, name, _, words, viewers):
                line = text(f"{name}: {words}")
                self._broadcast(Message(SM.HEAR, player, Colour.SPEECH, 0, 1, line), viewers)
            case events.Whispered(player, name, words, listener):
                line = text(f"{name}=> {words}")
                colour = Colour.GM_WHISPER if self._sessions[player].is_gm else Colour.WHISPER
                self._broadcast(Message(SM.WHISPER, player, colour, 0, 1, line), [listener])
            case events.Told(player, words, is_refusal):
                colour = Colour.RED if is_refusal else Colour.GREEN
                note = Message(
                    SM.SYSMESSAGE, player, colour, 0, 1, text(words[:MAX_TOLD_CHARACTERS])
                )
                self._send(self._sessions[player], note)

    def send_minimap(self, session: Session, map_id: str) -> None:
        number = self._maps[map_id].minimap
        ident = SM.READMINIMAP_OK if number else SM.READMINIMAP_FAIL
        self._send(session, Message(ident, param=number))

    def send_notice(self, session: Session, notice: str) -> None:
        self._output.answer(session, self._dialect.notice(notice))

    def send_name(self, session: Session, query: Message, actor: ActorInfo | None) -> None:
        """`actor` is the one asked about, if the player can see them."""
        _, actor_id, x, y, _, _ = query
        if actor and (actor.id == session.player_id or chebyshev(actor.cell, (x, y)) <= 1):
            self._send(session, self._name(actor.id, shown_name(actor.name, actor.look)))
            return
        self._send(session, Message(SM.GHOST, actor_id, x, y))
        if actor:  # SM_GHOST makes the client delete it, so show it again at its true cell
            ident, body = SM.DEATH, self._look(actor.look)
            if actor.hp:
                ident, body = SM.TURN, body + label_of(self._dialect, actor.name, actor.look)
            series = actor.facing | actor.look.light << 8
            self._send(session, Message(ident, actor.id, *actor.cell, series, body))

    def _enter(self, entered: events.Entered) -> None:
        player, name, look, map_id, (x, y), facing, at_login, run_through = entered
        spec = self._maps[map_id]
        dialect, session = self._dialect, self._sessions[player]
        ident = SM.NEWMAP if at_login else SM.CHANGEMAP
        arrival = Message(ident, player, x, y, "DARK" in spec.flags, dialect.encode_text(spec.file))
        title = Message(SM.MAPDESCRIPTION, -1, body=dialect.encode_text(spec.title))
        area = Message(SM.AREASTATE, SAFE_AREA if "SAFE" in spec.flags else 0)
        if at_login:
            # The classic client assumes that it runs through nobody; OpenMir2's is always told.
            session.run_through = frozenset() if dialect is CLASSIC else None
            session.look = self._look(look)
            # The stock client quits if ticks jump back. Counting from about the session's start
            # keeps them from wrapping while it lasts.
            session.tick_epoch = session.opened_ms // TICK_EPOCH_MS
            long_look = dialect.encode(records.body_wl(feature_of(look)))
            ability = dialect.encode(records.Ability().pack(old=session.old_ability))
            self._send(
                session,
                arrival,
                Message(SM.LOGON, player, x, y, facing, long_look),
                title,
                self._name(player, name),
                Message(SM.ABILITY, 0, session.job + (99 << 8), body=ability),
            )
            if area.recog:
                self._send(session, area)
        else:
            self._send(session, Message(SM.CLEAROBJECTS), arrival, area, title)
        self._configure(session, run_through)

    def _configure(self, session: Session, run_through: frozenset[str]) -> None:
        """Tell the client whom it may run through, if that has changed."""
        if run_through != session.run_through and not session.old_ability:
            session.run_through = run_through
            self._send(session, server_config(self._dialect, run_through))

    def _name(self, actor_id: int, name: str) -> Message:
        return Message(SM.USERNAME, actor_id, WHITE, body=self._dialect.encode_text(name))

    def _look(self, look: Look) -> bytes:
        return self._dialect.encode(records.char_desc(feature_of(look)))

    def _send(self, session: Session, *messages: Message) -> None:
        self._output.answer(session, *map(self._dialect.pack, messages))

    def _broadcast(self, message: Message, viewers: Sequence[int]) -> None:
        self._output.broadcast(self._dialect.pack(message), viewers)


def _fit_16_bits(hp: int, max_hp: int) -> tuple[int, int]:
    return (hp, max_hp) if max_hp <= 0xFFFF else (hp * 0xFFFF // max_hp, 0xFFFF)
