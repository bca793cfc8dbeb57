"""The world's time, which only commands move, and what is due to happen in it."""

import heapq
import itertools
from collections.abc import Callable


class Timers:
    """Holds at most one entry per waiting player, open door, corpse and pending respawn."""

    def __init__(self) -> None:
        self.now_ms = 0
        self._due: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def __len__(self) -> int:
        return len(self._due)

    def at(self, due_ms: int, call: Callable[[], None]) -> None:
        heapq.heappush(self._due, (due_ms, next(self._order), call))

    def after(self, delay_ms: int, call: Callable[[], None]) -> None:
        self.at(self.now_ms + delay_ms, call)

    def run_due(self) -> None:
        while self._due and self._due[0][0] <= self.now_ms:
            heapq.heappop(self._due)[2]()
