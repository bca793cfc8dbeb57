"""Client connections from accept to close: PROXY headers, connection limits and timeouts.

A connection ends in one of two places: `dismiss` when the gate ends it, and `closed` when the
socket goes. Whichever comes first frees its place and reports it upstream, once.

Nothing here knows what is upstream. The owner supplies that as callbacks.
"""

import contextlib
from collections import Counter
from collections.abc import Callable
from ipaddress import ip_address

from m2sim.addresses import limit_key, spelling
from m2sim.language import Language
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.frames import FrameReader, frame
from m2sim.protocol.messages import SM, Message, ProtocolError
from m2sim.protocol.proxy import read_proxy_header, starts_proxy_header
from m2sim.relay.client import ADMITTED, ENDED, ClientPhase, GateClient
from m2sim.relay.clock import AwakeClock
from m2sim.relay.downlink import Downlink
from m2sim.relay.peers import Defer, Peer
from m2sim.relay.refusals import Refusal, RefusalLog
from m2sim.settings.gate import GateSettings

CLOSE_MS = 5000  # how long a closed client has to read what it was sent
SPARE_SOCKETS = 256  # beyond max_connections, for clients that are being told why


class ClientConnections:
    """`upstream_refusal()` gives the reason, if any, why no new client can be served now.
    `upstream_answers()` is False while new clients would do better at another gate.

    Each client that is admitted gets one call of `on_admit`, and later one of `on_end`.
    """

    def __init__(
        self,
        settings: GateSettings,
        dialect: Dialect,
        language: Language,
        clock: AwakeClock,
        defer: Defer,
        *,
        upstream_refusal: Callable[[], Refusal | None],
        upstream_answers: Callable[[], bool],
        on_admit: Callable[[GateClient], None],
        on_end: Callable[[GateClient], None],
    ) -> None:
        self.clients: dict[GateClient, None] = {}  # an ordered set, so that runs are repeatable
        self.admitted = 0  # now
        self.attempts = 0  # since the start, admitted or not
        self.stopping = False  # while set, new clients are dismissed
        # While it is True, those in the game do not count towards the limit on their address.
        self.spares_players: Callable[[], bool] = lambda: False
        self.refusals = RefusalLog(clock)
        self.downlink = Downlink(
            dialect,
            defer,
            settings.max_queued_bytes,
            on_overflow=lambda client: self.refuse(client, Refusal.QUEUED_OUTPUT),
        )
        self._settings = settings
        self._dialect = dialect
        self._language = language
        self._clock = clock
        self._upstream_refusal = upstream_refusal
        self._upstream_answers = upstream_answers
        self._on_admit = on_admit
        self._on_end = on_end
        self._by_address: Counter[str] = Counter()  # by `limit_key`
        self._in_game_by_address: Counter[str] = Counter()
        self._deadlines: dict[GateClient, int] = {}  # to log in, or to finish closing
        self._kick_frame = frame(dialect.pack(Message(SM.OUTOFCONNECTION)))

    # How a connection begins

    def accept(self, peer: Peer, address: str) -> GateClient:
        reader = FrameReader(self._settings.max_frame_bytes)
        client = GateClient(peer, ip_address(spelling(address)), reader)
        self.clients[client] = None
        self._deadlines[client] = self._clock.after(self._settings.login_timeout_ms)
        if len(self.clients) > self._settings.max_connections + SPARE_SOCKETS:
            self.refuse(client, Refusal.CONNECTIONS)
            peer.abort()
        elif self.stopping:
            self.dismiss(client, Refusal.SHUTDOWN)
        elif not any(client.address in network for network in self._settings.proxy_networks):
            self._admit(client)
        return client

    def before_login(self, client: GateClient, data: bytes) -> bytes:
        """Take any PROXY header from a client that is not playing. Returns what is left to read."""
        if client.phase is ClientPhase.ACCEPTED:
            data = self._take_proxy_header(client, data)
        if client.phase is not ClientPhase.LOGIN_LINE:
            return b""
        if not client.reader.pending_bytes and starts_proxy_header(data):
            self.refuse(client, Refusal.UNLISTED_PROXY)
            return b""
        return data

    def _take_proxy_header(self, client: GateClient, data: bytes) -> bytes:
        data, client.proxy_header = client.proxy_header + data, b""
        try:
            header = read_proxy_header(data)
        except ProtocolError as error:
            self.refuse(client, Refusal.PROXY_HEADER, str(error))
            return b""
        if header is None:
            client.proxy_header = data
            return b""
        if header.client is None:
            self._answer_health_check(client)
        else:
            client.address = ip_address(spelling(str(header.client)))
            self._admit(client)
        return data[header.size :]

    def _answer_health_check(self, client: GateClient) -> None:
        refusal = self._upstream_refusal() if self._upstream_answers() else Refusal.LINK_DOWN
        self.downlink.send(client, f"{refusal.word if refusal else 'ready'}\n".encode())
        self.dismiss(client)

    def _admit(self, client: GateClient) -> None:
        self.attempts += 1
        client.limit_key = limit_key(str(client.address))
        if refusal := self._upstream_refusal() or self._limit_reached(client):
            self.refuse(client, refusal)
            return
        client.enter(ClientPhase.LOGIN_LINE)
        self.admitted += 1
        self._by_address[client.limit_key] += 1
        self._on_admit(client)

    def _limit_reached(self, client: GateClient) -> Refusal | None:
        if self.admitted >= self._settings.max_connections:
            return Refusal.CONNECTIONS
        spared = self._in_game_by_address[client.limit_key] if self.spares_players() else 0
        counted = self._by_address[client.limit_key] - spared
        is_full = counted >= self._settings.max_connections_per_address
        return Refusal.PER_ADDRESS if is_full and not client.address.is_loopback else None

    def logged_in(self, client: GateClient) -> None:
        client.enter(ClientPhase.PLAYING)
        self._deadlines.pop(client, None)

    def entered_game(self, client: GateClient) -> None:
        if client.phase in ADMITTED and not client.is_in_game:
            client.is_in_game = True
            self._in_game_by_address[client.limit_key] += 1

    # How a connection ends

    def refuse(
        self, client: GateClient, refusal: Refusal, detail: str = "", dialect: Dialect | None = None
    ) -> None:
        """Dismiss a client, and count and log the reason."""
        if client.phase not in ENDED:
            self.refusals.record(refusal, client.address, detail)
            self.dismiss(client, refusal, dialect)

    def dismiss_all(self, refusal: Refusal) -> None:
        """Counts each client, but logs none."""
        for client in list(self.clients):
            if client.phase not in ENDED:
                self.refusals.counts[refusal.word] += 1
                self.dismiss(client, refusal)

    def dismiss(
        self, client: GateClient, refusal: Refusal | None = None, dialect: Dialect | None = None
    ) -> None:
        """The gate ends the connection: pending output first, then the reason, then the close."""
        if client.phase in ENDED:
            return
        self._end(client, ClientPhase.CLOSING)
        self._deadlines[client] = self._clock.after(CLOSE_MS)
        if refusal and self._kick_frame not in client.last_written:  # M2 has given no reason
            dialect, text = dialect or self._dialect, refusal.message(self._language)
            farewell = dialect.farewell(text) if client.last_written else dialect.refusal(text)
            with contextlib.suppress(RuntimeError):  # lost already: `closed` comes next
                client.peer.write(b"".join(map(frame, farewell)))
        client.peer.close()

    def closed(self, client: GateClient, *, timed_out: bool = False) -> None:
        """The socket is gone, whoever ended it. `timed_out`: TCP gave up on the peer."""
        if client.phase is ClientPhase.GONE:
            return
        if timed_out and client.phase is not ClientPhase.CLOSING:
            self.refusals.record(Refusal.DEAD_PEER, client.address)
        client.send_buffer = b""
        del self.clients[client]
        self._deadlines.pop(client, None)
        self._end(client, ClientPhase.GONE)

    def _end(self, client: GateClient, phase: ClientPhase) -> None:
        was_admitted = client.phase in ADMITTED
        client.enter(phase)
        self.downlink.flush(client)
        if was_admitted:
            self.admitted -= 1
            self._by_address[client.limit_key] -= 1
            self._in_game_by_address[client.limit_key] -= client.is_in_game
            if not self._by_address[client.limit_key]:
                del self._by_address[client.limit_key], self._in_game_by_address[client.limit_key]
            self._on_end(client)

    def tick(self, elapsed_ms: int, *, reading: bool = True) -> None:
        """End the connections that are overdue. Login timeouts pause while nobody is read."""
        self.refusals.tick()
        for client, deadline_ms in list(self._deadlines.items()):
            if not reading and client.phase is not ClientPhase.CLOSING:
                self._deadlines[client] += elapsed_ms
            elif deadline_ms > self._clock.awake_ms:
                continue
            elif client.phase is ClientPhase.CLOSING:
                del self._deadlines[client]
                client.peer.abort()
            else:
                self.refuse(client, Refusal.LOGIN_TIMEOUT)
