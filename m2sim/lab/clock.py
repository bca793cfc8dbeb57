"""Virtual time, and processes that can be frozen in it."""

import heapq
import itertools
from collections.abc import Callable
from typing import Any


class Clock:
    def __init__(self) -> None:
        self.now_ms = 0
        self._due: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = itertools.count()

    def at(self, due_ms: int, call: Callable[..., object], *arguments: Any) -> None:
        if due_ms < self.now_ms:
            due_ms = self.now_ms
        heapq.heappush(self._due, (due_ms, next(self._order), call, arguments))

    def after(self, delay_ms: int, call: Callable[..., object], *arguments: Any) -> None:
        self.at(self.now_ms + delay_ms, call, *arguments)

    def run(self, duration_ms: int) -> None:
        end_ms, due = self.now_ms + duration_ms, self._due
        while due and due[0][0] <= end_ms:
            self.now_ms, _, call, arguments = heapq.heappop(due)
            call(*arguments)
        self.now_ms = end_ms


class Process:
    """While it is frozen it misses its ticks, and its input piles up in order."""

    def __init__(self, clock: Clock, tick_ms: int, tick: Callable[[int], None]) -> None:
        self._clock = clock
        self._tick_ms = tick_ms
        self._tick = tick
        self._backlog: list[tuple[Callable[..., object], tuple[Any, ...]]] = []
        self._thaw_ms: int | None = None
        self.is_ticking = True
        clock.after(0, self._on_timer)

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        """`function` gets one more argument: the time at which the process gets to it."""
        if self._thaw_ms is None:
            function(*arguments, self._clock.now_ms)
        else:
            self._backlog.append((function, arguments))

    def freeze(self, duration_ms: int) -> None:
        self._thaw_ms = max(self._thaw_ms or 0, self._clock.now_ms + duration_ms)
        self._clock.at(self._thaw_ms, self._thaw)

    def _thaw(self) -> None:
        if self._thaw_ms == self._clock.now_ms:
            backlog, self._backlog, self._thaw_ms = self._backlog, [], None
            for function, arguments in backlog:
                function(*arguments, self._clock.now_ms)

    def tick(self) -> None:
        if self.is_ticking and self._thaw_ms is None:
            self._tick(self._clock.now_ms)

    def _on_timer(self) -> None:
        self.tick()
        self._clock.after(self._tick_ms, self._on_timer)
