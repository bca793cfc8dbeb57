"""All of M2 but its sockets: bytes from gates go in with the time, and bytes for gates come out.

A session goes from opened, through the notice if there is one, to playing, to closed. Whatever
closes it (the gate, a kick, a second login, a lost link), its player leaves the world exactly once.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Sequence

from m2sim.protocol import CM, DIALECTS, Message, ProtocolError, link
from m2sim.protocol.link import GM, HEARTBEAT_MS, MAX_SLOTS, Packet
from m2sim.protocol.records import LoginLine, wants_old_ability
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from m2sim.relay import Peer
from m2sim.server.decoder import command_for
from m2sim.server.directory import Character, CharacterDirectory
from m2sim.server.encoder import Encoder
from m2sim.server.event_log import log_login
from m2sim.server.output import Output
from m2sim.server.sessions import GateLink, Session
from m2sim.server.tick_rate import TickRate
from m2sim.server.visibility_encoder import MAX_NAME_CHARACTERS
from m2sim.world.commands import Command, CreditFreeze, Join, Leave, Refused, Tick
from m2sim.world.events import Accused, Answered, Crashed, Event, Left, VisibilityUpdates
from m2sim.world.world import World

log = logging.getLogger(__name__)

FROZEN_MS = 500  # a tick or a heartbeat this late shows that our own process stood still
NOTICE_MS = 120_000  # to read the notice and click OK
CRASH_TEXT = "The server failed while serving you. Please log in again."

# Hears of every command given to the world, with its time and all its events but visibility.
Observer = Callable[[int, Command, Sequence[Event]], None]


class GameServer:
    def __init__(self, world: World, directory: CharacterDirectory) -> None:
        self.world = world
        self.links: list[GateLink] = []
        self.observers: list[Observer] = []
        self.refusals: Counter[str] = Counter()  # clients and gates turned away, by reason
        self._directory = directory
        self._settings = settings = world.settings
        self._dialect = DIALECTS[settings.protocol.dialect]
        self.tick_rate = TickRate(settings.m2)
        self._output = Output()
        self._encoder = Encoder(self._dialect, self._output)
        self._reading_notice: dict[Session, int] = {}  # each one's deadline, earliest first
        self._gate_numbers = itertools.count(1)
        self._now_ms = 0

    # What the shell calls

    def connect(self, peer: Peer, address: str, now_ms: int) -> GateLink:
        self._set_time(now_ms)
        self.links.append(GateLink(next(self._gate_numbers), peer, address, heard_ms=now_ms))
        log.info("gate %s connected", address)
        return self.links[-1]

    def receive(self, gate: GateLink, data: bytes, now_ms: int) -> None:
        self._set_time(now_ms)
        gate.heard_ms = now_ms
        # This comes before the packets, because piled-up moves may be ahead of the heartbeat.
        if gate.heartbeat_due_ms is not None and now_ms - gate.heartbeat_due_ms > FROZEN_MS:
            self._thaw(f"gate {gate.address}", now_ms - gate.heartbeat_due_ms, gate.player_ids())
            gate.heartbeat_due_ms = None
        for packet in gate.reader.feed(data) if gate.is_up else ():
            self._on_packet(gate, packet)
        self._output.flush()

    def disconnect(self, gate: GateLink, now_ms: int) -> None:
        self._set_time(now_ms)
        if gate.is_up:
            gate.is_up = False
            self.links.remove(gate)
            log.info("gate %s is gone, with %d clients", gate.address, len(gate.sessions))
            for session in list(gate.sessions.values()):
                self._close(session)

    def tick(self, now_ms: int) -> None:
        self._set_time(now_ms)
        if not self.world.is_idle:
            self._run(Tick())
        self._enforce_limits()
        self.tick_rate.on_tick(now_ms, len(self.world.players))
        # What waits now must still be in time at the next tick.
        self._output.flush_broadcasts(
            self.links, self.tick_rate.broadcast_ms - self.tick_rate.tick_ms
        )

    def submit(self, command: Command, now_ms: int) -> list[Event]:
        """An operator's command. Raises Refused."""
        self._set_time(now_ms)
        events = self._run(command)
        self._output.flush()
        return events

    def ask_gates_for_stats(self) -> None:
        for gate in self.links:
            gate.write(link.pack(GM.TEST, payload=STATS_REQUEST))

    def shut_down(self, now_ms: int) -> None:
        self._set_time(now_ms)
        for gate in self.links:
            for session in list(gate.sessions.values()):
                self._close(session, "The server is shutting down.")
        self._output.flush()
        for gate in self.links:
            gate.peer.close()

    # Time

    def _set_time(self, now_ms: int) -> None:
        gap_ms, self._now_ms = now_ms - self._now_ms, now_ms
        self._output.set_time(now_ms)
        if gap_ms > FROZEN_MS + self._settings.m2.tick_ms:
            self._thaw("M2", gap_ms, tuple(self.world.players))
            # Nobody else is late for the time that we were not listening.
            for gate in self.links:
                gate.heard_ms += gap_ms
                gate.heartbeat_due_ms = gate.heartbeat_due_ms and gate.heartbeat_due_ms + gap_ms
            for session in self._reading_notice:
                self._reading_notice[session] += gap_ms

    def _thaw(self, who: str, frozen_ms: int, player_ids: tuple[int, ...]) -> None:
        if player_ids:
            log.warning("%s stood still for %d ms; piled-up moves are excused", who, frozen_ms)
            self._run(CreditFreeze(frozen_ms, player_ids))

    def _enforce_limits(self) -> None:
        limits = self._settings.m2
        for gate in list(self.links):
            if gate.peer.get_write_buffer_size() > limits.max_link_backlog_bytes:
                self._drop(gate, "link_backlog", "m2.max_link_backlog_bytes")
            elif self._now_ms - gate.heard_ms > limits.link_timeout_ms:
                self._drop(gate, "link_timeout", "m2.link_timeout_ms")
        while (first := next(iter(self._reading_notice.items()), None)) and first[1] < self._now_ms:
            self._turn_away(first[0], "notice_timeout", "The notice was not confirmed in time.")

    def _drop(self, gate: GateLink, reason: str, setting: str) -> None:
        log.error("dropping gate %s: it is past %s", gate.address, setting)
        self.refusals[reason] += 1
        self.disconnect(gate, self._now_ms)
        gate.peer.abort()

    # From gates

    def _on_packet(self, gate: GateLink, packet: Packet) -> None:
        session = gate.sessions.get(packet.socket)
        if packet.ident == GM.DATA and session:
            try:
                self._on_data(session, packet.payload)
            except ProtocolError as error:
                self._turn_away(session, "garbage", f"Not understood: {error}.")
            except Exception:
                log.exception("failed on a message from %s", session.address)
                self._close(session, CRASH_TEXT)
        elif packet.ident == GM.OPEN:
            self._open(gate, packet)
        elif packet.ident == GM.CLOSE and session:
            self._close(session, tell_gate=False)
        elif packet.ident == GM.CHECKCLIENT:
            gate.heartbeat_due_ms = self._now_ms + HEARTBEAT_MS
            self._output.control(gate, link.pack(GM.CHECKSERVER))
        elif packet.ident == GM.TEST:
            gate.stats = GateStats.from_bytes(packet.payload)

    def _open(self, gate: GateLink, packet: Packet) -> None:
        if earlier := gate.sessions.get(packet.socket):
            self._close(earlier, tell_gate=False)
        address = link.unpack_address(packet.payload)
        session = Session(gate, packet.socket, packet.slot, address, self._now_ms)
        gate.sessions[packet.socket] = session
        user_index = packet.slot % 0xFFFF + 1  # only a hint; we go by the socket id
        reply = link.pack(GM.SERVERUSERINDEX, packet.socket, packet.slot, user_index)
        self._output.control(gate, reply)
        if len(gate.sessions) > MAX_SLOTS:
            self._turn_away(session, "full", "The server is full.")

    def _on_data(self, session: Session, payload: bytes) -> None:
        if session.login is None:
            line = self._dialect.decode_text(link.unpack_login(payload))
            self._log_in(session, LoginLine.parse(line))
            return
        message = link.unpack_message(payload)
        if session.player_id:
            self._on_message(session, message)
        elif message.ident == CM.LOGINNOTICEOK:
            del self._reading_notice[session]
            self._enter(session, session.login, message.recog)

    def _on_message(self, session: Session, message: Message) -> None:
        if command := command_for(session.player_id, message, self._dialect):
            self._run(command)
        elif message.ident == CM.QUERYUSERNAME:
            self._encoder.send_name(session, self.world.players[session.player_id], message)
        elif message.ident == CM.SOFTCLOSE:
            self._close(session)

    # Sessions

    def _log_in(self, session: Session, login: LoginLine) -> None:
        session.login = login
        if len(login.character) > MAX_NAME_CHARACTERS:
            self._turn_away(session, "name", f"A name has {MAX_NAME_CHARACTERS} letters at most.")
        elif not self._settings.login.notice:
            self._enter(session, login)
        elif self._admit(session, login):
            self._reading_notice[session] = self._now_ms + NOTICE_MS
            self._encoder.send_notice(session, self._settings.login.notice)

    def _admit(self, session: Session, login: LoginLine) -> Character | None:
        try:
            return self._directory.admit(login)
        except Refused as refusal:
            self._turn_away(session, "not_admitted", str(refusal))
            return None

    def _enter(self, session: Session, login: LoginLine, notice_recog: int = 0) -> None:
        character = self._admit(session, login)
        if character is None:
            return
        place = character.place
        if earlier := self.world.player_named(character.name):
            place = earlier.place
            self._close(self._output.sessions[earlier.id], "You have logged in from elsewhere.")
        if len(self.world.players) >= self._settings.m2.max_players:
            self._turn_away(session, "full", "The server is full.")
            return
        session.old_ability = wants_old_ability(login.version, notice_recog)
        self._output.add(session)
        map_id, (x, y) = place or ("", (0, 0))
        name, sex, hair, _, session.job = character
        try:
            self._run(Join(session.player_id, name, sex, hair, map_id, x, y))
        except Refused as refusal:
            self._turn_away(session, "no_room", f"You cannot enter now: {refusal}.")
        else:
            log_login(self.world.players[session.player_id], session.address)

    def _turn_away(self, session: Session, reason: str, text: str) -> None:
        log.info("closing %s (%s): %s", session.address, reason, text)
        self.refusals[reason] += 1
        self._close(session, text)

    def _close(self, session: Session, farewell: str = "", *, tell_gate: bool = True) -> None:
        gate = session.link
        if gate.sessions.pop(session.socket, None) is None:
            return
        self._reading_notice.pop(session, None)
        if session.player_id in self.world.players:
            self._run(Leave(session.player_id))
        last_words = self._dialect.farewell(farewell) if farewell else []
        self._output.remove(session, last_words if tell_gate else None)
        if tell_gate:
            self._output.control(gate, link.pack(GM.CLOSE, session.socket, session.slot))

    # To and from the world

    def _run(self, command: Command) -> list[Event]:
        notable: list[Event] = []
        try:
            for event in self.world.handle(command, self._now_ms):
                try:
                    if type(event) is VisibilityUpdates:
                        self._encoder.show(event)
                    elif type(event) is Answered:
                        notable.append(event)
                        self._encoder.answer(event, self._now_ms)
                    else:
                        notable.append(event)
                        self._encoder.present(event)
                except Exception:
                    log.exception("failed to send %s; the rest goes on", type(event).__name__)
        finally:
            # A refused command is an input too: it may have opened a map.
            for observer in self.observers:
                observer(self._now_ms, command, notable)
        for event in notable:
            if type(event) is not Answered:
                self._follow_up(event)
        return notable

    def _follow_up(self, event: Event) -> None:
        match event:
            case Left(player, place):
                self._directory.remember(player.name, place)
            case Accused(player, evidence) if evidence.kicked:
                text = f"Kicked ({evidence.reason}). {evidence.rule}"
                self._close(self._output.sessions[player.id], text)
            case Crashed(player) if player.id in self._output.sessions:
                self._close(self._output.sessions[player.id], CRASH_TEXT)
