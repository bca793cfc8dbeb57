"""Plays and searches, and prints all the results: python -m tests.runtime.every_kernel"""

from random import Random

import numpy as np

from m2sim.definitions import MapDef, MonsterKind, Npc, Place, Spawn, WorldDef
from m2sim.paths import DistanceTable, LayeredRouter, Router, Trace
from m2sim.paths.window import MAX_STEPS, search_windows
from m2sim.protocol import CLASSIC
from m2sim.server.visibility_encoder import VisibilityEncoder
from m2sim.simulation import Simulation
from m2sim.terrain import Grid
from m2sim.world.events import Look

WIDTH, HEIGHT = 300, 14  # a cell's x does not fit a byte, nor its square 16 bits


def terrain(seed, slow=0.1):
    walls, marsh, door = np.random.default_rng(seed).random((3, HEIGHT, WIDTH))
    return Grid(walls < 0.22, slow=marsh < slow, door_numbers=door < 0.02)


def play(seed):
    random, middle = Random(seed), Place("a", (270, 7))
    kinds = [
        MonsterKind("Wolf", hp=30, step_ms=200, rest_after_steps=3, rest_ms=300),
        MonsterKind("Deer", hostile=False),
        MonsterKind("Tree", mobile=False),
    ]
    world = WorldDef(
        {"a": MapDef("a", "a", "a")},
        lambda _: terrain(seed),
        [middle],
        spawns=[Spawn(middle, kind, 25, 12) for kind in kinds],
        npcs=[Npc("Guard", middle, waypoints=((250, 3), (290, 9)))],
    )
    sim = Simulation(world, {"anticheat.kick": False})
    sim._now_ms = 2**33  # a server that has been up for 100 days
    players = [sim.join(name, at=(random.randrange(250, WIDTH), 7)) for name in "abc"]
    for step in range(30):
        for player in players:
            random.choice([player.walk, player.run, player.run, player.hit])(random.randrange(8))
            player.open_door(player.cell[0] + 1, player.cell[1])
        if step % 10 == 9:
            sim.move_player(random.choice("abc"), random.randrange(220, WIDTH), 7)
        sim.advance(700)
        yield sim.monsters
    yield from sim.events


def search(seed):
    for slow in (0, 0.1):  # only a map without slow ground gets a subgoal graph
        grid = terrain(seed, slow)
        grid = Grid(grid.solid[:, :40], slow=grid.slow[:, :40])
        start, goal = grid.nearest_free((1, 7)), grid.nearest_free((38, 7))
        plain = [Router(grid, True, estimate=name) for name in ("manhattan", "euclidean")]
        for router in (Router(grid, True), LayeredRouter(grid, True), *plain):
            route = router.find(start, goal)
            yield route.cost, route.expanded, route.cells
            router.find(start, goal, trace=(trace := Trace()))
            yield trace.events.tolist()
        yield DistanceTable(grid, {goal: 10**8}, True).steps_from(start)
    grid, queries = terrain(seed), np.array([[x, 3, x + 9, 11] for x in range(250, 290)], np.int16)
    steps, lengths = np.zeros((len(queries), MAX_STEPS), np.uint8), np.zeros(len(queries), np.int16)
    search_windows(grid.exits(True), grid.slow, grid.door_numbers, queries, steps, lengths)
    yield lengths.tolist(), steps[:, :20].tolist()


def encode():
    encoder = VisibilityEncoder(CLASSIC)
    encoder.learn(1, "Wolf", Look(19, 100, light=3))
    updates = np.array([[kind, 2**31 - 5, 1, 999, 777, 7] for kind in range(12)], np.int32)
    yield encoder.encode(updates).tobytes()


def results():
    return [repr(result) for part in (play(1), search(1), encode()) for result in part]


if __name__ == "__main__":
    print(*results(), sep="\n")
