"""The gates that are connected: whether each is alive, and how far behind it M2 is.

Moves can wait in a frozen gate, on a slow link, or unread in our own socket, and none of that is
the player's doing. One probe measures it all. M2 sends GM_RECEIVE_OK, which the stock gate echoes
too, and the echo queues behind every move that the gate had by then. Once it is back, no older move
is still to come. For a gate that has never echoed, a late heartbeat is the only sign.
"""

from dataclasses import dataclass, field

from m2sim.protocol import link
from m2sim.protocol.link import GM, HEARTBEAT_MS, LinkReader
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from m2sim.relay import Peer
from m2sim.settings.model import M2Settings

FROZEN_MS = 500  # a tick, echo or heartbeat this late shows a backlog of our own
PROBE_MS = 1000
BACKLOG_REPORT_MS = 5000  # while one lasts; well within the time for which each is excused
MAX_NOISE_BYTES = 1 << 16  # between two heartbeats. A working gate sends none


@dataclass(eq=False, slots=True)
class GateLink:
    number: int
    peer: Peer
    name: str  # its address without the port, so that it is the same after reconnecting
    heard_ms: int
    reader: LinkReader = field(default_factory=LinkReader)
    stats: GateStats | None = None  # its last answer to `ask_for_stats`
    was_asked_for_stats: bool = False
    is_up: bool = True
    _probed_ms: int | None = None
    _awaits_echo: bool = False
    _has_echoed: bool = False
    _sign_due_ms: int | None = None  # of the next echo or heartbeat, were nothing in its way
    _next_report_ms: int = 0

    def write(self, data: bytes) -> None:
        if self.is_up and data:
            self.peer.write(data)

    def ask_for_stats(self) -> None:
        self.was_asked_for_stats = True
        self.write(link.pack(GM.TEST, payload=STATS_REQUEST))

    def probe_if_due(self, now_ms: int) -> None:
        if self._probed_ms is None:
            self._probed_ms = now_ms
        elif not self._awaits_echo and now_ms - self._probed_ms >= PROBE_MS:
            self._probed_ms, self._awaits_echo = now_ms, True
            self.write(link.pack(GM.RECEIVE_OK))
            if not self.was_asked_for_stats:
                self.ask_for_stats()  # to learn whether it has any: the stock gate has none

    def echo(self) -> None:
        if self._awaits_echo and self._probed_ms is not None:
            self._awaits_echo, self._has_echoed = False, True
            self._sign_due_ms = self._probed_ms + PROBE_MS

    def heartbeat(self, now_ms: int) -> None:
        self.reader.skipped_bytes = 0
        if not self._has_echoed:
            self._sign_due_ms = now_ms + HEARTBEAT_MS

    def hear(self, now_ms: int) -> int:
        """Call it when bytes arrive. Returns how long they may have waited, if that is news."""
        self.heard_ms = now_ms
        late_ms = 0 if self._sign_due_ms is None else now_ms - self._sign_due_ms
        if late_ms <= FROZEN_MS or now_ms < self._next_report_ms:
            return 0
        self._next_report_ms = now_ms + BACKLOG_REPORT_MS
        if not self._has_echoed:
            self._sign_due_ms = None  # it may never beat again
        return late_ms

    def broken_limit(self, limits: M2Settings, now_ms: int) -> tuple[str, str] | None:
        """The reason to drop this gate, and the limit that it is past."""
        if self.peer.get_write_buffer_size() > limits.max_link_backlog_bytes:
            return "link_backlog", "m2.max_link_backlog_bytes"
        if now_ms - self.heard_ms > limits.link_timeout_ms:
            return "link_timeout", "m2.link_timeout_ms"
        return None
