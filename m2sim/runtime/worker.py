"""A child process that runs pickled jobs, for work that would hold the GIL for too long.

It takes one job at a time, and ends when its stdin closes, however its parent ends.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

Job = Callable[[], Any]  # it is pickled, and called in the child

FAILURES = OSError, EOFError, ValueError, pickle.PickleError  # of `ask`, once the child has gone


class Worker:
    def __init__(self) -> None:
        # In a group of its own it misses Ctrl-C, which is for us to handle.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # for Windows
        )

    def ask(self, job: Job) -> Any:
        """Waits for the job's result. A job that raises ends the child."""
        assert self._child.stdin and self._child.stdout
        _send(job, self._child.stdin)
        return pickle.load(self._child.stdout)

    def kill(self) -> None:
        """From any thread. An `ask` that is waiting fails."""
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        with suppress(OSError), self._child:
            pass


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


if __name__ == "__main__":
    _be_child()
