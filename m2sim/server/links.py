"""The gates that are connected: whether each is alive, and how far behind it M2 is.

Moves can wait in a frozen gate, on a slow link, or unread in our own socket, and none of that is
the player's doing. M2 measures it with a *ping*: it sends GM_RECEIVE_OK, and the gate's *echo*
queues behind all that is on the link. Our gate also puts it behind the moves that it holds. The
stock gate echoes at once, ahead of those. A late echo therefore excuses the moves after it too,
but a queue inside a stock gate goes unseen, and only each player's own credit covers it. For a gate
that has never echoed, a late heartbeat is the only sign.

The stock gate can also lose an echo, and all echoes look alike. So each is taken to answer the
oldest open ping, which never understates the backlog. When an echo is overdue and N pings are open,
M2 sends N + 1 new ones. Even if all N were lost, the last echo then counts for a new ping.
"""

from collections import deque
from dataclasses import dataclass, field

from m2sim.protocol import link
from m2sim.protocol.link import GM, HEARTBEAT_MS, MAGIC, LinkReader
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from m2sim.relay import Peer
from m2sim.settings.model import M2Settings

FROZEN_MS = 500  # a tick, echo or heartbeat this late shows a backlog of our own
PING_MS = 1000
REPING_MS = 4000  # for each open ping, so that a long backlog draws few
MAX_OPEN_PINGS = 60  # more take 8 minutes without an echo: the gate has ceased to send them
BACKLOG_REPORT_MS = 5000  # a lasting backlog is reported again before its credit expires
MAX_NOISE_BYTES = 1 << 16  # between two heartbeats. A working gate sends none
_MAGIC_BYTES = MAGIC.to_bytes(4, "little")


@dataclass(eq=False, slots=True)
class GateLink:
    number: int
    peer: Peer
    name: str  # its address without the port, so that it is the same after reconnecting
    heard_ms: int
    reader: LinkReader = field(default_factory=LinkReader)
    stats: GateStats | None = None  # its last answer to `ask_for_stats`
    was_asked_for_stats: bool = False
    load: float | None = None  # the share of a core that it used between its last two answers
    is_up: bool = True
    _stats_ms: int = 0
    _magic_due: bytes = _MAGIC_BYTES  # the part that has yet to arrive
    _pinged_ms: int | None = None
    _open_pings_ms: deque[int] = field(default_factory=deque)  # when each was sent
    _has_echoed: bool = False
    _sign_due_ms: int | None = None  # when the next echo or heartbeat would come without lag
    _next_report_ms: int = 0

    def write(self, data: bytes) -> None:
        if self.is_up and data:
            self.peer.write(data)

    def ask_for_stats(self) -> None:
        self.was_asked_for_stats = True
        self.write(link.pack(GM.TEST, payload=STATS_REQUEST))

    def take_stats(self, stats: GateStats | None, now_ms: int) -> None:
        earlier, self.stats = self.stats, stats
        if stats and earlier and now_ms > self._stats_ms:
            used_ms = (stats.cpu_seconds - earlier.cpu_seconds) * 1000
            self.load = min(max(used_ms / (now_ms - self._stats_ms), 0), 1)
        self._stats_ms = now_ms

    def starts_with_magic(self, data: bytes) -> bool:
        """Call it with each read. A web page can send link packets, but only after HTTP text."""
        if not (due := self._magic_due):
            return True
        self._magic_due = due[len(data) :]
        return due.startswith(data[: len(due)])

    def ping_if_due(self, now_ms: int, *, wants_load: bool) -> None:
        open_pings = self._open_pings_ms
        if self._pinged_ms is None:
            self._pinged_ms = now_ms
        elif now_ms - self._pinged_ms >= (len(open_pings) * REPING_MS or PING_MS):
            if len(open_pings) > MAX_OPEN_PINGS:
                open_pings.clear()
                self._has_echoed = False
            self._pinged_ms, count = now_ms, len(open_pings) + 1
            open_pings += [now_ms] * count
            self.write(link.pack(GM.RECEIVE_OK) * count)
            # The first time is to learn whether it has any: the stock gate has none.
            if not self.was_asked_for_stats or (wants_load and self.stats):
                self.ask_for_stats()

    def echo(self) -> None:
        if self._open_pings_ms:
            sent_ms = self._open_pings_ms.popleft()
            self._sign_due_ms, self._has_echoed = sent_ms + PING_MS, True
            if sent_ms == self._pinged_ms:
                self._open_pings_ms.clear()

    def heartbeat(self, now_ms: int) -> None:
        self.reader.skipped_bytes = 0
        if not self._has_echoed:
            self._sign_due_ms = now_ms + HEARTBEAT_MS

    def hear(self, now_ms: int) -> int:
        """Call it when bytes arrive. Returns the backlog to credit now, in ms, or 0."""
        self.heard_ms = now_ms
        late_ms = 0 if self._sign_due_ms is None else now_ms - self._sign_due_ms
        if late_ms <= FROZEN_MS or now_ms < self._next_report_ms:
            return 0
        self._next_report_ms = now_ms + BACKLOG_REPORT_MS
        if not self._has_echoed:
            self._sign_due_ms = None  # one late heartbeat is credited once
        return late_ms

    def broken_limit(self, limits: M2Settings, now_ms: int) -> tuple[str, str] | None:
        """The reason to drop this gate, as a word and as the end of a sentence."""
        if self.peer.get_write_buffer_size() > limits.max_link_backlog_bytes:
            return "link_backlog", "which is past m2.max_link_backlog_bytes"
        if now_ms - self.heard_ms > limits.link_timeout_ms:
            return "link_timeout", "which is past m2.link_timeout_ms"
        return None
