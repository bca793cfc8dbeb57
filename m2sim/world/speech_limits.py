"""How much one character may say, and how much they are made to hear.

A limit on each speaker cannot protect a listener, because every new name is a new speaker. So each
listener has an allowance too, and lines beyond it are not sent to them. A single allowance would
let a flood drown everybody else. There are therefore two: one for speakers who have been here and
silent for a while, and one for the rest, which is where every flood falls.
"""

from m2sim.anticheat.pacing import Bucket

LINE_MS = 500
SHOUT_MS = 10_000
QUIET_MS = 3000  # since the speaker's last line, or since they first came
HEARD_LINE_MS = 100  # two allowances of the longest lines come to about 13 KB a second
HEARD_AT_ONCE = 50


class Allowances:
    """Room for lines from quiet speakers, and separately for all other lines."""

    def __init__(self, size: int, refill_ms: int) -> None:
        self._buckets = Bucket(size), Bucket(size)
        self._refill_ms = refill_ms

    def try_take(self, now_ms: int, *, was_quiet: bool) -> bool:
        return self._buckets[was_quiet].try_take(now_ms, self._refill_ms)


class SpeechLimits:
    def __init__(self, now_ms: int) -> None:
        self.lines = Bucket(5)
        self.shouts = Bucket(1)
        self.hearing = Allowances(HEARD_AT_ONCE, HEARD_LINE_MS)
        self._spoke_ms = now_ms

    def break_silence(self, now_ms: int) -> bool:
        """Notes a line, and says whether its speaker was quiet before it."""
        silent_ms, self._spoke_ms = now_ms - self._spoke_ms, now_ms
        return silent_ms >= QUIET_MS
