"""Puts monsters on one map, removes the dead, and brings them back on their spawn's timer."""

from collections.abc import Callable, Collection
from functools import partial
from random import Random

import numpy as np

from m2sim.definitions import MonsterKind, Spawn
from m2sim.terrain import Cell
from m2sim.world.events import UpdateKind
from m2sim.world.maps.occupancy import Occupancy
from m2sim.world.maps.room import RoomFinder
from m2sim.world.monsters.ai import Monster, MonsterAI
from m2sim.world.timers import Timers

CORPSE_MS = 10_000
MIN_RESPAWN_MS = 1000
CLUSTER_RADIUS = 10
BLIND_PICKS = 40  # cheaper than listing a large square's free cells, and nearly always enough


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

    def spawn_batch(self, spawn: Spawn, count: int, now_ms: int) -> None:
        """Those for whom there is no room try again when the spawn's timer comes round."""
        centre, radius = spawn.place.cell, spawn.radius
        if radius > CLUSTER_RADIUS and self._random.randrange(100) < spawn.cluster_percent:
            centre, radius = self._pick(centre, radius) or centre, CLUSTER_RADIUS
        while count and (cell := self._pick(centre, radius) or self._room.vacant_near(centre)):
            self.add(spawn.kind, cell, now_ms, spawn)
            count -= 1
        if count:
            self._respawn_later(spawn, count, now_ms)

    def add(
        self, kind: MonsterKind, cell: Cell, now_ms: int, spawn: Spawn | None = None
    ) -> Monster:
        monster = Monster(self._new_id(), kind, spawn)
        self._occupancy.add(monster, cell, self._random.randrange(8))
        self._ai.add(monster, now_ms, self._random)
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
        self._timers.at(due_ms, partial(self.spawn_batch, spawn, count))

    def _pick(self, centre: Cell, radius: int) -> Cell | None:
        """A random vacant cell in the part of the square that is on the map."""
        occupancy, random = self._occupancy, self._random
        left, right = max(centre[0] - radius, 0), min(centre[0] + radius + 1, occupancy.grid.width)
        top, bottom = max(centre[1] - radius, 0), min(centre[1] + radius + 1, occupancy.grid.height)
        if left >= right or top >= bottom:
            return None
        for _ in range(BLIND_PICKS):
            cell = random.randrange(left, right), random.randrange(top, bottom)
            if occupancy.is_vacant(cell) and cell not in self._start_points:
                return cell
        square = np.s_[top:bottom, left:right]
        vacant = np.flatnonzero(~occupancy.grid.solid[square] & (occupancy.standing[square] == 0))
        if not len(vacant):
            return None
        dy, dx = divmod(vacant.item(random.randrange(len(vacant))), right - left)
        return left + dx, top + dy
