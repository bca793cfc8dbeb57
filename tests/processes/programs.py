"""Real processes, each in a process group of its own, with their output kept in files."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
from collections import namedtuple

import psutil

from m2sim.runtime.process import parse_address

PATIENCE_S = 90  # a first start compiles the kernels
M2SIM = sys.executable, "-P", "-m", "m2sim"
M2GATE = sys.executable, "-P", "-m", "gate"

Address = namedtuple("Address", "host port")


async def eventually(condition):
    """The first true result of `condition`, which may be a coroutine function."""
    async with asyncio.timeout(PATIENCE_S):
        while True:
            result = condition()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.05)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def http_get(address, path, *headers):
    """The status and the body."""
    reader, writer = await asyncio.open_connection(*address)
    with contextlib.closing(writer):
        writer.write("\r\n".join([f"GET {path} HTTP/1.0", *headers, "", ""]).encode())
        head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    return int(head.split()[1]), body


class Program:
    def __init__(self, command, folder, env=os.environ, **options):
        self._out, self._err = folder / "stdout", folder / "stderr"
        self._children = []
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
                env={"M2SIM_M2_WAIT_FOR_KERNELS": "true", **env},  # so its only children are gates
                **options,
            )

    @property
    def out(self):
        return self._out.read_text(encoding="utf-8")

    @property
    def log(self):
        return self._err.read_text(encoding="utf-8", errors="replace")

    async def _running_until(self, condition):
        await eventually(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.log

    async def ready(self):
        await self._running_until(lambda: "\n" in self.out)
        pairs = (word.split("=") for word in self.out.splitlines()[0].split()[1:])
        self.addresses = {name: Address(*parse_address(address)) for name, address in pairs}
        self._children = psutil.Process(self.process.pid).children(recursive=True)
        return self

    @property
    def children(self):
        """Those that it had when it became ready and that still run."""
        return [child for child in self._children if not is_gone(child)]

    async def logged(self, text, times=1):
        await self._running_until(lambda: self.log.count(text) >= times)

    async def census(self):
        """M2's count of gates and players."""
        return json.loads((await http_get(self.addresses["console"], "/healthz"))[1])

    async def status(self):
        await eventually(lambda: self.process.poll() is not None)
        return self.process.returncode

    def signal_group(self, number):
        """As a terminal does."""
        os.killpg(self.process.pid, number)

    def kill(self):
        if self.process.poll() is None:
            self.signal_group(signal.SIGKILL)
        self.process.wait()
        for child in self.children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()


@contextlib.contextmanager
def launcher(tmp_path_factory):
    """Gives a function that starts a `Program`. On leaving, whatever still runs is killed."""
    with contextlib.ExitStack() as programs:

        def launch(*command, **options):
            program = Program(command, tmp_path_factory.mktemp("output"), **options)
            programs.callback(program.kill)
            return program

        yield launch
