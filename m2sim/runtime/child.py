"""`m2sim serve` or `m2sim m2` as a child process, for the demo, the benchmarks and the tests."""

import contextlib
import logging
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from m2sim.errors import UserError
from m2sim.runtime.process import parse_address

log = logging.getLogger(__name__)

STOP_WAIT_S = 15
PROGRESS_EVERY_S = 3


class Child:
    def __init__(self, process: subprocess.Popen[str], log_path: Path) -> None:
        self.process = process
        self._log_path = log_path
        self.ready_line = self._first_line()
        word, *listeners = self.ready_line.split() or [""]
        if word != "ready":
            last_line = (self.log.strip().splitlines() or ["it gave no reason"])[-1]
            raise UserError(f"the server did not start: {last_line.removeprefix('error: ')}")
        pairs = (listener.split("=") for listener in listeners)
        self.addresses = {name: parse_address(address) for name, address in pairs}

    def _first_line(self) -> str:
        """Meanwhile it passes on what the child says of its compiling, which may take a while."""
        assert self.process.stdout
        reader, shown = ThreadPoolExecutor(1), ""
        reading = reader.submit(self.process.stdout.readline)
        reader.shutdown(wait=False)
        while not wait([reading], PROGRESS_EVERY_S).done:
            news = re.findall("compiling the kernels.*", self.log)
            if news and news[-1] != shown:
                log.warning("%s", shown := news[-1])
        return reading.result()

    @property
    def log(self) -> str:
        return self._log_path.read_text(encoding="utf-8", errors="replace")


@contextlib.contextmanager
def running(
    arguments: Sequence[object], module: str = "m2sim", environ: Mapping[str, str] | None = None
) -> Iterator[Child]:
    """Run `python -m module arguments`, and wait for its ready line.

    Unless it is told otherwise, M2 compiles first, so that nobody measures kernels run as Python.
    """
    environ = {"M2SIM_M2_WAIT_FOR_KERNELS": "true", **(os.environ if environ is None else environ)}
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    with tempfile.TemporaryDirectory(prefix="m2sim-") as folder:
        log_path = Path(folder) / "log"
        with (
            log_path.open("wb") as errors,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environ
            ) as process,
        ):
            try:
                yield Child(process, log_path)
            finally:
                _stop(process)


def _stop(process: subprocess.Popen[str]) -> None:
    """Waits for its gates too. On Windows it is ended at once, and they still hold its log."""
    gates = []
    if process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            gates = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    try:
        process.wait(STOP_WAIT_S)
    except subprocess.TimeoutExpired:
        process.kill()
    psutil.wait_procs(gates, STOP_WAIT_S)
