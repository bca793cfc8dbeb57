"""Compiles kernels in child processes, so that a server can answer meanwhile.

numba's compiler holds the GIL for seconds, so it cannot share a process with a loop that serves.
A thread that is `aside` does not compile a kernel that it misses. It orders the kernel here, and
runs it as Python, with the same results, until the order is done. See `jit`.

A child takes one order at a time. It puts the machine code into the cache and also sends it back,
in case the cache cannot be written.
"""

import asyncio
import atexit
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from m2sim.runtime.compile_progress import progress
from m2sim.runtime.worker import FAILURES, Job, Worker

CHILDREN = 2  # each takes about 250 MB
POLL_S = 0.05
LAST_KERNEL_WAIT_S = 20

Order = futures.Future[Any]


class _Thread(threading.local):
    is_aside = False


this_thread = _Thread()


@contextmanager
def aside() -> Iterator[None]:
    """Within this, the calling thread never waits for the compiler."""
    was_aside, this_thread.is_aside = this_thread.is_aside, True
    try:
        yield
    finally:
        this_thread.is_aside = was_aside


async def compiled(warm_up: Callable[[], object]) -> None:
    """Returns when the kernels that `warm_up` calls are compiled. It should give them tiny jobs."""
    with aside():
        warm_up()
    while left := len(_children.unfinished):
        progress.still_compiling(left)
        await asyncio.sleep(POLL_S)


class _Children:
    """Each child has a thread here, which starts it when there are orders and ends it after."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Job, Order]] = SimpleQueue()
        self._orders: list[Order] = []
        self._running: set[Worker] = set()
        self._lock = threading.Lock()
        self._is_stopping = False

    @property
    def unfinished(self) -> list[Order]:
        return [order for order in self._orders if not order.done()]

    def order(self, job: Job) -> Order:
        """Its result is the job's, or None if the child failed."""
        with self._lock:
            if not self._orders:
                atexit.register(self._stop)
                for _ in range(CHILDREN):
                    threading.Thread(target=self._work, name="compiler", daemon=True).start()
            self._orders.append(order := Order())
        self._queue.put((job, order))
        return order

    def _work(self) -> None:
        while True:
            job, order = self._queue.get()
            try:
                with suppress(Empty), self._child() as ask:
                    while True:
                        self._finish(order, ask(job))
                        job, order = self._queue.get_nowait()
            except FAILURES:
                if self._is_stopping:
                    return
                progress.child_failed()
                self._finish(order, None)

    def _finish(self, order: Order, result: Any) -> None:
        with self._lock:
            progress.count += 1
            if self.unfinished == [order]:
                progress.orders_done()
            order.set_result(result)

    @contextmanager
    def _child(self) -> Iterator[Callable[[Job], Any]]:
        self._running.add(child := Worker())
        try:
            yield child.ask
        finally:
            self._running.remove(child)
            child.close()

    def _stop(self) -> None:
        """Each run adds a kernel to the cache, so that even very short ones fill it in the end."""
        with suppress(KeyboardInterrupt):
            if not progress.count and progress.has_cache and self.unfinished:
                progress.finishing_one()
                futures.wait(self.unfinished, LAST_KERNEL_WAIT_S, futures.FIRST_COMPLETED)
        self._is_stopping = True
        for child in list(self._running):
            child.kill()


_children = _Children()
order = _children.order
