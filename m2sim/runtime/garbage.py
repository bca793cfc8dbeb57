"""Garbage collection in steps that are too short to delay a move.

Python collects when allocations outrun frees. A busy server frees as much as it allocates, so its
young objects pile up unexamined, and the collection that comes at last takes 100 ms. Here the
young ones are examined often, while they are few, and all of them only when the heap has grown.
"""

import asyncio
import gc
import sys

YOUNG_EVERY_S = 0.1
STEPS_BETWEEN_CHECKS = 3000  # a full collection holds the loop for 0.4 s with 10,000 players
GROWTH_FOR_FULL = 1.5


async def collect_in_steps() -> None:
    gc.freeze()  # numba and the world's definition stay for good, and need not be walked
    gc.disable()
    try:
        live_blocks = sys.getallocatedblocks()
        while True:
            for _ in range(STEPS_BETWEEN_CHECKS):
                await asyncio.sleep(YOUNG_EVERY_S)
                gc.collect(1)
            if sys.getallocatedblocks() > live_blocks * GROWTH_FOR_FULL:
                gc.collect()
                live_blocks = sys.getallocatedblocks()
    finally:
        gc.enable()
