"""Slowing a player down. Nothing here accuses anyone; that is `speed`.

The promise: over any stretch, nobody gets more than 5 steps ahead of a clock that runs 3% fast.
"""

BURST_STEPS = 5
CLOCK_PERCENT = 103


class Bucket:
    """A token bucket, kept as the time at which it will be full again."""

    __slots__ = ("_full_ms", "_size", "ready_ms")

    def __init__(self, size: int) -> None:
        self._size = size
        self._full_ms = 0
        self.ready_ms = 0

    def take(self, now_ms: int, refill_ms: int) -> None:
        self._full_ms = (self._full_ms if self._full_ms > now_ms else now_ms) + refill_ms
        self.ready_ms = self._full_ms - (self._size - 1) * refill_ms

    def try_take(self, now_ms: int, refill_ms: int) -> bool:
        if now_ms < self.ready_ms:
            return False
        self.take(now_ms, refill_ms)
        return True


class Pace(Bucket):
    """`ready_ms` is when a character's next move may run."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(BURST_STEPS)

    def moved(self, now_ms: int, step_ms: int, *, slowed: bool = False) -> None:
        """`slowed`: over slow ground, where a step takes twice as long."""
        self.take(now_ms, -(-step_ms * 100 // CLOCK_PERCENT))
        # Two thirds of a step lets a lagged client catch up without looking like a teleport.
        gap_ms = 2 * step_ms if slowed else 2 * step_ms // 3
        if self.ready_ms < now_ms + gap_ms:
            self.ready_ms = now_ms + gap_ms

    def due_ms(self, cost_ms: int, step_ms: int) -> int:
        """In place of `ready_ms`, for an action that may take more or less than a step."""
        fits_ms = self._full_ms - (BURST_STEPS * step_ms - cost_ms) * 100 // CLOCK_PERCENT
        return fits_ms if fits_ms > self.ready_ms else self.ready_ms

    def refund(self, cost_ms: int) -> None:
        """An action that was charged has been cut short."""
        self._full_ms -= cost_ms * 100 // CLOCK_PERCENT
        self.ready_ms = 0
