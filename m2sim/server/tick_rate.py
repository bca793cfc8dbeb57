"""How often M2 ticks, and how long a broadcast may wait to share a packet.

With many players the work is cut into finer ticks, so that no answer waits behind much of it.

A gate pays a system call for each packet, and most are broadcasts. So while a gate of ours is short
of CPU, they wait longer, which makes fewer packets and keeps answers prompt. The gate says how busy
it is. If it shares too few cores with M2 it cannot get busy, and M2's ticks run late instead. A
packet costs M2 itself little, so with a stock gate, which says nothing, they never wait longer.
"""

from m2sim.settings.model import M2Settings

CROWD_PLAYERS = 500
CROWD_TICK_DIVISOR = 4
MAX_STRETCH = 3  # times `m2.broadcast_ms`
HEALTHY_LATE_MS = 1  # timers are no finer than this
STRETCH_PER_LATE_MS = 1
SMOOTHING = 0.05
HEALTHY_LOAD = 0.85  # of a core
STRETCH_PER_LOAD_MS = 0.01  # for each ms, and each core beyond that


class TickRate:
    def __init__(self, settings: M2Settings) -> None:
        self._settings = settings
        self._due_ms = 0
        self._late_ms = 0.0
        self._load_stretch = 1.0
        self.is_crowded = False
        self.tick_ms = settings.tick_ms  # until the next one
        self.broadcast_ms = settings.broadcast_ms

    def on_tick(self, now_ms: int, player_count: int, gate_load: float | None) -> None:
        """`gate_load` is that of the busiest gate, or None if none says."""
        settings, self.is_crowded = self._settings, player_count > CROWD_PLAYERS
        late_ms = min(max(now_ms - self._due_ms, 0), settings.tick_ms)
        if gate_load is None or not self.is_crowded:
            late_ms, gate_load = 0, 0
        self._late_ms += SMOOTHING * (late_ms - self._late_ms)
        late_stretch = 1 + STRETCH_PER_LATE_MS * (self._late_ms - HEALTHY_LATE_MS)
        change = STRETCH_PER_LOAD_MS * (gate_load - HEALTHY_LOAD) * self.tick_ms
        self._load_stretch = min(max(self._load_stretch + change, 1), MAX_STRETCH)
        stretch = min(max(late_stretch, self._load_stretch), MAX_STRETCH)
        self.broadcast_ms = round(settings.broadcast_ms * stretch)
        self.tick_ms = max(settings.tick_ms // (CROWD_TICK_DIVISOR if self.is_crowded else 1), 1)
        self._due_ms = now_ms + self.tick_ms
