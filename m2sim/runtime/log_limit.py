"""Keeps a log line that repeats from filling the disk. It reads no clock."""

import logging
from collections import Counter


class LogLimit:
    """Allows `lines` of each kind in a period, and then logs, at `level`, how many it left out."""

    def __init__(
        self,
        log: logging.Logger,
        level: int = logging.WARNING,
        *,
        lines: int = 20,
        period_ms: int = 10_000,
    ) -> None:
        self._log = log
        self._level = level
        self._lines = lines
        self._period_ms = period_ms
        self._counts: Counter[str] = Counter()
        self._period_ends_ms = 0

    def allows(self, kind: str, now_ms: int) -> bool:
        """Whether to log this line. `kind` is a few words, and never a client's own text."""
        self.tick(now_ms)
        if not self._counts:
            self._period_ends_ms = now_ms + self._period_ms
        self._counts[kind] += 1
        return self._counts[kind] <= self._lines

    def tick(self, now_ms: int) -> None:
        """Optional. Without it, what was left out is reported only when the next line comes."""
        if self._counts and now_ms >= self._period_ends_ms:
            self.reset()

    def reset(self) -> None:
        """End the period now, as when a lasting problem is over."""
        for kind, count in self._counts.items():
            if count > self._lines:
                self._log.log(self._level, "%d more not logged: %s", count - self._lines, kind)
        self._counts.clear()
