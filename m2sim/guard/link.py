"""The guard inside `m2gate --m2`: each client's stream passes a session on its way to the link."""

from typing import Any

from m2sim.guard.core import Guard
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

    def _open_at_m2(self, client: GateClient) -> None:
        def to_server(data: bytes) -> None:
            if client.phase in ADMITTED:
                Relay._serve(self, client, data, self._now_ms)

        def to_client(frames: bytes) -> None:
            if client.phase in ADMITTED:
                self._downlink.send(client, frames)

        ends = to_server, to_client, lambda: self.connections.dismiss(client)
        self._sessions[client] = GuardSession(self._guard, str(client.address), self._now_ms, *ends)
        super()._open_at_m2(client)

    def _close_at_m2(self, client: GateClient) -> None:
        self._sessions.pop(client).close()
        super()._close_at_m2(client)

    def _serve(self, client: GateClient, data: bytes, now_ms: int) -> None:
        self._sessions[client].from_client(data, now_ms)

    def _watch_and_send(self, client: GateClient, frames: bytes) -> None:
        if not self._guard.is_broadcast(frames):
            self._sessions[client].from_server(frames, self._now_ms)
        self._downlink.send(client, frames)

    def _check_backlog(self) -> None:
        was_held = self._held
        super()._check_backlog()
        if not was_held:
            self._read_ms = self._now_ms
        elif not self._held:
            self._guard.credit_freeze(self._now_ms, self._now_ms - self._read_ms)

    def _before_reading(self, now_ms: int, frozen_ms: int) -> None:
        self._guard.tick(now_ms, frozen_ms)
