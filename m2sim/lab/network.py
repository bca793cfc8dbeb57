"""A network that behaves like TCP: bytes come late, split and merged, but never out of order."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from m2sim.lab.clock import Clock


@dataclass(frozen=True)
class Profile:
    name: str
    round_trip_ms: int = 2
    jitter_ms: int = 0  # up to this much is added in each direction
    split_share: float = 0  # of writes, cut in two at any offset
    stall_ms: int = 0  # the longest
    resets: bool = False
    drift: float = 0  # honest clients' clocks are this much fast, or slow
    gate_freeze_ms: int = 0  # the longest
    m2_freeze_ms: int = 0


LAN = Profile("lan")
PROFILES = {
    profile.name: profile
    for profile in (
        LAN,
        Profile("broadband", 60, 20, 0.1, drift=0.001),
        Profile("mobile", 300, 100, 0.1, stall_ms=3000, resets=True, drift=0.01),
        Profile("worst", 500, 200, 0.3, stall_ms=10_000, resets=True, drift=0.01),
        Profile("frozen_gate", 200, 100, 0.1, 10_000, drift=0.01, gate_freeze_ms=90_000),
        Profile("frozen_m2", 200, 100, 0.1, 10_000, drift=0.01, m2_freeze_ms=90_000),
    )
}


class Pipe:
    """One direction of a connection. To its writer it looks like an asyncio transport."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        profile: Profile,
        on_data: Callable[[bytes], None],
        on_end: Callable[[], None],
    ) -> None:
        self._clock = clock
        self._random = random
        self._profile = profile
        self._on_data = on_data
        self._on_end = on_end
        self._newest = bytearray()  # the last segment, while it is still in flight
        self._newest_due_ms = 0
        self._stalled_until_ms = 0
        self._is_open = True
        self._is_cut = False

    def stall(self, duration_ms: int) -> None:
        self._stalled_until_ms = self._clock.now_ms + duration_ms

    def cut(self) -> None:
        """Lose what is in flight, and tell nobody."""
        self._is_open, self._is_cut = False, True

    def write(self, data: bytes) -> None:
        if not self._is_open:
            return
        if self._random.random() < self._profile.split_share:
            offset = self._random.randrange(len(data))
            self._send(data[:offset])
            data = data[offset:]
        self._send(data)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._clock.at(max(self._due_ms(), self._newest_due_ms), self._deliver_end)

    abort = close

    def get_write_buffer_size(self) -> int:
        return 0

    def _due_ms(self) -> int:
        jitter_ms = int(self._random.random() * self._profile.jitter_ms)
        leaves_ms = max(self._clock.now_ms, self._stalled_until_ms)
        return leaves_ms + self._profile.round_trip_ms // 2 + jitter_ms

    def _send(self, data: bytes) -> None:
        due_ms = self._due_ms()
        if self._newest and due_ms <= self._newest_due_ms:
            self._newest += data
        elif data:
            self._newest, self._newest_due_ms = bytearray(data), due_ms
            self._clock.at(due_ms, self._deliver, self._newest)

    def _deliver(self, segment: bytearray) -> None:
        data = bytes(segment)
        segment.clear()
        if not self._is_cut:
            self._on_data(data)

    def _deliver_end(self) -> None:
        if not self._is_cut:
            self._on_end()
