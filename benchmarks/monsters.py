"""What monsters cost the world, on a virtual clock and in CPU time: python -m benchmarks.monsters

It counts the ticks: every decision and search, and finding who sees each step. Encoding and
sending what they see is in `m2sim bench`.
"""

import gc
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from m2sim.bench.field import Plots
from m2sim.definitions import MapDef, MonsterKind, Place, Spawn, WorldDef
from m2sim.formats.world import load_world
from m2sim.settings.model import Settings
from m2sim.terrain import Grid
from m2sim.world.commands import Act, ActBatch, Join, Tick, Verb
from m2sim.world.queries import Mode
from m2sim.world.world import World

STEP_MS = 610
DOZING_TARGET_CORES = 0.1


class Run:
    """Each player steps to and fro."""

    def __init__(self, definition, players, tick_ms):
        self.world, self.tick_ms, self.now_ms = World(definition, Settings()), tick_ms, 0
        self.world.prepare()
        for number in range(1, players + 1):
            self.handle(Join(number, f"p{number}"))
        self.homes = {player.id: player.cell for player in self.world.query.players()}
        gc.freeze()

    def handle(self, command):
        return self.world.handle(command, self.now_ms)

    def ticks_s(self, seconds):
        """The CPU time of each tick."""
        times_s, ids, slots = [], list(self.homes), STEP_MS // self.tick_ms + 1
        for _ in range(int(seconds * 1000) // self.tick_ms):
            self.now_ms += self.tick_ms
            movers = ids[self.now_ms // self.tick_ms % slots :: slots]
            self.handle(ActBatch(list(map(self._step, movers))))
            started_s = time.process_time()
            self.handle(Tick())
            times_s.append(time.process_time() - started_s)
        return times_s

    def cores(self, seconds):
        return sum(self.ticks_s(seconds)) / seconds

    def _step(self, player_id):
        (x, y), cell = self.homes[player_id], self.world.query.player(player_id).cell
        return Act(player_id, Verb.WALK, x + (cell == (x, y)), y)


def dozing():
    """As densely on each map, so that as many are near the player."""
    for count, side in ((20_000, 316), (200_000, 1000)):
        middle = Place("a", (side // 2, side // 2))
        spawn = Spawn(middle, MonsterKind("Wolf"), side, count)
        maps, walls = {"a": MapDef("a", "a", "a")}, np.zeros((side, side), bool)
        run = Run(WorldDef(maps, lambda _, w=walls: Grid(w), [middle], spawns=[spawn]), 1, 20)
        cores, modes = run.cores(20), run.world.query.stats().monsters
        print(f"{count:,} monsters, {modes[Mode.DOZING]:,} dozing, one player: {cores:.4f} cores")
    return cores <= DOZING_TARGET_CORES


def chasing():
    with tempfile.TemporaryDirectory() as folder:
        run = Run(load_world(Plots(10_000, 50_000).write(Path(folder))).definition, 10_000, 5)
    run.ticks_s(3)
    before = run.world.query.stats().searches
    cores, stats = run.cores(5), run.world.query.stats()
    pursuing = stats.monsters[Mode.ASTAR] + stats.monsters[Mode.STRAIGHT]
    print(
        f"10,000 players, 50,000 monsters ({pursuing:,} in pursuit, "
        f"{stats.monsters[Mode.SWINGING]:,} swinging, {(stats.searches - before) // 5:,} searches "
        f"a second): {cores:.3f} cores"
    )
    for late_ms in (100, 1000, 10_000):
        run.now_ms += late_ms
        longest_ms = 1000 * max(run.ticks_s(1))
        print(f"  the longest tick after one that is {late_ms:,} ms late: {longest_ms:.1f} ms")


def main():
    is_met = dozing()
    chasing()
    if not is_met:
        sys.exit(f"Dozing monsters took more than {DOZING_TARGET_CORES} cores.")


if __name__ == "__main__":
    main()
