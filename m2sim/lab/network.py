"""A network that behaves like TCP: bytes come late, split and merged, but never out of order."""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple, cast

from m2sim.lab.clock import Clock
from m2sim.relay import Peer
from m2sim.settings.lab import Profile

MEAN_CALM_MS = 20_000  # from the arrival of one spike's most delayed data to the next spike
RAMP_SLOPES = (0.1, 0.9)  # a ramp adds between these many seconds of delay each second


class Spike(NamedTuple):
    """Extra delay that climbs to a peak and falls again. A stall climbs at once."""

    peak_at_ms: int
    peak_ms: int
    rise: float  # delay gained each millisecond before the peak
    fall: float  # and lost after it. At 1, all that was held arrives together

    def delay_ms(self, sent_ms: int) -> int:
        since_ms = sent_ms - self.peak_at_ms
        return int(self.peak_ms - since_ms * (self.fall if since_ms >= 0 else -self.rise))


class Pipe:
    """One direction of a connection. To its writer it looks like an asyncio transport."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        profile: Profile,
        on_data: Callable[[bytes], None],
        on_end: Callable[[], None],
        bytes_per_s: int | None = None,
    ) -> None:
        self._clock = clock
        self._random = random.random
        self._profile = profile
        self._on_data = on_data
        self._on_end = on_end
        self._ms_per_byte = 1000 / bytes_per_s if bytes_per_s else 0
        self._busy_until_ms = 0.0
        self._newest = bytearray()  # the last segment, while it is still in flight
        self._bytes_in_flight = 0
        self._is_cut = False
        self._pauses: set[str] = set()  # why the receiver is not reading
        self._unread = bytearray()
        self._has_unread_end = False
        self.on_write: Callable[[bytes], None] | None = None
        self._is_full = False
        self._limit: tuple[int, Callable[[bool], None]] | None = None
        self.is_open = True
        self.spikes: list[Spike] = []  # where they overlap, the highest counts
        self.read_every_ms = 1  # what arrives between two reads makes one segment
        self.empty_at_ms = 0
        self.longest_delay_ms = 0

    def stall(self, duration_ms: int) -> None:
        if duration_ms > 0:
            self.spikes.append(Spike(self._clock.now_ms, duration_ms, rise=0, fall=1))

    def pause(self, paused: bool, cause: str) -> None:
        """The receiver stops reading, and reads all that has come once no cause is left."""
        (self._pauses.add if paused else self._pauses.discard)(cause)
        if not self._pauses and (self._unread or self._has_unread_end):
            self._clock.after(0, self._catch_up)

    def limit(self, full_bytes: int, on_full: Callable[[bool], None]) -> None:
        """Tell the writer when so much is in flight, and again when a quarter of that is."""
        self._limit = full_bytes, on_full

    def cut(self) -> None:
        """Lose what is in flight, and tell nobody."""
        self.is_open, self._is_cut = False, True

    def write(self, data: bytes) -> None:
        if not self.is_open:
            return
        if self.on_write:
            self.on_write(data)
        if self._profile.split_share and self._random() < self._profile.split_share:
            offset = int(self._random() * len(data))
            self._send(data[:offset])
            data = data[offset:]
        self._send(data)
        if self._limit and not self._is_full and self._bytes_in_flight > self._limit[0]:
            self._is_full = True
            self._limit[1](True)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._clock.at(max(self._due_ms(0), self.empty_at_ms), self._deliver_end)

    abort = close

    def get_write_buffer_size(self) -> int:
        return self._bytes_in_flight

    def _due_ms(self, byte_count: int) -> int:
        leaves_ms = now_ms = self._clock.now_ms
        if self.spikes:
            leaves_ms += self._spike_ms(now_ms)
        if self._ms_per_byte:
            starts_ms = max(leaves_ms, self._busy_until_ms)
            self._busy_until_ms = starts_ms + byte_count * self._ms_per_byte
            leaves_ms = int(self._busy_until_ms)
        profile = self._profile
        due_ms = leaves_ms + profile.round_trip_ms // 2 + int(self._random() * profile.jitter_ms)
        return due_ms + -due_ms % self.read_every_ms

    def _spike_ms(self, now_ms: int) -> int:
        highest_ms = 0
        for spike in self.spikes:
            delay_ms = spike.delay_ms(now_ms)
            if delay_ms > highest_ms:
                highest_ms = delay_ms
            elif delay_ms <= 0 and now_ms > spike.peak_at_ms:
                self.spikes = [other for other in self.spikes if other is not spike]
        return highest_ms

    def _send(self, data: bytes) -> None:
        size, now_ms = len(data), self._clock.now_ms
        due_ms = self._due_ms(size)
        self._bytes_in_flight += size
        if self._newest and due_ms <= self.empty_at_ms:
            self._newest += data
        elif data:
            self._newest, self.empty_at_ms = bytearray(data), due_ms
            self._clock.at(due_ms, self._deliver, self._newest)
            if due_ms - now_ms > self.longest_delay_ms:
                self.longest_delay_ms = due_ms - now_ms

    def _deliver(self, segment: bytearray) -> None:
        data = bytes(segment)
        segment.clear()
        if self._pauses or self._unread:
            self._unread += data
            return
        self._bytes_in_flight -= len(data)
        if self._is_full and self._limit and self._bytes_in_flight <= self._limit[0] // 4:
            self._is_full = False
            self._limit[1](False)
        if not self._is_cut:
            self._on_data(data)

    def _deliver_end(self) -> None:
        self._has_unread_end = bool(self._pauses or self._unread)
        if not (self._is_cut or self._has_unread_end):
            self._on_end()

    def _catch_up(self) -> None:
        if unread := self._unread:
            self._unread = bytearray()
            self._deliver(unread)
        if self._has_unread_end:
            self._deliver_end()


class Socket:
    """The gate's end of a connection."""

    def __init__(self, inbound: Pipe, outbound: Pipe) -> None:
        self.write, self.close, self.abort = outbound.write, outbound.close, outbound.abort
        self.get_write_buffer_size = outbound.get_write_buffer_size
        self.pause = inbound.pause

    @staticmethod
    def pause_peer(peer: Peer, paused: bool) -> None:
        cast(Socket, peer).pause(paused, "core")


