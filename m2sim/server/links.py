"""The gates that are connected: whether each is alive, and whether it stood still."""

from dataclasses import dataclass, field

from m2sim.protocol.link import HEARTBEAT_MS, LinkReader
from m2sim.protocol.stats import GateStats
from m2sim.relay import Peer
from m2sim.settings.model import M2Settings

FROZEN_MS = 500  # a tick or a heartbeat this late shows that our own process stood still


@dataclass(eq=False, slots=True)
class GateLink:
    number: int
    peer: Peer
    address: str
    heard_ms: int
    heartbeat_due_ms: int | None = None
    reader: LinkReader = field(default_factory=LinkReader)
    stats: GateStats | None = None  # its last answer to `GameServer.ask_gates_for_stats`
    is_up: bool = True

    def write(self, data: bytes) -> None:
        if self.is_up and data:
            self.peer.write(data)

    def hear(self, now_ms: int) -> int:
        """Call it when bytes arrive. Returns how long the gate has just stood still, or 0."""
        self.heard_ms = now_ms
        if self.heartbeat_due_ms is None or now_ms - self.heartbeat_due_ms <= FROZEN_MS:
            return 0
        frozen_ms, self.heartbeat_due_ms = now_ms - self.heartbeat_due_ms, None
        return frozen_ms

    def heartbeat(self, now_ms: int) -> None:
        self.heartbeat_due_ms = now_ms + HEARTBEAT_MS

    def extend_deadlines(self, by_ms: int) -> None:
        self.heard_ms += by_ms
        self.heartbeat_due_ms = self.heartbeat_due_ms and self.heartbeat_due_ms + by_ms

    def broken_limit(self, limits: M2Settings, now_ms: int) -> tuple[str, str] | None:
        """The reason to drop this gate, and the setting that decides it."""
        if self.peer.get_write_buffer_size() > limits.max_link_backlog_bytes:
            return "link_backlog", "m2.max_link_backlog_bytes"
        if now_ms - self.heard_ms > limits.link_timeout_ms:
            return "link_timeout", "m2.link_timeout_ms"
        return None
