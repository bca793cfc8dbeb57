"""An M2 that is short of CPU: it reads its link late, in batches, and slower than the gate writes.

No turn of its loop is long enough to count as a freeze. What it leaves unread backs up into the
gate, which stops reading its clients at `gate.max_link_backlog_bytes`. A trial's few players could
never fill that buffer, so they stand for a crowd: the gate is told of many times their bytes.
"""

from collections.abc import Callable
from random import Random

from m2sim.lab.clock import Clock, Process
from m2sim.lab.network import Pipe
from m2sim.lab.profiles import LAN

TURN_MS = (100, 450)
OVERLOADED_PACE = (0.2, 0.9)  # how fast it reads, as a multiple of the usual traffic
RECOVERY_PACE = (1.3, 4)
CROWD = 300


class M2Socket:
    """The gate's link to M2. The gate writes to it, and M2 reads when it has the time."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        m2: Process,
        read: Callable[[bytes], None],
        on_end: Callable[[], None],
    ) -> None:
        self._clock = clock
        self._random = random
        self._m2 = m2
        self._read = read
        self.pipe = pipe = Pipe(clock, random, LAN, self._arrive, on_end)
        self.write, self.close, self.abort = pipe.write, pipe.close, pipe.abort
        self._unread = bytearray()
        self._total_bytes = 0
        self._overloaded_until_ms = 0
        self._paces = (1.0, 1.0)
        self._usual_bytes_per_ms = 0.0
        self.is_behind = False

    def get_write_buffer_size(self) -> int:
        return self.pipe.get_write_buffer_size() + CROWD * len(self._unread)

    def overload(self, duration_ms: int) -> None:
        now_ms, uniform = self._clock.now_ms, self._random.uniform
        self._overloaded_until_ms = now_ms + duration_ms
        self._paces = uniform(*OVERLOADED_PACE), uniform(*RECOVERY_PACE)
        if not self.is_behind:
            self.is_behind = True
            self._usual_bytes_per_ms = self._total_bytes / max(now_ms, 1)
            self._begin_turn()

    def _arrive(self, data: bytes) -> None:
        self._total_bytes += len(data)
        if self.is_behind:
            self._unread += data
        else:
            self._read(data)

    def _begin_turn(self) -> None:
        turn_ms = self._random.randint(*TURN_MS)
        self._m2.freeze(turn_ms)
        self._clock.after(turn_ms, self._end_turn, turn_ms)

    def _end_turn(self, turn_ms: int) -> None:
        has_recovered = self._clock.now_ms >= self._overloaded_until_ms
        size = 1 + int(turn_ms * self._usual_bytes_per_ms * self._paces[has_recovered])
        if batch := bytes(self._unread[:size]):
            del self._unread[:size]
            self._read(batch)
        self._m2.tick()
        if self._unread or not has_recovered:
            self._begin_turn()
        else:
            self.is_behind = False
