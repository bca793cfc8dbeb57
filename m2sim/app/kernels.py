"""Which kernels a server waits for when the cache lacks them.

Compiling them all takes several times as long as the rest of a start. So a small world is served
at once, by kernels that run as Python until child processes have compiled them. That is about a
hundred times slower, which does no harm while each call has little to do.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from m2sim import paths
from m2sim.runtime import compiler
from m2sim.world.world import World, warm_up

SMALL_WORLD_MONSTERS = 100


@contextmanager
def compiling_aside() -> Iterator[None]:
    """Enter this on M2's thread, before M2 is made."""
    paths.warm_up()  # one call may search a whole map, so these never run as Python
    with compiler.aside():
        yield


async def wait_if_needed(world: World) -> None:
    """Call this once M2 is made, and before `World.prepare`."""
    monsters = sum(spawn.count for spawn in world.definition.spawns)
    if world.settings.m2.wait_for_kernels or monsters > SMALL_WORLD_MONSTERS:
        await compiler.compiled(warm_up)
