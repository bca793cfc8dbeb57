"""Time to `ready`, memory and idle CPU of `m2sim serve`: python -m benchmarks.startup"""

import asyncio
import statistics
import sys
import time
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


class Figure(NamedTuple):
    name: str
    value: float
    target: float
    unit: str


def main() -> None:
    _start_s(DEFAULT_WORLD)  # fills the caches
    missed = _report(_median_start("default world", DEFAULT_WORLD, target_s=2))
    with unpacked(PACK) as folder:
        missed |= _report(_median_start(PACK, folder, target_s=5))
        with running(["serve", "--port=0", f"--world={folder}"]) as server:
            missed |= _report(*asyncio.run(_at_rest(server, folder)))
    if missed:
        sys.exit("A target was missed.")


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


async def _at_rest(server: Child, world: Path) -> list[Figure]:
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
    main()
