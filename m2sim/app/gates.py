"""The gate processes of `m2sim serve`. Each stops when its stdin closes, however we end."""

import asyncio
import contextlib
import logging
import socket
import subprocess
import sys
from collections.abc import Iterator, Sized

from m2sim.errors import UserError
from m2sim.runtime.process import bind
from m2sim.settings.model import Settings

log = logging.getLogger(__name__)

POLL_S = 0.1
LINK_POLL_S, LINK_WAIT_S = 0.02, 5
STOP_WAIT_S = 8


class Gates:
    def __init__(self, processes: list[subprocess.Popen[bytes]]) -> None:
        self._processes = processes

    async def ready(self) -> str:
        """The address that clients play through, once every gate listens on it."""
        address = ""
        for process in self._processes:
            assert process.stdout
            words = (await asyncio.to_thread(process.stdout.readline)).decode().split()
            if words[:1] != ["ready"]:
                raise UserError("the gate did not start.")
            address = words[1].removeprefix("gate=")
        return address

    async def linked(self, links: Sized) -> None:
        """Waits for all to be among M2's `links`. They hang up on a slow start, and dial again."""
        for _ in range(round(LINK_WAIT_S / LINK_POLL_S)):
            await asyncio.sleep(LINK_POLL_S)  # first, so that M2 notices those who have hung up
            if len(links) >= len(self._processes):
                return

    async def watch(self) -> None:
        """Returns when no gate is left."""
        running = set(self._processes)
        while running:
            await asyncio.sleep(POLL_S)
            for process in [process for process in running if process.poll() is not None]:
                running.remove(process)
                log.error("gate process %d ended with status %d", process.pid, process.returncode)

    async def stop(self) -> None:
        """Each tells its clients and hangs up, while M2 is still there to see them off."""
        await asyncio.gather(*(asyncio.to_thread(_stop, process) for process in self._processes))


@contextlib.contextmanager
def running_gates(settings: Settings, m2_address: str, count: int) -> Iterator[Gates]:
    if count > 1 and not hasattr(socket, "SO_REUSEPORT"):
        raise UserError("--gates: this system cannot share a port between processes. Use one gate.")
    # Binding once here names a busy port before anything starts, and settles a shared port 0.
    with bind(settings.gate.host, settings.gate.port, "gate.port") as probe:
        port = probe.getsockname()[1] if count > 1 else settings.gate.port
    command = [sys.executable, "-P", "-m", "gate", "--child", f"--m2={m2_address}"]
    command += [f"--port={port}", *["--share-port"] * (count > 1)]
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for _ in range(count):
            # In a group of its own a gate misses Ctrl-C, and stays to deliver our goodbyes.
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # for Windows
            )
            processes.append(process)
            assert process.stdin
            process.stdin.write(settings.model_dump_json().encode() + b"\n")
            process.stdin.flush()
        yield Gates(processes)
    finally:
        for process in processes:
            _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.stdout and process.stdout.closed:
        return
    try:
        process.communicate(timeout=STOP_WAIT_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
