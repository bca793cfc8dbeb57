"""The relay between many clients and one M2.

What it guarantees:
- A client's frames reach M2 in order, however they were split, up to its first fault.
- A fault closes only its sender. The client gets all that M2 had sent it, then the reason, once.
- Limits count frames and bytes. Time in which the gate was frozen counts against nobody.
- When M2 stops reading, players are held back, not dropped, until the link times out.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from ipaddress import IPv6Address, ip_address

from m2sim.protocol import link
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.frames import FrameReader, FrameTooLarge, frame
from m2sim.protocol.link import GM, Packet
from m2sim.protocol.messages import ENCODED_HEADER_BYTES, HEADER, SM, Message, ProtocolError
from m2sim.protocol.proxy import read_proxy_header, starts_proxy_header
from m2sim.protocol.records import LoginLine, dialect_of
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from m2sim.relay.clock import LATE_MS, AwakeClock, FrameLimit
from m2sim.relay.downlink import Downlink
from m2sim.relay.peers import Address, ClientPhase, GateClient, Peer
from m2sim.relay.refusals import Refusal, RefusalLog, log
from m2sim.relay.uplink import Defer, Uplink
from m2sim.settings.gate import GateSettings

CLOSE_MS = 5000  # how long a closed client has to read what it was sent
DRAIN_MS = 1000  # how long a stopping gate waits for what M2 has sent already
SPARE_SOCKETS = 256  # beyond max_connections, for clients that are being told why

_DATA = GM.DATA.value
_PLAYING = ClientPhase.PLAYING
_ENDED = (ClientPhase.CLOSING, ClientPhase.GONE)


class Relay:
    """Report each event on either side, and call `tick` every TICK_MS.

    `defer(flush)` should run `flush` once the events at hand are reported, which batches writes to
    M2 and spaces out those to clients. `hold(True)` asks that clients not be read until
    `hold(False)`.
    """

    def __init__(
        self,
        settings: GateSettings,
        dialect: Dialect,
        *,
        defer: Defer = lambda flush: flush(),
        hold: Callable[[bool], None] = lambda held: None,
        cpu_seconds: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self._settings = settings
        self._dialect = dialect
        self._defer = defer
        self._hold = hold
        self._cpu_seconds = cpu_seconds
        self._clock = AwakeClock()
        self._frame_limit = FrameLimit(settings.max_frames_per_s, settings.max_burst_frames)
        self._refusals = RefusalLog()
        self._downlink = Downlink(
            defer, settings.max_queued_bytes, lambda it: self._refuse(it, Refusal.QUEUED_OUTPUT)
        )
        self._totals = GateStats()
        self._link: Uplink | None = None
        self._clients: dict[GateClient, None] = {}  # a set that keeps its order, for the lab
        self._deadlines: dict[GateClient, int] = {}  # to log in, or to finish closing
        self._last_socket = 0
        self._held = False
        self._stop_by_ms: int | None = None
        self._kick_frame = frame(dialect.pack(Message(SM.OUTOFCONNECTION)))

    # The clients' side

    def client_opened(self, peer: Peer, address: str, now_ms: int) -> GateClient:
        """`address` is the IP address that the connection came from."""
        self._catch_up(now_ms)
        reader = FrameReader(self._settings.max_frame_bytes)
        client = GateClient(peer, _unmapped(ip_address(address)), reader)
        self._clients[client] = None
        self._deadlines[client] = self._clock.after(self._settings.login_timeout_ms)
        if len(self._clients) > self._settings.max_connections + SPARE_SOCKETS:
            self._refuse(client, Refusal.CONNECTIONS)
            peer.abort()
        elif self._stop_by_ms is not None:
            self._dismiss(client, Refusal.SHUTDOWN)
        elif not any(client.address in network for network in self._settings.proxy_networks):
            self._admit(client)
        return client

    def client_data(self, client: GateClient, data: bytes, now_ms: int) -> None:
        self._catch_up(now_ms)
        if client.phase is not _PLAYING and not (data := self._before_login(client, data)):
            return
        payloads = client.reader.feed(data)
        self._totals.bytes_up += len(data)
        excess = self._frame_limit.excess(client, len(payloads), data.count(b"*"), now_ms)
        for payload in payloads[:-excess] if excess else payloads:
            if client.phase is _PLAYING:
                self._take_message(client, payload)
            elif client.phase is ClientPhase.LOGIN_LINE:
                self._take_login_line(client, payload)
        if excess:
            self._refuse(client, Refusal.FRAME_RATE)
        elif error := client.reader.error:
            oversized = isinstance(error, FrameTooLarge)
            self._refuse(client, Refusal.FRAME_SIZE if oversized else Refusal.GARBAGE, str(error))

    def client_closed(self, client: GateClient, *, timed_out: bool = False) -> None:
        """The connection is gone, whoever ended it. `timed_out`: TCP gave up on the peer."""
        if timed_out and client.phase not in _ENDED:
            self._refusals.record(Refusal.DEAD_PEER, client.address)
        client.phase, client.held = ClientPhase.GONE, b""
        self._clients.pop(client, None)
        self._deadlines.pop(client, None)
        if self._link:
            self._link.close(client)

    def _before_login(self, client: GateClient, data: bytes) -> bytes:
        """The part of `data` that is to be read as frames."""
        if client.phase is ClientPhase.PROXY_HEADER:
            data = self._take_proxy_header(client, data)
        if client.phase is not ClientPhase.LOGIN_LINE:
            return b""
        if not client.reader.pending_bytes and starts_proxy_header(data):
            self._refuse(client, Refusal.UNLISTED_PROXY)
            return b""
        return data

    def _take_proxy_header(self, client: GateClient, data: bytes) -> bytes:
        data, client.proxy_header = client.proxy_header + data, b""
        try:
            header = read_proxy_header(data)
        except ProtocolError as error:
            self._refuse(client, Refusal.PROXY_HEADER, str(error))
            return b""
        if header is None:
            client.proxy_header = data
            return b""
        if header.client is None:  # a health check
            self._dismiss(client)
        else:
            client.address = _unmapped(header.client)
            self._admit(client)
        return data[header.size :]

    def _admit(self, client: GateClient) -> None:
        self._totals.connections += 1
        uplink, settings = self._link, self._settings
        if uplink is None:
            self._refuse(client, Refusal.LINK_DOWN)
        elif self._held:
            self._refuse(client, Refusal.LINK_BACKLOG)
        elif len(uplink.clients) >= settings.max_connections:
            self._refuse(client, Refusal.CONNECTIONS)
        elif (
            uplink.by_address[client.address] >= settings.max_connections_per_address
            and not client.address.is_loopback
        ):
            self._refuse(client, Refusal.PER_ADDRESS)
        else:
            client.phase = ClientPhase.LOGIN_LINE
            uplink.open(client, self._next_socket(uplink))

    def _next_socket(self, uplink: Uplink) -> int:
        """Counts through all positive i32s, so that a late packet cannot reach a stranger."""
        while True:
            self._last_socket = self._last_socket % 0x7FFF_FFFF + 1
            if self._last_socket not in uplink.clients:
                return self._last_socket

    def _take_message(self, client: GateClient, payload: bytes) -> None:
        try:
            header = self._dialect.raw_header(payload)
        except ProtocolError as error:
            self._refuse(client, Refusal.GARBAGE, str(error))
        else:
            body = payload[ENCODED_HEADER_BYTES:]
            self._forward(client, header + body + b"\0" if body else header)

    def _take_login_line(self, client: GateClient, payload: bytes) -> None:
        try:
            LoginLine.parse(self._dialect.decode_text(payload))
        except ProtocolError:
            spoken = dialect_of(payload) or self._dialect
            if spoken is self._dialect:
                self._refuse(client, Refusal.NO_LOGIN)
            else:
                detail = f"the client speaks {spoken.name}, the gate {self._dialect.name}"
                self._refuse(client, Refusal.DIALECT, detail, spoken)
        else:
            client.phase = _PLAYING
            self._deadlines.pop(client, None)
            self._forward(client, frame(payload, 1) + b"\0")

    def _forward(self, client: GateClient, payload: bytes) -> None:
        assert self._link  # losing the link closes every client that was admitted
        self._totals.frames_up += 1
        self._link.send(link.pack(_DATA, client.socket, client.slot, client.user_index, payload))

    def _refuse(
        self, client: GateClient, refusal: Refusal, detail: str = "", dialect: Dialect | None = None
    ) -> None:
        if client.phase not in _ENDED:
            self._refusals.record(refusal, client.address, detail)
            self._dismiss(client, refusal, dialect)

    def _dismiss(
        self, client: GateClient, refusal: Refusal | None = None, dialect: Dialect | None = None
    ) -> None:
        if client.phase in _ENDED:
            return
        client.phase = ClientPhase.CLOSING
        self._downlink.flush(client)
        self._deadlines[client] = self._clock.after(CLOSE_MS)
        if self._link:
            self._link.close(client)
        if refusal and self._kick_frame not in client.last_written:
            farewell = (dialect or self._dialect).farewell(refusal.message)
            with contextlib.suppress(RuntimeError):  # lost already: client_closed comes next
                client.peer.write(b"".join(map(frame, farewell)))
        client.peer.close()

    # M2's side

    def link_opened(self, peer: Peer, now_ms: int) -> None:
        self._link = Uplink(peer, self._defer, self._check_backlog, now_ms)
        self.tick(now_ms)

    def link_data(self, data: bytes, now_ms: int) -> None:
        self._catch_up(now_ms)
        uplink = self._link
        if uplink is None:
            return
        packets = uplink.reader.feed(data)
        uplink.silent_ms = 0
        self._totals.bytes_down += len(data)
        self._totals.packets_down += len(packets)
        find, send = uplink.clients.get, self._downlink.send
        for packet in packets:
            ident, socket, _, _, payload, is_text = packet
            if ident != _DATA:
                self._obey(uplink, packet)
            elif (client := find(socket)) and (is_text or (payload := self._encoded(payload))):
                send(client, b"#%b!" % payload)
        self._downlink.drain_soon()

    def link_closed(self) -> None:
        if uplink := self._link:
            self._link = None
            uplink.discard()
            self._check_backlog()
            self._dismiss_all(Refusal.LINK_DOWN if self._stop_by_ms is None else Refusal.SHUTDOWN)

    def _encoded(self, payload: bytes) -> bytes:
        if len(payload) < HEADER.size:
            return b""
        body = payload[HEADER.size :].removesuffix(b"\0")
        return self._dialect.encode(payload[: HEADER.size]) + body

    def _obey(self, uplink: Uplink, packet: Packet) -> None:
        client = uplink.clients.get(packet.socket)
        match packet.ident:
            case GM.SERVERUSERINDEX if client:
                client.user_index = packet.user_index
            case GM.CLOSE if client:
                self._dismiss(client)
            case GM.RECEIVE_OK:
                uplink.send(link.pack(GM.RECEIVE_OK))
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

    # Time, stopping and figures

    def tick(self, now_ms: int) -> None:
        awake_ms, frozen_ms = self._clock.advance(now_ms)
        deaf_ms = frozen_ms + awake_ms if self._held else frozen_ms
        self._frame_limit.pass_time(awake_ms, deaf_ms, self._clients)
        self._refusals.tick(self._clock.awake_ms)
        self._expire_deadlines(awake_ms)
        if uplink := self._link:
            uplink.silent_ms += awake_ms
            uplink.beat_if_due(now_ms)
            self._check_backlog()
            if uplink.silent_ms > self._settings.link_timeout_ms:
                log.warning("M2 was silent for %d ms. See gate.link_timeout_ms.", uplink.silent_ms)
                self.link_closed()
                uplink.peer.abort()
            elif self._stop_by_ms is not None and self._clock.awake_ms >= self._stop_by_ms:
                self._finish_stopping()

    def _catch_up(self, now_ms: int) -> None:
        """After a freeze the tick comes first, so that M2 gets a late heartbeat before any move."""
        if self._clock.ticked_ms is None or now_ms - self._clock.ticked_ms > LATE_MS:
            self.tick(now_ms)

    def _expire_deadlines(self, elapsed_ms: int) -> None:
        for client, deadline_ms in list(self._deadlines.items()):
            if self._held and client.phase is not ClientPhase.CLOSING:
                self._deadlines[client] += elapsed_ms
            elif deadline_ms > self._clock.awake_ms:
                continue
            elif client.phase is ClientPhase.CLOSING:
                del self._deadlines[client]
                client.peer.abort()
            else:
                self._refuse(client, Refusal.LOGIN_TIMEOUT)

    def stop(self) -> None:
        """Tell the clients and close all, once M2's answer to one more heartbeat shows that its
        earlier output has been passed on."""
        self._stop_by_ms = self._clock.after(DRAIN_MS)
        if self._link:
            self._link.beat()
        else:
            self._dismiss_all(Refusal.SHUTDOWN)

    def _finish_stopping(self) -> None:
        self._dismiss_all(Refusal.SHUTDOWN)
        if uplink := self._link:
            uplink.flush()
            self.link_closed()
            uplink.peer.close()

    def _dismiss_all(self, refusal: Refusal) -> None:
        for client in list(self._clients):
            if client.phase is not ClientPhase.CLOSING:
                self._refusals.counts[refusal.word] += 1
                self._dismiss(client, refusal)

    def stats(self) -> GateStats:
        queues = [client.peer.get_write_buffer_size() for client in self._clients]
        return replace(
            self._totals,
            clients=len(self._link.clients) if self._link else 0,
            refusals=dict(self._refusals.counts),
            link_backlog_bytes=self._link.peer.get_write_buffer_size() if self._link else 0,
            queued_bytes=sum(queues),
            max_queued_bytes=max(queues, default=0),
            cpu_seconds=self._cpu_seconds(),
        )


def _unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
