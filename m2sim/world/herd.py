"""The minds of one map's living monsters, in arrays whose rows match the zone's `bodies`."""

from random import Random
from typing import NamedTuple

import numpy as np

from m2sim.paths.kernel import Ints
from m2sim.paths.window import MAX_STEPS, NO_PATH, search_windows, window_origin
from m2sim.settings.rules import Monsters
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead
from m2sim.world.actors import Monster, Player
from m2sim.world.chase import DOZE_MS, MIND, Mode, think
from m2sim.world.zone import Zone

RETRY_STEPS = 3  # after a search that finds nothing, it takes this many turns before the next
DEED_FIELDS, SEARCH_FIELDS = 4, 6  # see `think`


class Pursuit(NamedTuple):
    """What a monster is up to, for people to look at."""

    mode: Mode
    target_id: int  # 0 if none
    window: Cell | None  # the top left cell of the window in which its path was found
    path: list[Cell]


class Herd:
    def __init__(self, zone: Zone, rules: Monsters) -> None:
        self._zone = zone
        self._rules = rules
        self._minds = np.zeros(0, MIND)
        self._paths = np.zeros((0, MAX_STEPS), np.uint8)
        self._deeds = np.zeros((0, DEED_FIELDS), np.int32)
        self._searches = np.zeros((rules.searches_per_tick, SEARCH_FIELDS), np.int32)
        self._first_row = 0
        self.search_count = 0

    def add(self, monster: Monster, now_ms: int, random: Random) -> None:
        if monster.row >= len(self._minds):
            self._grow(len(self._zone.bodies))
        kind = monster.kind
        self._minds[monster.row] = 0
        mind = self._minds[monster.row]
        mind["mode"], mind["hostile"], mind["mobile"] = Mode.DOZING, kind.hostile, kind.mobile
        mind["home_x"], mind["home_y"] = monster.cell
        mind["step_ms"] = kind.step_ms or self._rules.step_ms
        mind["rest_after_steps"], mind["rest_ms"] = kind.rest_after_steps, kind.rest_ms
        mind["due_ms"] = now_ms + random.randrange(DOZE_MS)
        mind["luck"] = random.randrange(1, 2**31 - 1)

    def remove(self, monster: Monster) -> None:
        self._minds[monster.row] = 0

    def provoke(self, monster: Monster, attacker: Player, now_ms: int) -> None:
        """Even a peaceful kind turns on whoever strikes it, unless it is after someone else."""
        mind = self._minds[monster.row]
        if not mind["target_id"]:
            mind["target_row"], mind["target_id"] = attacker.row, attacker.id
            mind["progress_ms"], mind["forgive_ms"] = now_ms, 0

    def tick(self, now_ms: int) -> None:
        if not len(self._minds):
            return
        zone, rules = self._zone, self._rules
        deed_count, search_count, self._first_row = think(
            now_ms,
            (rules.sight, rules.give_up, rules.swing_ms),
            zone.grid.exits(zone.corner_cutting),
            zone.grid.slow,
            zone.standing,
            zone.bodies,
            self._minds,
            self._paths,
            self._first_row,
            self._deeds,
            self._searches,
        )
        if search_count:
            self._search(search_count, now_ms)
        zone.report(self._deeds[:deed_count])

    def _search(self, count: int, now_ms: int) -> None:
        zone, minds, queries = self._zone, self._minds, self._searches[:count]
        steps, lengths = np.empty((count, MAX_STEPS), np.uint8), np.empty(count, np.int32)
        exits = zone.grid.exits(zone.corner_cutting)
        search_windows(exits, zone.grid.slow, zone.standing, queries, steps, lengths)
        self.search_count += count
        found = lengths != NO_PATH
        rows, failed = queries[found, -1], queries[~found, -1]
        self._paths[rows] = steps[found]
        minds["path_length"][rows], minds["path_at"][rows] = lengths[found], 0
        for column, name in enumerate(("searched_x", "searched_y", "goal_x", "goal_y")):
            minds[name][rows] = queries[found, column]
        # One that could not get round the crowd keeps its old path, and queues behind it.
        minds["search_ms"][failed] = now_ms + RETRY_STEPS * minds["step_ms"][failed]

    def _grow(self, size: int) -> None:
        more = size - len(self._minds)
        self._minds = np.concatenate([self._minds, np.zeros(more, MIND)])
        self._paths = np.concatenate([self._paths, np.zeros((more, MAX_STEPS), np.uint8)])
        self._deeds = np.zeros((size, DEED_FIELDS), np.int32)

    # Looking on

    def modes(self) -> Ints:
        """The `Mode` of each row of the zone's `bodies`."""
        return np.pad(self._minds["mode"], (0, len(self._zone.bodies) - len(self._minds)))

    def mode_of(self, monster: Monster) -> Mode:
        return Mode(self._minds["mode"].item(monster.row))

    def count_by_mode(self) -> dict[Mode, int]:
        counts = np.bincount(self._minds["mode"], minlength=len(Mode)).tolist()
        return {mode: counts[mode] for mode in Mode if mode is not Mode.ABSENT}

    def pursuit(self, monster: Monster) -> Pursuit:
        mind, mode = self._minds[monster.row], self.mode_of(monster)
        window, path = None, [monster.cell]
        if mode is Mode.ASTAR and mind["path_length"]:
            ends = (int(mind[name]) for name in ("searched_x", "searched_y", "goal_x", "goal_y"))
            window = window_origin(*ends)
            for direction in self._paths[monster.row, mind["path_at"] : mind["path_length"]]:
                path.append(ahead(path[-1], direction))
        return Pursuit(mode, int(mind["target_id"]), window, path[1:])
