"""Work that grows with the world, in CPU time: python -m benchmarks.large_worlds

For what runs on M2's loop, the figure is the longest time for which it holds the loop.
"""

import gc
import sys
import time
from contextlib import suppress
from random import Random

import numpy as np

from m2sim.client import NavigationError
from m2sim.client.autowalk.journey import Journey
from m2sim.client.maps import ClientMaps, Surroundings
from m2sim.client.state import ClientState
from m2sim.definitions import MapDef, MonsterKind, Npc, Place, Portal, Spawn, WorldDef
from m2sim.protocol import CLASSIC
from m2sim.settings.model import Settings
from m2sim.terrain import Grid
from m2sim.world.commands import Join, Relocate, Tick
from m2sim.world.landmarks import LandmarkDistances
from m2sim.world.world import World

SIDE = 1000
WALLED_IN, IN_THE_WALL = (950, 950), (903, 950)
LONGEST_TARGET_MS = 250
GROWTH_TARGET = 15  # for ten times the maps


def cpu_ms(function, *arguments):
    started_s = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - started_s)


def large_world(**lists):
    """A small start map, and a large one with a vault in its corner."""
    walls = np.zeros((SIDE, SIDE), bool)
    walls[900:904, 900:] = walls[900:, 900:904] = True
    grids = {"small": walls[:9, :9], "large": walls}
    maps = {id: MapDef(id, id, id) for id in grids}
    return WorldDef(maps, lambda id: Grid(grids[id]), [Place("small", (1, 1))], **lists)


def visit(definition, ticks):
    """The time of the arrival on the large map, and of each tick after it."""
    world = World(definition, Settings())
    world.prepare()
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)  # as M2 has it
    world.handle(Join(1, "ann"), 0)
    arrival_ms = cpu_ms(world.handle, Relocate(1, "large", 1, 1), 0)
    return arrival_ms, [cpu_ms(world.handle, Tick(), 20 * tick) for tick in range(ticks)]


def walk_order(goal):
    """The time of each call, until the first step or the failure."""
    door = Place("large", (5, 5)), Place("small", (5, 5))
    world = large_world(portals=[Portal(*door), Portal(*door[::-1])])
    client_maps = ClientMaps(world, Settings().movement)
    state = ClientState(lambda _: None, CLASSIC, client_maps)
    state.surroundings = Surroundings(client_maps, "large", client_maps.grid("large"))
    journey, times_ms, steps = Journey(state, Place("large", goal)), [], []
    with suppress(NavigationError):
        while not steps or getattr(steps[-1], "is_planning", False):
            times_ms.append(cpu_ms(lambda: steps.append(journey.next_step())))
    return times_ms


def landmark_ms(map_count):
    """Maps of 10x10 cells, each with 10 portals to others at random."""
    random, ids = Random(1), [str(number) for number in range(map_count)]
    portals = [
        Portal(Place(id, (x, 0)), Place(random.choice(ids), (x, 9)))
        for id in ids
        for x in range(10)
    ]
    maps, here = {id: MapDef(id, id, id) for id in ids}, Place("0", (5, 5))
    world = WorldDef(maps, lambda _: Grid(np.zeros((10, 10), bool)), [here], portals)
    return cpu_ms(LandmarkDistances, here, world, Settings().movement)


def main():
    guard = Npc("Guard", Place("large", (9, 9)), waypoints=(WALLED_IN, (9, 9)))
    spawn = Spawn(Place("large", (500, 500)), MonsterKind("Wolf"), SIDE, 200_000)
    arrival_ms, populating_ms = visit(large_world(spawns=[spawn]), 900)
    longest_ms = {
        "a first visit to 1000x1000 cells with 200,000 monsters": arrival_ms,
        "the ticks that then make those monsters": max(populating_ms),
        "a patrol with a walled-in waypoint": max(visit(large_world(npcs=[guard]), 500)[1]),
        "a walk order to a walled-in cell": max(walk_order(WALLED_IN)),
        "a walk order into the vault's wall": max(walk_order(IN_THE_WALL)),
    }
    for name, ms in longest_ms.items():
        print(f"{name:56}{ms:7.1f} ms")
    few_ms, many_ms = landmark_ms(200), landmark_ms(2000)
    print(f"a landmark: {few_ms:.0f} ms with 200 maps, {many_ms:.0f} ms with 2,000")
    if max(longest_ms.values()) > LONGEST_TARGET_MS or many_ms > GROWTH_TARGET * few_ms:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
