"""Time as the gate has lived it, so that nobody is blamed for the gate's own freeze."""

from collections.abc import Iterable

from m2sim.relay.peers import GateClient

TICK_MS = 100
LATE_MS = 5 * TICK_MS  # a longer gap between ticks is a freeze

_CATCH_UP_MS = 30_000  # what piled up has this long to arrive, retransmissions included
_FRAME = 1000  # costs are in thousandths of a frame, so that ms * frames per s is a cost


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


class FrameLimit:
    """A token bucket for each client.

    While the gate is deaf (frozen, or holding clients back for M2's sake) frames pile up beyond
    any bucket. So each client may overdraw by what it could have sent in that time.
    """

    def __init__(self, frames_per_s: int, burst_frames: int) -> None:
        self._rate = frames_per_s
        self._burst = burst_frames * _FRAME
        self._overdraft = 0
        self._overdraft_left_ms = 0

    def excess(self, client: GateClient, frames: int, probes: int, now_ms: int) -> int:
        """Charge for what arrived, and return how many frames of it are too many.

        A `*` probe costs a thousandth of a frame, so that a stream of nothing else ends too.
        """
        now = now_ms * self._rate
        owed = max(client.paid_until - now, 0) + frames * _FRAME + probes
        if owed <= self._burst:
            client.paid_until = now + owed
            return 0
        client.paid_until = now + self._burst
        client.forgiven += owed - self._burst
        return max(0, -((self._overdraft - client.forgiven) // _FRAME))

    def pass_time(self, listening_ms: int, deaf_ms: int, clients: Iterable[GateClient]) -> None:
        if deaf_ms:
            self._overdraft += deaf_ms * self._rate
            self._overdraft_left_ms = _CATCH_UP_MS
        elif self._overdraft:
            self._overdraft_left_ms -= listening_ms
            if self._overdraft_left_ms <= 0:
                self._overdraft = 0
                for client in clients:
                    client.forgiven = 0
