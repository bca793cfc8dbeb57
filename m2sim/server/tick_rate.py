"""How often M2 ticks, and how long a broadcast may wait to share a packet.

With many players the work is cut into finer ticks, so that no answer waits behind much of it. If
those ticks run late, the machine is short of CPU, most of which goes on the gate's writes.
Broadcasts then wait longer, which makes fewer writes, so that answers stay prompt.
"""

from m2sim.settings.model import M2Settings

CROWD_PLAYERS = 500
CROWD_TICK_DIVISOR = 4
MAX_STRETCH = 3  # times `m2.broadcast_ms`
HEALTHY_LATE_MS = 1  # timers are no finer than this
STRETCH_PER_LATE_MS = 1
SMOOTHING = 0.05


class TickRate:
    def __init__(self, settings: M2Settings) -> None:
        self._settings = settings
        self._due_ms = 0
        self._late_ms = 0.0
        self.tick_ms = settings.tick_ms  # until the next one
        self.broadcast_ms = settings.broadcast_ms

    def on_tick(self, now_ms: int, player_count: int) -> None:
        settings, is_crowded = self._settings, player_count > CROWD_PLAYERS
        late_ms = min(max(now_ms - self._due_ms, 0), settings.tick_ms) if is_crowded else 0
        self._late_ms += SMOOTHING * (late_ms - self._late_ms)
        stretch = 1 + STRETCH_PER_LATE_MS * max(self._late_ms - HEALTHY_LATE_MS, 0)
        self.broadcast_ms = round(settings.broadcast_ms * min(stretch, MAX_STRETCH))
        self.tick_ms = max(settings.tick_ms // (CROWD_TICK_DIVISOR if is_crowded else 1), 1)
        self._due_ms = now_ms + self.tick_ms
