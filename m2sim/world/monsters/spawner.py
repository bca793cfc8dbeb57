"""Puts monsters on one map, removes the dead, and brings them back on their spawn's timer."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from random import Random

import numpy as np

from m2sim.definitions import MonsterKind, Spawn
from m2sim.terrain import Cell
from m2sim.world.events import UpdateKind
from m2sim.world.maps.occupancy import Occupancy
from m2sim.world.maps.room import RoomFinder
from m2sim.world.monsters.ai import Monster, MonsterAI
from m2sim.world.monsters.quota import SPAWNS_PER_TICK, JobQueue, TickQuota
from m2sim.world.timers import Timers

CORPSE_MS = 10_000
MIN_RESPAWN_MS = 1000
CLUSTER_RADIUS = 10
BLIND_PICKS = 40  # random cells to try before listing the free ones, which is slower
CELLS_PER_SPAWN = 5000  # listing this many cells takes about as long as adding one monster


class Spawner:
    def __init__(
        self,
        occupancy: Occupancy,
        room: RoomFinder,
        ai: MonsterAI,
        timers: Timers,
        new_id: Callable[[], int],
        random: Random,
        start_points: Collection[Cell],
    ) -> None:
        self._occupancy = occupancy
        self._room = room
        self._ai = ai
        self._timers = timers
        self._new_id = new_id
        self._random = random
        self._start_points = start_points
        self._batches = JobQueue()
        self._crowded_out: list[tuple[Spawn, int]] = []  # until a tick sets their timers
        self._now_ms = 0

    @property
    def is_idle(self) -> bool:
        return not self._batches and not self._crowded_out

    def populate(self, spawns: list[Spawn], at_once: int | None) -> None:
        """With `at_once`, those beyond so many appear over the next ticks."""
        for spawn in spawns:
            self._batches.add(self._spawn_batch(spawn, spawn.count))
        self._batches.run(at_once or 0)
        while at_once is None and self._batches:
            self._batches.run(SPAWNS_PER_TICK)

    def tick(self, now_ms: int, quota: TickQuota) -> None:
        self._now_ms = now_ms
        quota.spawns = self._batches.run(quota.spawns)
        for spawn, count in self._crowded_out:
            self._respawn_later(spawn, count, now_ms)
        self._crowded_out.clear()

    def add(
        self, kind: MonsterKind, cell: Cell, now_ms: int, spawn: Spawn | None = None
    ) -> Monster:
        monster = Monster(self._new_id(), kind, spawn)
        self._occupancy.add(monster, cell, self._random.randrange(8))
        self._ai.add(monster, cell, self._random, now_ms)
        return monster

    def kill(self, monster: Monster, now_ms: int) -> None:
        self._ai.remove(monster)
        self._occupancy.show(monster, UpdateKind.DIE)
        if self._occupancy.lay_down(monster):
            self._timers.at(now_ms + CORPSE_MS, partial(self._remove_corpse, monster))
        else:
            self._occupancy.remove(monster)
        if monster.spawn:
            self._respawn_later(monster.spawn, 1, now_ms)

    def remove(self, monster: Monster, now_ms: int) -> None:
        self._ai.remove(monster)
        self._occupancy.remove(monster)
        if monster.spawn and monster.hp:  # a corpse's respawn is set already
            self._respawn_later(monster.spawn, 1, now_ms)

    def _remove_corpse(self, monster: Monster, now_ms: int) -> None:
        if self._occupancy.by_id.get(monster.id) is monster:
            self.remove(monster, now_ms)

    def _respawn_later(self, spawn: Spawn, count: int, now_ms: int) -> None:
        due_ms = now_ms + max(spawn.respawn_ms, MIN_RESPAWN_MS)
        self._timers.at(due_ms, lambda _: self._batches.add(self._spawn_batch(spawn, count)))

    def _spawn_batch(self, spawn: Spawn, count: int) -> Iterator[int]:
        """Those for whom there is no room try again when the spawn's timer comes round."""
        centre, radius = spawn.place.cell, spawn.radius
        if radius > CLUSTER_RADIUS and self._random.randrange(100) < spawn.cluster_percent:
            centre, cost = next(self._picks(centre, radius), (centre, 0))
            radius = CLUSTER_RADIUS
            yield cost
        picks = self._picks(centre, radius)
        for left in range(count, 0, -1):
            cell, cost = next(picks, None) or (self._room.vacant_near(centre), 2)
            if cell is None:
                self._crowded_out.append((spawn, left))
                return
            self.add(spawn.kind, cell, self._now_ms, spawn)
            yield cost

    def _picks(self, centre: Cell, radius: int) -> Iterator[tuple[Cell, int]]:
        """Random vacant cells in the part of the square that is on the map, each with its cost."""
        occupancy, random = self._occupancy, self._random
        left, right = max(centre[0] - radius, 0), min(centre[0] + radius + 1, occupancy.grid.width)
        top, bottom = max(centre[1] - radius, 0), min(centre[1] + radius + 1, occupancy.grid.height)
        if left >= right or top >= bottom:
            return
        misses = 0
        while misses < BLIND_PICKS:
            cell = random.randrange(left, right), random.randrange(top, bottom)
            if occupancy.is_vacant(cell) and cell not in self._start_points:
                yield cell, 1 + misses // 4
                misses = 0
            else:
                misses += 1
        square = np.s_[top:bottom, left:right]
        vacant = np.flatnonzero(~occupancy.grid.solid[square] & (occupancy.standing[square] == 0))
        cost = BLIND_PICKS // 4 + (right - left) * (bottom - top) // CELLS_PER_SPAWN
        for last in range(len(vacant) - 1, -1, -1):
            chosen = random.randrange(last + 1)
            dy, dx = divmod(vacant.item(chosen), right - left)
            vacant[chosen] = vacant[last]
            if occupancy.is_vacant((left + dx, top + dy)):
                yield (left + dx, top + dy), cost
                cost = 1
