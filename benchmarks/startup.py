"""How soon a server answers, and what it takes at rest.

python -m benchmarks.startup                  time to `ready`, memory and idle CPU
python -m benchmarks.startup first [FOLDER]   time to the first answered move

The first move is timed for `m2sim serve` and for the pytest fixture, with an empty kernel cache and
with a full one. FOLDER is another checkout of m2sim, such as the last release, which takes turns
with this one. Both run on this Python.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.packs import unpacked
from m2sim.bundled import DEFAULT_WORLD
from m2sim.client import Client
from m2sim.runtime.child import Child, running

PACK = "mirserver-1.76"
STARTS = 5
SETTLE_S = 2
IDLE_S = 10
COLD_TURNS, WARM_TURNS = 3, 9
MAX_COLD_RATIO, MAX_WARM_RATIO = 0.333, 1.05  # the same checkout twice differs by a few percent

FIXTURE_TEST = """
import asyncio, pathlib, time
from m2sim.client import Client

def test_first_move(m2sim_server):
    server = m2sim_server("P.....M")

    async def move():
        async with await Client.connect(server.host, server.port, "a", world=server.world) as it:
            assert (await it.walk(2)).accepted
            pathlib.Path("answered").write_text(str(time.time()))

    asyncio.run(move())
"""


class Figure(NamedTuple):
    name: str
    value: float
    target: float
    unit: str


def at_rest() -> None:
    _start_s(DEFAULT_WORLD)  # fills the caches
    missed = _report(_median_start("default world", DEFAULT_WORLD, target_s=2))
    with unpacked(PACK) as folder:
        missed |= _report(_median_start(PACK, folder, target_s=5))
        with running(["serve", "--port=0", f"--world={folder}"]) as server:
            missed |= _report(*asyncio.run(_idle(server, folder)))
    if missed:
        sys.exit("A target was missed.")


def first_move(other: Path | None) -> None:
    checkouts, missed = [Path(__file__).parents[1], *filter(None, [other])], False
    for start in _serve_s, _fixture_s:
        for is_cold, turns, target in (
            (True, COLD_TURNS, MAX_COLD_RATIO),
            (False, WARM_TURNS, MAX_WARM_RATIO),
        ):
            name = f"{start.__name__.split('_')[1]}, {'empty' if is_cold else 'full'} cache"
            if not is_cold:
                for checkout in checkouts:
                    start(_environ(checkout) | {"M2SIM_M2_WAIT_FOR_KERNELS": "true"})
            rounds = [[_turn_s(start, it, is_cold) for it in checkouts] for _ in range(turns)]
            for checkout, times_s in zip(checkouts, zip(*rounds, strict=True), strict=True):
                median_s, spread = statistics.median(times_s), (min(times_s), max(times_s))
                print(f"{name:22}{median_s:6.2f} s ({spread[0]:.2f} to {spread[1]:.2f})", checkout)
            if other:
                ratio = statistics.median(own_s / other_s for own_s, other_s in rounds)
                missed |= _report(Figure(f"{name}: median of {turns}", ratio, target, "times"))
    if missed:
        sys.exit("A target was missed.")


def _environ(checkout: Path) -> dict[str, str]:
    """As a user starts it, with the cache that lies in the checkout."""
    plain = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    return plain | {"PYTHONPATH": str(checkout.resolve()), "M2SIM_M2_WAIT_FOR_KERNELS": "false"}


def _turn_s(start: Callable[[dict[str, str]], float], checkout: Path, is_cold: bool) -> float:
    with tempfile.TemporaryDirectory() as empty:
        return start(_environ(checkout) | ({"NUMBA_CACHE_DIR": empty} if is_cold else {}))


def _serve_s(environ: dict[str, str]) -> float:
    async def move(gate: tuple[str, int]) -> float:
        async with await Client.connect(*gate, "first") as client:
            await client.walk(2)
            return time.perf_counter() - started_s

    started_s = time.perf_counter()
    with running(["serve", "--port=0"], environ=environ) as server:
        return asyncio.run(move(server.addresses["gate"]))


def _fixture_s(environ: dict[str, str]) -> float:
    """From the start of pytest."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(FIXTURE_TEST)
        command, started_s = [sys.executable, "-m", "pytest", "-q"], time.time()
        subprocess.run(command, cwd=folder, env=environ, capture_output=True, check=True)
        return float(Path(folder, "answered").read_text()) - started_s


def _report(*figures: Figure) -> bool:
    """True if any is over its target."""
    for name, value, target, unit in figures:
        print(f"{name:44}{value:7.2f} {unit:11} (target {target})", flush=True)
    return any(figure.value > figure.target for figure in figures)


def _start_s(world: Path) -> float:
    started_s = time.perf_counter()
    with running(["serve", "--port=0", f"--world={world}"]):
        return time.perf_counter() - started_s


def _median_start(name: str, world: Path, target_s: float) -> Figure:
    median_s = statistics.median(_start_s(world) for _ in range(STARTS))
    return Figure(f"{name}: ready, median of {STARTS}", median_s, target_s, "s")


async def _idle(server: Child, world: Path) -> list[Figure]:
    m2 = psutil.Process(server.process.pid)
    processes = [m2, *m2.children()]
    empty = await _usage("nobody", processes)
    async with await Client.connect(*server.addresses["gate"], "idler", world=world) as client:
        occupied = await _usage("one player", processes)
        await client.turn(0)  # raises if the player did not stay
    return empty + occupied


async def _usage(who: str, processes: list[psutil.Process]) -> list[Figure]:
    """Of M2 and the gate together."""

    def cpu_s() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    await asyncio.sleep(SETTLE_S)
    before_s, started_s = cpu_s(), time.perf_counter()
    await asyncio.sleep(IDLE_S)
    percent = 100 * (cpu_s() - before_s) / (time.perf_counter() - started_s)
    resident_mb = sum(process.memory_info().rss for process in processes) / 1e6
    return [
        Figure(f"{PACK}, {who}: resident memory", resident_mb, 500, "MB"),
        Figure(f"{PACK}, {who}: CPU", percent, 5, "% of a core"),
    ]


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            at_rest()
        case ["first"]:
            first_move(None)
        case ["first", folder] if Path(folder, "m2sim").is_dir():
            first_move(Path(folder))
        case _:
            sys.exit(__doc__)
