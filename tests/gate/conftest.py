import asyncio
import contextlib
import sys

import pytest

from tests.gate.sockets import FakeM2, GateProcess


@pytest.fixture
async def m2():
    fake = FakeM2()
    await fake.listen()
    yield fake
    fake.die()


@pytest.fixture
async def start_gate(m2):
    """Starts `python -m gate` against the fake M2, and by default waits until it is ready."""
    started = []

    async def start(*arguments, stdin=b"", ready=True, python=("-m", "gate"), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        defaults = ["--m2", f"127.0.0.1:{m2.port}", "--port", "0"]
        process = await asyncio.create_subprocess_exec(
            sys.executable, *python, *defaults, *arguments, **pipes, **options
        )
        process.stdin.write(stdin)
        started.append(gate := GateProcess(process))
        if ready:
            await gate.ready()
        return gate

    yield start
    for gate in started:
        with contextlib.suppress(ProcessLookupError):
            gate.process.kill()
        await gate.process.communicate()
        for writer in gate.writers:
            writer.close()
