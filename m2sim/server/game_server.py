"""All of M2 but its sockets: bytes from gates go in with the time, and bytes for gates come out.

A move goes link, `intake`, `decoder`, world, `encoder`, `output`, link. The actions in one read
from a gate reach the world as one batch. Any other packet ends the batch, so that each client's
order is kept.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable

from m2sim.dismissal import SHUTTING_DOWN, Dismissal
from m2sim.protocol import ProtocolError, link
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.link import GM, Packet
from m2sim.protocol.stats import GateStats
from m2sim.relay import Peer
from m2sim.runtime.log_limit import LogLimit
from m2sim.server.decoder import decode_act
from m2sim.server.directory import CharacterDirectory
from m2sim.server.dispatcher import Dispatcher
from m2sim.server.encoder import Encoder
from m2sim.server.intake import Intake
from m2sim.server.links import FROZEN_MS, MAX_NOISE_BYTES, GateLink
from m2sim.server.output import Output
from m2sim.server.player_messages import PlayerMessages
from m2sim.server.roster import Roster
from m2sim.server.session import Session, SessionState
from m2sim.server.sessions import CRASHED, NOT_UNDERSTOOD, Sessions
from m2sim.server.tick_rate import TickRate
from m2sim.world.commands import Act, ActBatch, Command, CreditFreeze, Tick
from m2sim.world.events import Event
from m2sim.world.world import World

log = logging.getLogger(__name__)


class GameServer:
    def __init__(self, world: World, directory: CharacterDirectory) -> None:
        self.world = world
        self.links: list[GateLink] = []
        self.refusals: Counter[str] = Counter()  # clients and gates turned away, by reason
        self.tick_rate = TickRate(world.settings.m2)
        self._limits = world.settings.m2
        dialect = DIALECTS[world.settings.protocol.dialect]
        roster = Roster()
        self._output = output = Output(roster.by_player)
        encoder = Encoder(dialect, world, output, roster.by_player)
        self.dispatcher = dispatcher = Dispatcher(world, encoder)
        self.sessions = Sessions(dispatcher, directory, roster, encoder, output, self.refusals)
        self.messages = PlayerMessages(dispatcher, self.sessions, dialect, encoder)
        self.observers = dispatcher.observers
        self._intake = Intake(self._on_packets)
        self._log_limit = LogLimit(log)
        self._gate_numbers = itertools.count(1)

    # What the shell calls

    def connect(self, peer: Peer, host: str, now_ms: int) -> GateLink:
        self._set_time(now_ms)
        taken = {gate.name for gate in self.links}
        names = itertools.chain([host], (f"{host}#{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in taken)
        self.links.append(GateLink(next(self._gate_numbers), peer, name, heard_ms=now_ms))
        log.info("gate %s connected", name)
        return self.links[-1]

    def count_refused_gate(self, name: str, reason: str, cause: str) -> None:
        self.refusals[reason] += 1
        if self._log_limit.allows(f"gates turned away ({reason})", self.dispatcher.now_ms):
            log.warning("turned away a gate from %s, %s", name, cause)

    def receive(self, gate: GateLink, data: bytes, now_ms: int) -> None:
        self._set_time(now_ms)
        if not gate.is_up:
            return
        if not gate.starts_with_magic(data):
            self._drop(gate, "link_noise", "which does not start with the link's magic number")
            return
        # This comes first, because piled-up moves may be ahead of the late echo.
        if late_ms := gate.hear(now_ms):
            self._credit_freeze(f"gate {gate.name}", late_ms, [gate])
        packets = gate.reader.feed(data)
        if gate.reader.skipped_bytes > MAX_NOISE_BYTES:
            self._drop(gate, "link_noise", f"which is past {MAX_NOISE_BYTES} bytes of noise")
        else:
            self._on_packets(gate, self._intake.sift(self.sessions.by_gate[gate], packets, now_ms))
            self._intake.take_turns(now_ms)
        self._output.flush()

    def disconnect(self, gate: GateLink, now_ms: int) -> None:
        self._set_time(now_ms)
        if gate.is_up:
            gate.is_up = False
            self.links.remove(gate)
            client_count = len(self.sessions.by_gate[gate])
            log.info("gate %s is gone, with %d clients", gate.name, client_count)
            self.sessions.close_all_of(gate)

    def tick(self, now_ms: int) -> None:
        self._set_time(now_ms)
        self._log_limit.tick(now_ms)
        self._intake.take_turns(now_ms)
        if not self.world.is_idle:
            self.dispatcher.run(Tick())
        rate = self.tick_rate
        for gate in list(self.links):
            if broken := gate.broken_limit(self._limits, now_ms):
                self._drop(gate, *broken)
            gate.ping_if_due(now_ms, wants_load=rate.is_crowded)
        self.sessions.tick(now_ms)
        loads = (gate.load for gate in self.links if gate.load is not None)
        rate.on_tick(now_ms, self.world.query.player_count, max(loads, default=None))
        # Send each broadcast that would be late if it waited for the next tick.
        self._output.flush_broadcasts(self.links, rate.broadcast_ms - rate.tick_ms)

    def submit(self, command: Command, now_ms: int) -> list[Event]:
        """An operator's command. Raises Refused."""
        self._set_time(now_ms)
        try:
            return self.dispatcher.submit(command)
        finally:
            self._output.flush()

    def shut_down(self, now_ms: int) -> None:
        self._set_time(now_ms)
        for gate in self.links:
            self.sessions.close_all_of(gate, SHUTTING_DOWN(self.sessions.language))
        self._output.flush()
        for gate in self.links:
            gate.peer.close()

    # From gates

    def _on_packets(self, gate: GateLink, packets: Iterable[Packet]) -> None:
        sessions = self.sessions.by_gate[gate]
        acts: list[Act] = []
        for packet in packets:
            session = sessions.get(packet.socket)
            if session and session.player_id and (act := decode_act(session.player_id, packet)):
                acts.append(act)
                continue
            if acts:
                self.dispatcher.run(ActBatch(acts))
                acts = []
            self._on_packet(gate, packet, sessions.get(packet.socket))  # a kick may have closed it
        if acts:
            self.dispatcher.run(ActBatch(acts))

    def _on_packet(self, gate: GateLink, packet: Packet, session: Session | None) -> None:
        match packet.ident:
            case GM.DATA if session:
                self._on_data(session, packet.payload)
            case GM.OPEN:
                self.sessions.open(gate, packet)
            case GM.CLOSE if session:
                self._intake.forget(session)
                self.sessions.close(session, tell_gate=False)
            case GM.CHECKCLIENT:
                gate.heartbeat(self.dispatcher.now_ms)
                self._output.control(gate, link.pack(GM.CHECKSERVER))
            case GM.RECEIVE_OK:
                gate.echo()
            case GM.TEST:
                gate.take_stats(GateStats.from_bytes(packet.payload), self.dispatcher.now_ms)
            case GM.DATA | GM.CLOSE:
                pass  # it was on its way when we closed the session
            case _:
                gate.reader.count_as_noise(packet)

    def _on_data(self, session: Session, payload: bytes) -> None:
        try:
            if session.state is SessionState.PLAYING:
                self.messages.handle(session, link.unpack_message(payload))
            else:
                self.sessions.receive_before_play(session, payload)
        except ProtocolError as error:
            self.sessions.turn_away(session, Dismissal("garbage", NOT_UNDERSTOOD, error=error))
        except Exception:
            if self._log_limit.allows("failures on messages", self.dispatcher.now_ms):
                log.exception("failed on a message from %s", session.address)
            self.sessions.close(session, CRASHED(self.sessions.language))

    # Time

    def _set_time(self, now_ms: int) -> None:
        gap_ms, self.dispatcher.now_ms = now_ms - self.dispatcher.now_ms, now_ms
        self._output.set_time(now_ms)
        if gap_ms > FROZEN_MS + self._limits.tick_ms:
            self._credit_freeze("M2", gap_ms, self.links)
            # The time in which M2 stood still counts towards no timeout.
            self.sessions.extend_deadlines(gap_ms)
            for gate in self.links:
                gate.heard_ms += gap_ms

    def _credit_freeze(self, who: str, frozen_ms: int, gates: Iterable[GateLink]) -> None:
        sessions = (session for gate in gates for session in self.sessions.by_gate[gate].values())
        playing = [session for session in sessions if session.player_id]
        for session in playing:
            self._intake.excuse(session, frozen_ms)
        if player_ids := tuple(session.player_id for session in playing):
            log.warning(
                "%s stood still or lagged for %d ms; piled-up moves are excused", who, frozen_ms
            )
            self.dispatcher.run(CreditFreeze(frozen_ms, player_ids))

    def _drop(self, gate: GateLink, reason: str, cause: str) -> None:
        self.count_refused_gate(gate.name, reason, cause)
        self.disconnect(gate, self.dispatcher.now_ms)
        gate.peer.abort()
