"""Pairing a RunGate's probes (`*`) with their echoes.

A client echoes a probe as it reads it. So what follows an echo was sent after all that came before
the probe had been heard, however late it reaches us.
"""

from collections import deque

MAX_PROBES = 64  # that await their echo
MAX_ECHO_MS = 300_000  # or a cheat could stay deaf for good


class Probes:
    __slots__ = ("_echoed_ms", "_sent_ms")

    def __init__(self) -> None:
        self._sent_ms: deque[int] | None = deque()  # None if the echoes cannot be paired
        self._echoed_ms = 0

    def sent(self, count: int, now_ms: int) -> None:
        """Each may be echoed. To miss one would pair its echo with a later probe."""
        if self._sent_ms is not None:
            self._sent_ms.extend([now_ms] * count)
            if len(self._sent_ms) > MAX_PROBES:
                self._sent_ms = None

    def echoed(self, count: int) -> int | None:
        """Returns when the last of these was sent, if that is known."""
        if not self._sent_ms or count > len(self._sent_ms):
            self._sent_ms = None  # this client sends them of its own accord
            return None
        for _ in range(count):
            self._echoed_ms = self._sent_ms.popleft()
        return self._echoed_ms

    def lag_behind(self, said_ms: int | None, now_ms: int) -> bool:
        """Whether an echo is still owed, and none has shown that a word of that time was heard."""
        if said_ms is None or not self._sent_ms:
            return False
        return self._echoed_ms <= said_ms and now_ms - said_ms < MAX_ECHO_MS
