"""Writing from a thread, so that the event loop never waits for a disk or a terminal."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_WAITING = 10_000  # beyond this, new items are left out and counted
FINISH_WAIT_S = 3.0


class Background(Generic[T]):
    """Calls `write` with each item, in order. `what` names the items, for the log."""

    def __init__(self, write: Callable[[T], object], what: str) -> None:
        self._write = write
        self._what = what
        self._waiting: SimpleQueue[T | None] = SimpleQueue()
        self._left_out = 0
        # A daemon, since a write that hangs must not keep the process from ending.
        self._thread = threading.Thread(target=self._run, name=what, daemon=True)
        self._thread.start()

    def put(self, item: T) -> None:
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(item)
        else:
            self._left_out += 1

    def finish(self) -> bool:
        """Write what waits, for a bounded time. True if that was all."""
        self._waiting.put(None)
        self._thread.join(FINISH_WAIT_S)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while (item := self._waiting.get()) is not None:
            try:
                self._write(item)
            except Exception:
                log.exception("failed to write one of the %s", self._what)
            if self._left_out and self._waiting.qsize() <= 1:  # it has caught up
                count, self._left_out = self._left_out, 0
                log.error("left out %d %s, because writing them was too slow", count, self._what)
