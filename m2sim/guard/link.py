"""The guard inside `m2gate --m2`: each client's stream passes a session on its way to the link."""

from functools import partial
from typing import Any

from m2sim.guard.core import Guard
from m2sim.guard.ends import Ends
from m2sim.guard.server_stream import is_broadcast
from m2sim.guard.session import GuardSession
from m2sim.protocol.dialects import DIALECTS
from m2sim.relay import GateClient, Relay
from m2sim.relay.client import ADMITTED


class GuardedRelay(Relay):
    """It takes the keyword arguments of `Relay`."""

    def __init__(self, guard: Guard, **options: Any) -> None:
        super().__init__(guard.settings.gate, DIALECTS[guard.settings.protocol.dialect], **options)
        self._guard = guard
        self._sessions: dict[GateClient, GuardSession] = {}
        self._read_ms = 0  # when clients were last read, before M2 fell behind
        self._send_down = self._watch_and_send
        self.connections.spares_players = lambda: guard.settings.guard.only_reports()

    def _open_at_m2(self, client: GateClient) -> None:
        def to_server(data: bytes) -> None:
            if client.phase in ADMITTED:
                Relay._serve(self, client, data, self._now_ms, self._now_ms)

        def to_client(frames: bytes) -> None:
            if client.phase in ADMITTED:
                self._downlink.send(client, frames)

        ends = Ends(
            to_server,
            to_client,
            hang_up=partial(self.connections.dismiss, client),
            entered_game=partial(self.connections.entered_game, client),
        )
        self._sessions[client] = GuardSession(self._guard, str(client.address), self._now_ms, ends)
        super()._open_at_m2(client)

    def _close_at_m2(self, client: GateClient) -> None:
        self._sessions.pop(client).close()
        super()._close_at_m2(client)

    def _serve(self, client: GateClient, data: bytes, now_ms: int, arrived_ms: int) -> None:
        self._sessions[client].from_client(data, now_ms, arrived_ms)

    def _watch_and_send(self, client: GateClient, frames: bytes) -> None:
        session = self._sessions[client]
        self._downlink.send(client, frames)
        if session.hears_all or not is_broadcast(frames):
            session.from_server(frames, self._now_ms)

    def _check_backlog(self) -> None:
        was_held = self._held
        super()._check_backlog()
        if not was_held:
            self._read_ms = self._now_ms
        elif not self._held:
            self._guard.credit_freeze(self._now_ms, self._now_ms - self._read_ms)

    def _before_reading(self, now_ms: int, frozen_ms: int) -> None:
        self._guard.tick(now_ms, frozen_ms)
