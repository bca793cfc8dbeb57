"""The guard inside `m2gate --m2`: each client's stream passes a session on its way to the link."""

from collections.abc import Callable
from typing import Any

from m2sim.guard.core import Guard
from m2sim.guard.session import GuardSession
from m2sim.protocol import DIALECTS
from m2sim.relay import GateClient, Relay
from m2sim.relay.client import ADMITTED


class GuardedRelay(Relay):
    """It takes the keyword arguments of `Relay`."""

    def __init__(
        self, guard: Guard, hold: Callable[[bool], None] = lambda held: None, **options: Any
    ) -> None:
        held_since_ms = 0

        def hold_and_credit(held: bool) -> None:
            nonlocal held_since_ms
            if held:
                held_since_ms = self._now_ms
            else:
                guard.credit_freeze(self._now_ms, self._now_ms - held_since_ms)
            hold(held)

        dialect = DIALECTS[guard.settings.protocol.dialect]
        super().__init__(guard.settings.gate, dialect, hold=hold_and_credit, **options)
        self._guard = guard
        self._sessions: dict[GateClient, GuardSession] = {}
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

    def _before_reading(self, now_ms: int, frozen_ms: int) -> None:
        self._guard.tick(now_ms, frozen_ms)