class Lag:
    """Puts a profile's stalls and ramps on one connection, in either direction or both."""

    def __init__(
        self, clock: Clock, random: Random, profile: Profile, up: Pipe, down: Pipe
    ) -> None:
        self._clock = clock
        self._random = random
        self._profile = profile
        self._up, self._down = up, down
        self._has_stopped = False
        if profile.stall_ms or profile.ramp_ms:
            self._strike_later(0)

    def stop(self) -> None:
        """What is in flight stays late."""
        self._has_stopped = True
        self._up.spikes, self._down.spikes = [], []

    def _strike_later(self, wait_ms: int) -> None:
        calm_ms = 1 + int(self._random.expovariate(1 / MEAN_CALM_MS))
        self._clock.after(wait_ms + calm_ms, self._strike)

    def _strike(self) -> None:
        up, down = self._up, self._down
        if self._has_stopped or not (up.is_open or down.is_open):
            return
        spike = self._draw_spike()
        for pipe in self._random.choice(((up, down), (up,), (down,))):
            pipe.spikes.append(spike)
        self._strike_later(spike.peak_at_ms + spike.peak_ms - self._clock.now_ms)

    def _draw_spike(self) -> Spike:
        random, profile, now_ms = self._random, self._profile, self._clock.now_ms
        is_ramp = random.choice([False] * bool(profile.stall_ms) + [True] * bool(profile.ramp_ms))
        longest_ms = profile.ramp_ms if is_ramp else profile.stall_ms
        peak_ms = random.choice((longest_ms, random.randint(1, longest_ms)))
        # Data that arrives at r times its own pace loses 1 - 1/r of delay each millisecond.
        slowest_fall = 1 - 1 / (profile.slowest_drain or math.inf)
        fall = slowest_fall ** random.random()
        if not is_ramp:
            return Spike(now_ms, peak_ms, 0, fall)
        rise = random.uniform(*RAMP_SLOPES)
        return Spike(now_ms + int(peak_ms / rise), peak_ms, rise, fall)
