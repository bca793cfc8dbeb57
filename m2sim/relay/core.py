"""The relay between many clients and one M2.

What it guarantees:
- A fault closes only its sender. The client gets all that M2 had sent it, then the reason, once.
- Limits count frames and bytes. Time in which the gate was frozen counts against nobody.
- When M2 stops reading, players are held back, not dropped, until the link times out.
"""

from collections.abc import Callable
from dataclasses import replace

from m2sim.language import Language
from m2sim.protocol import link
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.link import GM, Packet
from m2sim.protocol.messages import HEADER
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from m2sim.relay.client import ClientPhase, GateClient
from m2sim.relay.clock import LATE_MS, AwakeClock
from m2sim.relay.connections import ClientConnections
from m2sim.relay.decoder import FrameDecoder
from m2sim.relay.frame_limit import FrameLimit
from m2sim.relay.peers import Defer, Pause, Peer
from m2sim.relay.read_queue import ReadQueue
from m2sim.relay.refusals import Refusal, log
from m2sim.relay.uplink import Uplink
from m2sim.settings.gate import GateSettings

DRAIN_MS = 1000  # how long a stopping gate waits for what M2 has sent already
FRAMES_PER_TICK = 500  # of large reads: few enough that M2 keeps up with the link

_QUIET_MS = 3 * link.HEARTBEAT_MS
_DATA = GM.DATA.value
_PLAYING = ClientPhase.PLAYING


