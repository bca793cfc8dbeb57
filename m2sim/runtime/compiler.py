"""Compiles kernels in child processes, so that a server can answer meanwhile.

numba's compiler holds the GIL for seconds, so it cannot share a process with a loop that serves.
A thread that is `aside` does not compile a kernel that it misses. It orders the kernel here, and
runs it as Python, with the same results, until the order is done. See `jit`.

A child takes one order at a time. It puts the machine code into the cache and also sends it back,
in case the cache cannot be written. It ends when its stdin closes, however we end.
"""

import asyncio
import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from m2sim.runtime.compile_progress import progress

CHILDREN = 2  # each takes about 250 MB
POLL_S = 0.05
LAST_KERNEL_WAIT_S = 20

Order = futures.Future[Any]
Job = Callable[[], Any]  # it is pickled, and called in a child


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
        self._running: set[subprocess.Popen[bytes]] = set()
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
            except (OSError, EOFError, ValueError, pickle.PickleError):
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
        def ask(job: Job) -> Any:
            assert child.stdin and child.stdout
            _send(job, child.stdin)
            return pickle.load(child.stdout)

        # In a group of its own it misses Ctrl-C, which is for us to handle.
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # for Windows
        ) as child:
            self._running.add(child)
            try:
                yield ask
            finally:
                self._running.remove(child)

    def _stop(self) -> None:
        """Each run adds a kernel to the cache, so that even very short ones fill it in the end."""
        with suppress(KeyboardInterrupt):
            if not progress.count and progress.has_cache and self.unfinished:
                progress.finishing_one()
                futures.wait(self.unfinished, LAST_KERNEL_WAIT_S, futures.FIRST_COMPLETED)
        self._is_stopping = True
        for child in list(self._running):
            child.kill()
            child.wait()


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _be_child() -> None:
    """Jobs run on a thread, so that this one notices at once when the parent has gone."""

    def run(job: Job) -> None:
        try:
            _send(job(), answers)
        except BaseException:
            os._exit(1)

    # Libraries get other files as stdin and stdout. On Windows, one that looks at a pipe while
    # this thread reads from it would hang.
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for number in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), number)
    try:
        while True:
            threading.Thread(target=run, args=[pickle.load(jobs)]).start()
    finally:
        os._exit(0)


_children = _Children()
order = _children.order

if __name__ == "__main__":
    _be_child()
