"""The guard as a transparent proxy: for each client, one connection to the server's own gate.

The client should fare as it would without us. Whatever the server does, be it to refuse the
connection, to stop reading or to hang up, happens to the client, with no word of ours added.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from m2sim.guard.core import Guard
from m2sim.guard.session import GuardSession
from m2sim.protocol import DIALECTS
from m2sim.relay.client import ClientPhase, GateClient
from m2sim.relay.clock import LATE_MS, AwakeClock
from m2sim.relay.connections import CLOSE_MS, ClientConnections
from m2sim.relay.peers import Pause, Peer
from m2sim.relay.read_queue import ReadQueue

FRAMES_PER_TICK = 5000  # of large reads. No link is shared here, only our own time

_PLAYING = ClientPhase.PLAYING


@dataclass(slots=True, eq=False)
class Tunnel:
    """A client, and its connection to the server."""

    client: GateClient
    opened_ms: int
    server: Peer | None = None  # while the connection is up
    session: GuardSession | None = None  # likewise
    early: list[bytes] = field(default_factory=list)  # read before that
    client_has_finished: bool = False


class GuardProxy:
    """Report each event on either side, and call `tick` every TICK_MS.

    `dial(tunnel)` should connect to the server and report `server_opened` or `server_closed`. It
    should see to it that the client is not read meanwhile, nor either side while the other is full.
    """

    def __init__(
        self,
        guard: Guard,
        dial: Callable[[Tunnel], None],
        pause: Pause = lambda peer, paused: None,
    ) -> None:
        settings = guard.settings
        self._guard = guard
        self._dial = dial
        self._clock = AwakeClock()
        self._reads = ReadQueue(self._serve, pause, FRAMES_PER_TICK)
        self._tunnels: dict[GateClient, Tunnel] = {}
        self._deadlines: dict[Tunnel, int] = {}  # for the server to hang up, after the client
        self._now_ms = 0
        self.connections = ClientConnections(
            settings.gate,
            DIALECTS[settings.protocol.dialect],
            settings.protocol.language,
            self._clock,
            defer=lambda flush: flush(),
            upstream_refusal=lambda: None,
            upstream_answers=lambda: True,
            on_admit=self._open,
            on_end=self._close,
        )

    # The clients' side

    def client_opened(self, peer: Peer, address: str, now_ms: int) -> GateClient:
        self._catch_up(now_ms)
        return self.connections.accept(peer, address)

    def client_data(self, client: GateClient, data: bytes, now_ms: int) -> None:
        self._catch_up(now_ms)
        if client.phase is not _PLAYING:
            if not (data := self.connections.before_login(client, data)):
                return
            self.connections.logged_in(client)  # whatever it said: the server is the judge of that
        tunnel = self._tunnels[client]
        if tunnel.session:
            self._reads.put(client, data, now_ms)
        else:
            tunnel.early.append(data)

    def client_finished(self, client: GateClient) -> bool:
        """It has closed its half. True if the other half should stay open for the server."""
        if tunnel := self._tunnels.get(client):
            tunnel.client_has_finished = True
            self._finish(tunnel)
        return tunnel is not None

    def client_closed(self, client: GateClient, *, timed_out: bool = False) -> None:
        self.connections.closed(client, timed_out=timed_out)

    def excuse(self, tunnel: Tunnel, now_ms: int, paused_ms: int) -> None:
        """The client was not read for this long, because the server was not reading."""
        if tunnel.session:
            tunnel.session.excuse(now_ms, paused_ms)

    def _open(self, client: GateClient) -> None:
        tunnel = self._tunnels[client] = Tunnel(client, self._now_ms)
        self._dial(tunnel)

    def _serve(self, client: GateClient, data: bytes, now_ms: int) -> None:
        if session := self._tunnels[client].session:
            session.from_client(data, now_ms)

    def _finish(self, tunnel: Tunnel) -> None:
        """Pass on all that the client had sent, and then the end of it."""

        def close() -> None:
            if tunnel.server and tunnel not in self._deadlines:
                self._deadlines[tunnel] = self._clock.after(CLOSE_MS)
                tunnel.server.close()

        if session := tunnel.session:
            self._reads.call_when_served(lambda: session.call_when_drained(close), tunnel.client)

    def _close(self, client: GateClient) -> None:
        tunnel = self._tunnels.pop(client)
        server, session, tunnel.server, tunnel.session = tunnel.server, tunnel.session, None, None
        self._reads.drop(client)
        if session:
            self._guard.close(session)
        if server and self._deadlines.pop(tunnel, None) is None:
            server.close()

    # The server's side

    def server_opened(self, tunnel: Tunnel, server: Peer, now_ms: int) -> None:
        self._catch_up(now_ms)
        client = tunnel.client
        if client not in self._tunnels:
            server.close()
            return
        tunnel.server = server
        tunnel.session = self._guard.open(
            str(client.address),
            tunnel.opened_ms,
            to_server=_writer(server),
            to_client=_writer(client.peer),
            hang_up=lambda: self.connections.dismiss(client),
        )
        if early := b"".join(tunnel.early):
            tunnel.early.clear()
            self._reads.put(client, early, now_ms)
        if tunnel.client_has_finished:
            self._finish(tunnel)

    def server_data(self, tunnel: Tunnel, data: bytes, now_ms: int) -> None:
        if session := tunnel.session:
            try:
                tunnel.client.peer.write(data)
            except RuntimeError:  # lost already: the close is reported next
                return
            session.from_server(data, now_ms)

    def server_closed(self, tunnel: Tunnel) -> None:
        """It has hung up, or could not be reached."""
        self.connections.dismiss(tunnel.client)

    # Time and stopping

    def tick(self, now_ms: int) -> None:
        awake_ms, frozen_ms = self._clock.advance(now_ms)
        self.connections.tick(awake_ms)
        self._guard.tick(now_ms, frozen_ms)
        self._reads.tick(now_ms, frozen_ms)
        for tunnel, deadline_ms in list(self._deadlines.items()):
            if deadline_ms <= self._clock.awake_ms:
                self.connections.dismiss(tunnel.client)

    def _catch_up(self, now_ms: int) -> None:
        """After a freeze the tick comes first, so that what piled up is excused."""
        self._now_ms = now_ms
        if self._clock.ticked_ms is None or now_ms - self._clock.ticked_ms > LATE_MS:
            self.tick(now_ms)

    def stop(self) -> None:
        self.connections.stopping = True
        for client in list(self.connections.clients):
            self.connections.dismiss(client)


def _writer(peer: Peer) -> Callable[[bytes], None]:
    def write(data: bytes) -> None:
        try:  # noqa: SIM105 (this is on every move's way, and `suppress` is slow)
            peer.write(data)
        except RuntimeError:  # lost already: the close is reported next
            pass

    return write
