"""The guard as a transparent proxy: for each client, one connection to the server's own gate.

The client should fare as it would without us. Whatever the server does, be it to refuse the
connection, to stop reading or to hang up, happens to the client, with no word of ours added.
A side is not read while the other cannot take more, so little ever waits in between.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from m2sim.guard.core import Guard
from m2sim.guard.ends import Ends, Write
from m2sim.guard.server_stream import is_broadcast
from m2sim.guard.session import GuardSession
from m2sim.protocol.dialects import DIALECTS
from m2sim.relay.client import ClientPhase, GateClient
from m2sim.relay.clock import LATE_MS, AwakeClock
from m2sim.relay.connections import CLOSE_MS, ClientConnections
from m2sim.relay.peers import Pause, Peer
from m2sim.relay.read_queue import ReadQueue
from m2sim.relay.refusals import PROBLEM_LOG_MS, log
from m2sim.runtime.log_limit import LogLimit

FRAMES_PER_TICK = 5000  # of large reads. More than on a link, since no M2 queues them

_PLAYING = ClientPhase.PLAYING


@dataclass(slots=True, eq=False)
class Tunnel:
    """A client, and its connection to the server."""

    client: GateClient
    opened_ms: int
    server: Peer | None = None  # while the connection is up
    session: GuardSession | None = None  # set and cleared with `server`
    early: list[bytes] = field(default_factory=list)  # what the client sent during the dial
    client_has_finished: bool = False
    pauses: set[str] = field(default_factory=set)  # the client is read while there are none
    server_full_ms: int = 0  # when the server last stopped reading
    to_client: Write = field(init=False)
    clock_ms: Callable[[], int] = field(init=False)

    def read_server(self, data: bytes) -> None:
        """Nine reads in ten are broadcasts, which need neither the session nor the time."""
        if (session := self.session) is not None:
            write, is_news = self.to_client, session.hears_all or is_broadcast(data) is None
            try:
                write(data)
            except RuntimeError:  # lost already: the close is reported next
                return
            if is_news:
                session.from_server(bytes(data), self.clock_ms())


class GuardProxy:
    """Report each event on either side, and call `tick` every TICK_MS.

    `dial(tunnel)` should connect to the server and report `server_opened` or `dial_failed`.
    `pause(peer, paused)` asks that a client or a server not be read, or be read again.
    `upstream` names the game gate in the log. Proxies for several of them may share one guard.
    """

    def __init__(
        self,
        guard: Guard,
        dial: Callable[[Tunnel], None],
        pause: Pause = lambda peer, paused: None,
        upstream: str = "",
    ) -> None:
        settings = guard.settings
        self.upstream = upstream or settings.guard.upstream
        self.guard = guard
        self._dial = dial
        self._clock = AwakeClock()
        self._pause = pause
        self._reads = ReadQueue(self._serve, self._pause_client, FRAMES_PER_TICK)
        self._tunnels: dict[Peer, Tunnel] = {}  # by the client's peer
        self._deadlines: dict[Tunnel, tuple[int, Peer]] = {}  # for servers that we have closed
        self._dial_log = LogLimit(log, lines=1, period_ms=PROBLEM_LOG_MS)
        self.is_server_down = False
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
        self.connections.spares_players = lambda: guard.settings.guard.only_reports()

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
        tunnel = self._tunnels[client.peer]
        if tunnel.session:
            self._reads.put(client, data, now_ms)
        else:
            tunnel.early.append(data)

    def client_finished(self, client: GateClient) -> bool:
        """It has closed its half. True if the other half should stay open for the server."""
        if tunnel := self._tunnels.get(client.peer):
            tunnel.client_has_finished = True
            self._finish(tunnel)
        return tunnel is not None

    def client_closed(self, client: GateClient, *, timed_out: bool = False) -> None:
        self.connections.closed(client, timed_out=timed_out)

    def client_full(self, client: GateClient, is_full: bool) -> None:
        """It has left much of its output unread, or has caught up."""
        if (tunnel := self._tunnels.get(client.peer)) and tunnel.server:
            self._pause(tunnel.server, is_full)

    def _pause_client(self, peer: Peer, paused: bool, cause: str = "queue") -> None:
        if tunnel := self._tunnels.get(peer):
            (tunnel.pauses.add if paused else tunnel.pauses.discard)(cause)
            self._pause(peer, bool(tunnel.pauses))

    def _open(self, client: GateClient) -> None:
        tunnel = self._tunnels[client.peer] = Tunnel(client, self._now_ms)
        self._pause_client(client.peer, True, "dial")
        self._dial(tunnel)

    def _serve(self, client: GateClient, data: bytes, now_ms: int, arrived_ms: int) -> None:
        if session := self._tunnels[client.peer].session:
            session.from_client(data, now_ms, arrived_ms)

    def _finish(self, tunnel: Tunnel) -> None:
        """Pass on all that the client had sent, and then the end of it."""
        if session := tunnel.session:
            drain = partial(session.call_when_drained, partial(self._close_server, tunnel))
            self._reads.call_when_served(drain, tunnel.client)

    def _close(self, client: GateClient) -> None:
        tunnel = self._tunnels.pop(client.peer)
        if tunnel.session:
            tunnel.session.close()
        self._reads.drop(client)
        self._close_server(tunnel)
        tunnel.server = tunnel.session = None

    def _close_server(self, tunnel: Tunnel) -> None:
        if tunnel.server and tunnel not in self._deadlines:
            self._deadlines[tunnel] = self._clock.after(CLOSE_MS), tunnel.server
            tunnel.server.close()

    # The server's side

    def server_opened(self, tunnel: Tunnel, server: Peer, now_ms: int) -> None:
        self._catch_up(now_ms)
        if self.is_server_down:
            self.is_server_down = False
            self._dial_log.reset()
            log.info("the game gate at %s is back", self.upstream)
        tunnel.server, client = server, tunnel.client
        if client.peer not in self._tunnels:
            self._close_server(tunnel)
            return
        ends = Ends(
            to_server=_writer(server),
            to_client=_writer(client.peer),
            hang_up=partial(self.connections.dismiss, client),
            entered_game=partial(self.connections.entered_game, client),
            pause=partial(self._pause_client, client.peer, cause="flood"),
            upstream=self.upstream,
        )
        tunnel.session = GuardSession(self.guard, str(client.address), tunnel.opened_ms, ends)
        self._pause_client(client.peer, False, "dial")
        if early := b"".join(tunnel.early):
            tunnel.early.clear()
            self._reads.put(client, early, now_ms)
        if tunnel.client_has_finished:
            self._finish(tunnel)

    def dial_failed(self, tunnel: Tunnel, cause: str, now_ms: int) -> None:
        self.guard.counts.failed_dials += 1
        self.is_server_down = True
        problem = f"cannot reach the game gate at {self.upstream}: {cause}"
        if self._dial_log.allows(problem, now_ms):
            log.warning("%s", problem)
        self.server_closed(tunnel)

    def server_reader(self, tunnel: Tunnel, clock_ms: Callable[[], int]) -> Callable[[bytes], None]:
        """The function to call with each read from the server."""
        tunnel.to_client, tunnel.clock_ms = tunnel.client.peer.write, clock_ms
        return tunnel.read_server

    def server_full(self, tunnel: Tunnel, is_full: bool, now_ms: int) -> None:
        """It has left much of the client's input unread, or has caught up."""
        if is_full:
            tunnel.server_full_ms = now_ms
        elif tunnel.session:
            tunnel.session.credit_freeze(now_ms, now_ms - tunnel.server_full_ms)
        self._pause_client(tunnel.client.peer, is_full, "full")

    def server_closed(self, tunnel: Tunnel) -> None:
        self.connections.dismiss(tunnel.client)

    # Time and stopping

    def tick(self, now_ms: int) -> None:
        awake_ms, frozen_ms = self._clock.advance(now_ms)
        self.connections.tick(awake_ms)
        self.guard.tick(now_ms, frozen_ms)
        self._reads.tick(now_ms, frozen_ms)
        for tunnel, (deadline_ms, server) in list(self._deadlines.items()):
            if deadline_ms <= self._clock.awake_ms:
                self.connections.dismiss(tunnel.client)
                del self._deadlines[tunnel]
                server.abort()

    def _catch_up(self, now_ms: int) -> None:
        """After a freeze the tick comes first, so that what piled up is excused."""
        self._now_ms = now_ms
        if self._clock.ticked_ms is None or now_ms - self._clock.ticked_ms > LATE_MS:
            self.tick(now_ms)

    def stop(self) -> None:
        self.connections.stopping = True
        for client in list(self.connections.clients):
            self.connections.dismiss(client)


def _writer(peer: Peer) -> Write:
    send = peer.write

    def write(data: bytes) -> None:
        try:  # noqa: SIM105 (this is on every move's way, and `suppress` is slow)
            send(data)
        except RuntimeError:  # lost already: the close is reported next
            pass

    return write
