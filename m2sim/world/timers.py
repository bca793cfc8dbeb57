"""Things to do at a later time."""

import heapq
import itertools
from collections.abc import Callable


class Timers:
    """Each owner sets at most one per waiting player, open door, corpse or pending respawn."""

    def __init__(self) -> None:
        self._due: list[tuple[int, int, Callable[[int], None]]] = []
        self._order = itertools.count()

    def __len__(self) -> int:
        return len(self._due)

    def at(self, due_ms: int, call: Callable[[int], None]) -> None:
        """`call` is given the time of the tick that runs it."""
        heapq.heappush(self._due, (due_ms, next(self._order), call))

    def run_due(self, now_ms: int) -> None:
        while self._due and self._due[0][0] <= now_ms:
            heapq.heappop(self._due)[2](now_ms)
