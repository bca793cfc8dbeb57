"""Tells the user that kernels are being compiled, and every few seconds how far that is."""

import logging
import time

EVERY_S = 3

log = logging.getLogger("m2sim.kernels")


class Progress:
    def __init__(self) -> None:
        self.count = 0  # of the kernels compiled in or for this process
        self.has_cache = True
        self._said: set[str] = set()
        self._said_s = 0.0

    def compiling(self) -> None:
        if self.has_cache:
            self._say_once(
                "compiling the kernels, which takes some seconds; later runs load them from a cache"
            )

    def still_compiling(self, left: int = 0) -> None:
        """Only of kernels that were ordered is it known how many are `left`."""
        if time.monotonic() - self._said_s >= EVERY_S:
            total = f" of {self.count + left}" if left else ""
            self._say(f"compiling the kernels: {self.count}{total} done")

    def orders_done(self) -> None:
        log.info("the kernels are compiled")

    def finishing_one(self) -> None:
        self._say("finishing a kernel for the next start")

    def cannot_cache(self) -> None:
        self.has_cache = False
        self._say_once(
            "compiling the kernels, which takes some seconds on every run, because no cache can be "
            "written: set NUMBA_CACHE_DIR to a writable folder",
            logging.WARNING,
        )

    def child_failed(self) -> None:
        self._say_once(
            "a process that was compiling kernels has failed, so play pauses while M2 does that",
            logging.WARNING,
        )

    def _say_once(self, message: str, level: int = logging.INFO) -> None:
        if message not in self._said:
            self._said.add(message)
            self._say(message, level)

    def _say(self, message: str, level: int = logging.INFO) -> None:
        self._said_s = time.monotonic()
        # Where logging is not set up, only a warning reaches stderr.
        log.log(level if log.isEnabledFor(level) else logging.WARNING, message)


progress = Progress()
