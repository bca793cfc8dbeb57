"""A clock that leaves out the gate's own freezes, so that they time nobody out."""

TICK_MS = 100
LATE_MS = 5 * TICK_MS  # a longer gap between ticks is a freeze


class AwakeClock:
    """Advances with the ticks, but by only one tick across a freeze. Timeouts run on it."""

    def __init__(self) -> None:
        self.awake_ms = 0
        self.ticked_ms: int | None = None

    def advance(self, now_ms: int) -> tuple[int, int]:
        """The time since the last tick, as (awake, frozen)."""
        gap_ms = 0 if self.ticked_ms is None else now_ms - self.ticked_ms
        awake_ms = TICK_MS if gap_ms > LATE_MS else gap_ms
        self.ticked_ms = now_ms
        self.awake_ms += awake_ms
        return awake_ms, gap_ms - awake_ms

    def after(self, delay_ms: int) -> int:
        """A deadline that is never early, though the clock is up to a tick behind."""
        return self.awake_ms + TICK_MS + delay_ms
