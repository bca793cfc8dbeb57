"""Garbage collection in steps that are too short to delay a move.

Python collects when allocations outrun frees. A busy server frees as much as it allocates, so its
young objects pile up unexamined, and the collection that comes at last takes 100 ms. Here the
young ones are examined often, while they are few.

To examine all of them takes 0.2 s with 10,000 players, and finds next to nothing, since a player
who leaves is in no cycle. So that is done only if the heap has grown, and the load has not.
"""

import asyncio
import gc
import sys
from collections.abc import Callable

YOUNG_EVERY_S = 0.1
STEPS_BETWEEN_CHECKS = 3000
GROWTH_FOR_FULL = 1.5


async def collect_in_steps(load: Callable[[], int]) -> None:
    """`load` counts the things that rightly take memory."""
    gc.freeze()  # numba and the world's definition stay for good, and need not be walked
    gc.disable()
    try:
        live_blocks, peak_load = sys.getallocatedblocks(), load()
        while True:
            for _ in range(STEPS_BETWEEN_CHECKS):
                await asyncio.sleep(YOUNG_EVERY_S)
                gc.collect(1)
            if load() > peak_load:
                live_blocks, peak_load = max(sys.getallocatedblocks(), live_blocks), load()
            elif sys.getallocatedblocks() > live_blocks * GROWTH_FOR_FULL:
                gc.collect()
                live_blocks = sys.getallocatedblocks()
    finally:
        gc.enable()
