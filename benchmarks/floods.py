"""How long one client's flood delays a bystander, on a real server over loopback. About a minute.

python -m benchmarks.floods [SECONDS]

The bystander says a long Chinese line before each step, and logs in twice a second from the
flood's own address, through all three ports. A delay is the worst time under the flood, less the
median time without one. The flood comes from a process of its own.
"""

import asyncio
import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from m2sim.client import Client, Disconnected, log_in
from m2sim.formats.drawing import write_world
from m2sim.protocol import CLASSIC, CM, Message, frame
from m2sim.runtime.child import running

LIMIT_S = 0.5
MAX_DIALS = 20_000  # for each flood, so that closed sockets do not use up the machine's ports
PASSWORD = "secret99"
_LOGIN = Message(CM.IDPASSWORD, body=CLASSIC.encode_text(f"flooder/{PASSWORD}"))
FLOODS = {  # the port, the connections at once, and what each sends before it dials again
    "600 `!` on each of 40 connections": ("gate", 40, b"!" * 600),
    "90 logins on each of 220 connections": ("login", 220, frame(CLASSIC.pack(_LOGIN), 1) * 90),
}


async def flood(address, connections, data, seconds):
    """Returns the connections made and the frames that came back."""
    dials = frames = 0

    async def dial_again_and_again():
        nonlocal dials, frames
        while dials < MAX_DIALS:
            dials += 1
            with contextlib.suppress(ConnectionError):
                reader, writer = await asyncio.open_connection(*address)
                with contextlib.closing(writer):
                    writer.write(data)
                    while answer := await reader.read(65536):
                        frames += answer.count(b"!")
            await asyncio.sleep(seconds * connections / MAX_DIALS)  # so that the dials last

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await asyncio.gather(*(dial_again_and_again() for _ in range(connections)))
    return dials, frames


def run_flood(*arguments):
    return asyncio.run(flood(*arguments))


async def time_repeatedly(action, pause_s, until):
    """The seconds that each try took. One that was refused took for ever."""
    times_s = []
    while not until.done():
        started_s = time.perf_counter()
        try:
            await action()
            times_s.append(time.perf_counter() - started_s)
        except Disconnected as error:
            print(f"  the bystander failed: {error}")
            times_s.append(float("inf"))
        await asyncio.sleep(pause_s)
    return times_s


async def measure(addresses, world, seconds, pool):
    async def visit(name="visitor"):
        login = {"account": name, "password": PASSWORD, "world": world}
        await (await log_in(*addresses["login"], name, **login)).close()

    async def speak_and_step():
        await walker.say("好" * 200)
        assert (await walker.send_move(*next(cells))).accepted

    def watch(until):
        return asyncio.gather(
            time_repeatedly(speak_and_step, 0.6, until), time_repeatedly(visit, 0.5, until)
        )

    loop, cells, is_met = asyncio.get_running_loop(), itertools.cycle([(1, 0), (0, 0)]), True
    async with await Client.connect(*addresses["gate"], "walker", world=world) as walker:
        await asyncio.gather(visit(), visit("flooder"))  # registers both
        await loop.run_in_executor(pool, run_flood, None, 0, b"", 0)  # starts its process
        usual_s = list(map(statistics.median, await watch(asyncio.create_task(asyncio.sleep(4)))))
        print("no flood: a move takes {:.3f} s, a login {:.3f} s".format(*usual_s), flush=True)
        for name, (port, *load) in FLOODS.items():
            flooding = loop.run_in_executor(pool, run_flood, addresses[port], *load, seconds)
            watched = await watch(flooding)
            print("{}: {:,} dials, {:,} frames back".format(name, *await flooding))
            for what, times_s, median_s in zip(("moves", "logins"), watched, usual_s, strict=True):
                delay_s = max(times_s) - median_s
                is_met &= delay_s < LIMIT_S
                print(f"  {len(times_s)} {what}: worst delay {delay_s:.3f} s (limit {LIMIT_S} s)")
    return is_met


def main():
    seconds = int(sys.argv[1]) if sys.argv[1:] else 20
    with tempfile.TemporaryDirectory() as folder:
        world = write_world("P... .... P..P P..P", Path(folder) / "world")
        with (
            running(["serve", "--port=0", f"--world={world}", f"--data={folder}/data"]) as server,
            ProcessPoolExecutor(1, get_context("spawn")) as pool,
        ):
            is_met = asyncio.run(measure(server.addresses, world, seconds, pool))
    sys.exit(0 if is_met else "A flood delayed the bystander too long.")


if __name__ == "__main__":
    main()
