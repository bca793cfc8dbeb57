"""What a hangup does to a process that waits on `stop_on_signals`."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")

WAITER = """
from m2sim.runtime import process

async def wait():
    stop = process.stop_on_signals(lambda: print("reloaded", flush=True))
    print("ready", flush=True)
    await stop.wait()
    print("stopped")

process.run(wait())
"""


@pytest.mark.parametrize("closes_terminal", [False, True])
def test_a_hangup_reloads_unless_the_terminal_has_closed(closes_terminal):
    window, terminal = os.openpty()
    command = [sys.executable, "-c", WAITER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as waiter:
        os.close(terminal)
        assert waiter.stdout.readline() == "ready\n"
        if closes_terminal:
            os.close(window)
        waiter.send_signal(signal.SIGHUP)
        heard = waiter.stdout.readline()
        if not closes_terminal:
            waiter.terminate()
            waiter.wait()
            os.close(window)
    assert (heard, waiter.returncode) == ("stopped\n" if closes_terminal else "reloaded\n", 0)