class Relay:
    """Report each event on either side, and call `tick` every TICK_MS.

    `defer(flush)` should run `flush` once the events at hand are reported, which batches writes to
    M2 and spaces out those to clients. `hold(True)` asks that clients not be read until
    `hold(False)`, and `pause` asks the same for one client.
    """

    def __init__(
        self,
        settings: GateSettings,
        dialect: Dialect,
        *,
        defer: Defer = lambda flush: flush(),
        hold: Callable[[bool], None] = lambda held: None,
        pause: Pause = lambda peer, paused: None,
        cpu_seconds: Callable[[], float] = lambda: 0.0,
        language: Language = "en",
    ) -> None:
        self._settings = settings
        self._dialect = dialect
        self._defer = defer
        self._hold = hold
        self._cpu_seconds = cpu_seconds
        self._clock = AwakeClock()
        self._frame_limit = FrameLimit(settings.max_frames_per_s, settings.max_burst_frames)
        self.connections = ClientConnections(
            settings,
            dialect,
            language,
            self._clock,
            defer,
            upstream_refusal=self._link_refusal,
            upstream_answers=self.m2_answers,
            on_admit=self._open_at_m2,
            on_end=self._close_at_m2,
        )
        self._downlink = self.connections.downlink
        self._send_down: Callable[[GateClient, bytes], None] = self._downlink.send
        self._reads = ReadQueue(self._serve, pause, FRAMES_PER_TICK)
        self._totals = GateStats()
        self._decoder = FrameDecoder(dialect, self.connections, self._frame_limit, self._totals)
        self._link: Uplink | None = None
        self._last_socket = 0
        self._now_ms = 0
        self._held = False
        self._stop_by_ms: int | None = None

    # The clients' side

    def client_opened(self, peer: Peer, address: str, now_ms: int) -> GateClient:
        """`address` is the IP address that the connection came from."""
        self._catch_up(now_ms)
        return self.connections.accept(peer, address)

    def client_data(self, client: GateClient, data: bytes, now_ms: int) -> None:
        self._catch_up(now_ms)
        if client.phase is _PLAYING or (data := self.connections.before_login(client, data)):
            self._reads.put(client, data, now_ms)

    def _serve(self, client: GateClient, data: bytes, now_ms: int, arrived_ms: int) -> None:
        assert self._link  # losing the link ends every client that was admitted
        self._decoder.feed(client, data, self._link, now_ms)

    def client_closed(self, client: GateClient, *, timed_out: bool = False) -> None:
        """The connection is gone, whoever ended it. `timed_out`: TCP gave up on the peer."""
        self.connections.closed(client, timed_out=timed_out)

    def _link_refusal(self) -> Refusal | None:
        if self._link is None:
            return Refusal.LINK_DOWN
        return Refusal.LINK_BACKLOG if self._held else None

    def _open_at_m2(self, client: GateClient) -> None:
        """Numbers run through all positive i32s, so that a late packet reaches no other client."""
        assert self._link
        while True:
            self._last_socket = self._last_socket % 0x7FFF_FFFF + 1
            if self._last_socket not in self._link.clients:
                return self._link.open(client, self._last_socket)

    def _close_at_m2(self, client: GateClient) -> None:
        if self._link:
            self._link.close(client)
        self._reads.drop(client)

    # M2's side

    def m2_answers(self) -> bool:
        """An open link is not enough: anything may accept a connection, a frozen M2 included."""
        uplink = self._link
        return uplink is not None and uplink.has_answered and uplink.silent_ms <= _QUIET_MS

    def link_opened(self, peer: Peer, now_ms: int) -> None:
        self._link = Uplink(peer, self._defer, self._check_backlog, now_ms)
        self.tick(now_ms)

    def link_data(self, data: bytes, now_ms: int) -> None:
        self._catch_up(now_ms)
        uplink = self._link
        if uplink is None:
            return
        packets = uplink.reader.feed(data)
        if packets:
            uplink.silent_ms, uplink.has_answered = 0, True
        self._totals.bytes_down += len(data)
        self._totals.packets_down += len(packets)
        find, send = uplink.clients.get, self._send_down
        for packet in packets:
            ident, socket, _, _, payload, is_text = packet
            if ident != _DATA:
                self._control_packet(uplink, packet)
            elif (client := find(socket)) and (is_text or (payload := self._encoded(payload))):
                send(client, b"#%b!" % payload)
        self._downlink.drain_soon()

    def link_closed(self) -> None:
        if uplink := self._link:
            self._link = None
            uplink.discard()
            self._check_backlog()
            refusal = Refusal.LINK_DOWN if self._stop_by_ms is None else Refusal.SHUTDOWN
            self.connections.dismiss_all(refusal)

    def _encoded(self, payload: bytes) -> bytes:
        if len(payload) < HEADER.size:
            return b""
        body = payload[HEADER.size :].removesuffix(b"\0")
        return self._dialect.encode(payload[: HEADER.size]) + body

    def _control_packet(self, uplink: Uplink, packet: Packet) -> None:
        client = uplink.clients.get(packet.socket)
        match packet.ident:
            case GM.SERVERUSERINDEX if client:
                client.user_index = packet.user_index
            case GM.CLOSE if client:
                self.connections.dismiss(client)
            case GM.RECEIVE_OK:  # the echo must not overtake moves that wait here
                self._reads.call_when_served(lambda: uplink.send(link.pack(GM.RECEIVE_OK)))
            case GM.TEST if packet.payload == STATS_REQUEST:
                uplink.send(link.pack(GM.TEST, payload=self.stats().to_bytes()))
            case GM.CHECKSERVER:
                uplink.unanswered_beats -= 1
                if self._stop_by_ms is not None and uplink.unanswered_beats <= 0:
                    self._finish_stopping()

    def _check_backlog(self) -> None:
        """Hold clients back at the limit, and let them go once half of it has drained."""
        backlog = self._link.peer.get_write_buffer_size() if self._link else 0
        limit = self._settings.max_link_backlog_bytes
        held = backlog > (limit // 2 if self._held else limit)
        if held != self._held:
            self._held = held
            if held:
                log.warning("M2 has left %d bytes unread: holding clients back", backlog)
            self._hold(held)

    # Time, stopping and statistics

    def tick(self, now_ms: int) -> None:
        self._now_ms = now_ms
        awake_ms, frozen_ms = self._clock.advance(now_ms)
        paused_ms = frozen_ms + awake_ms if self._held else frozen_ms
        self._frame_limit.pass_time(awake_ms, paused_ms, self.connections.clients)
        self.connections.tick(awake_ms, reading=not self._held)
        if uplink := self._link:
            uplink.silent_ms += awake_ms
            uplink.beat_if_due(now_ms)
            self._before_reading(now_ms, frozen_ms)
            self._reads.tick(now_ms, paused_ms)
            self._check_backlog()
            if uplink.silent_ms > self._settings.link_timeout_ms:
                log.warning("M2 was silent for %d ms. See gate.link_timeout_ms.", uplink.silent_ms)
                self.link_closed()
                uplink.peer.abort()
            elif self._stop_by_ms is not None and self._clock.awake_ms >= self._stop_by_ms:
                self._finish_stopping()

    def _before_reading(self, now_ms: int, frozen_ms: int) -> None:
        """A subclass's part of each tick, before what has piled up is served."""

    def _catch_up(self, now_ms: int) -> None:
        """After a freeze the tick comes first, so that M2 gets a late heartbeat before any move."""
        self._now_ms = now_ms
        if self._clock.ticked_ms is None or now_ms - self._clock.ticked_ms > LATE_MS:
            self.tick(now_ms)

    def stop(self) -> None:
        """Begin to shut down. Clients are closed when M2 answers one more heartbeat, because all
        that it sent before has then been passed on."""
        self._stop_by_ms = self._clock.after(DRAIN_MS)
        self.connections.stopping = True
        if self._link:
            self._link.beat()
        else:
            self.connections.dismiss_all(Refusal.SHUTDOWN)

    def _finish_stopping(self) -> None:
        self.connections.dismiss_all(Refusal.SHUTDOWN)
        if uplink := self._link:
            uplink.flush()
            self.link_closed()
            uplink.peer.close()

    def stats(self) -> GateStats:
        queues = [client.peer.get_write_buffer_size() for client in self.connections.clients]
        return replace(
            self._totals,
            clients=self.connections.admitted,
            connections=self.connections.attempts,
            refusals=dict(self.connections.refusals.counts),
            link_backlog_bytes=self._link.peer.get_write_buffer_size() if self._link else 0,
            queued_bytes=sum(queues),
            max_queued_bytes=max(queues, default=0),
            cpu_seconds=self._cpu_seconds(),
        )
