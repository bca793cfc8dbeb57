"""Runs the turns of one map's living monsters. `chase` says what each of them decides."""

from random import Random
from typing import NamedTuple

import numpy as np

from m2sim.definitions import MonsterKind, Spawn
from m2sim.paths.window import MAX_STEPS, NO_PATH, search_windows, window_origin
from m2sim.runtime.jit import Ints
from m2sim.settings.rules import MonstersSettings
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead
from m2sim.world.events import Look
from m2sim.world.maps.occupancy import Actor, Occupancy
from m2sim.world.monsters.chase import AI_STATE, DOZE_MS, Mode, take_turns

RETRY_STEPS = 3  # after a search that finds nothing, it takes this many turns before the next
STEP_FIELDS, SEARCH_FIELDS = 4, 6  # see `take_turns`


class Monster(Actor):
    def __init__(self, id: int, kind: MonsterKind, spawn: Spawn | None) -> None:
        look = Look(kind.race_image, kind.appearance)
        super().__init__(id, kind.name, look, "monsters", max(kind.hp, 1))
        self.kind = kind
        self.spawn = spawn


class Pursuit(NamedTuple):
    """What a monster is doing."""

    mode: Mode
    hostile: bool
    target_id: int  # 0 if none
    window: Cell | None  # the top left cell of the window in which its path was found
    path: list[Cell]


class MonsterAI:
    def __init__(self, occupancy: Occupancy, rules: MonstersSettings) -> None:
        self._occupancy = occupancy
        self._rules = rules
        self._states = np.zeros(0, AI_STATE)
        self._paths = np.zeros((0, MAX_STEPS), np.uint8)
        self._steps = np.zeros((0, STEP_FIELDS), np.int32)
        self._searches = np.zeros((rules.searches_per_tick, SEARCH_FIELDS), np.int32)
        self._first_row = 0
        self._next_due_ms = 0
        self.search_count = 0

    def add(self, monster: Monster, now_ms: int, random: Random) -> None:
        if monster.row >= len(self._states):
            self._grow(len(self._occupancy.bodies))
        kind, self._next_due_ms = monster.kind, 0
        self._states[monster.row] = 0
        state = self._states[monster.row]
        state["mode"], state["hostile"], state["mobile"] = Mode.DOZING, kind.hostile, kind.mobile
        state["home_x"], state["home_y"] = monster.cell
        state["step_ms"] = kind.step_ms or self._rules.step_ms
        state["rest_after_steps"], state["rest_ms"] = kind.rest_after_steps, kind.rest_ms
        state["due_ms"] = now_ms + random.randrange(DOZE_MS)
        state["seed"] = random.randrange(1, 2**31 - 1)

    def remove(self, monster: Monster) -> None:
        self._states[monster.row] = 0

    def provoke(self, monster: Monster, attacker: Actor, now_ms: int) -> None:
        """Even a peaceful kind turns on whoever strikes it, unless it is after someone else."""
        state = self._states[monster.row]
        if not state["target_id"]:
            state["target_row"], state["target_id"] = attacker.row, attacker.id
            state["progress_ms"], state["forgive_ms"] = now_ms, 0

    def tick(self, now_ms: int) -> None:
        if now_ms < self._next_due_ms or not len(self._states):
            return
        occupancy, rules = self._occupancy, self._rules
        step_count, search_count, self._first_row, self._next_due_ms = take_turns(
            now_ms,
            (rules.sight, rules.give_up, rules.swing_ms),
            occupancy.grid.exits(occupancy.corner_cutting),
            occupancy.grid.slow,
            occupancy.standing,
            occupancy.bodies,
            self._states,
            self._paths,
            self._first_row,
            self._steps,
            self._searches,
        )
        if search_count:
            self._search(search_count, now_ms)
        occupancy.publish_steps(self._steps[:step_count])

    def _search(self, count: int, now_ms: int) -> None:
        occupancy, states, queries = self._occupancy, self._states, self._searches[:count]
        steps, lengths = np.empty((count, MAX_STEPS), np.uint8), np.empty(count, np.int32)
        exits = occupancy.grid.exits(occupancy.corner_cutting)
        search_windows(exits, occupancy.grid.slow, occupancy.standing, queries, steps, lengths)
        self.search_count += count
        found = lengths != NO_PATH
        rows, failed = queries[found, -1], queries[~found, -1]
        self._paths[rows] = steps[found]
        states["path_length"][rows], states["path_at"][rows] = lengths[found], 0
        for column, name in enumerate(("searched_x", "searched_y", "goal_x", "goal_y")):
            states[name][rows] = queries[found, column]
        # One that could not get round the crowd keeps its old path, and queues behind it.
        states["search_ms"][failed] = now_ms + RETRY_STEPS * states["step_ms"][failed]

    def _grow(self, size: int) -> None:
        more = size - len(self._states)
        self._states = np.concatenate([self._states, np.zeros(more, AI_STATE)])
        self._paths = np.concatenate([self._paths, np.zeros((more, MAX_STEPS), np.uint8)])
        self._steps = np.zeros((size, STEP_FIELDS), np.int32)

    # Queries

    def modes(self) -> Ints:
        """The `Mode` of each row of the occupancy's `bodies`."""
        return np.pad(self._states["mode"], (0, len(self._occupancy.bodies) - len(self._states)))

    def mode_of(self, monster: Monster) -> Mode:
        return Mode(self._states["mode"].item(monster.row))

    def count_by_mode(self) -> dict[Mode, int]:
        counts = np.bincount(self._states["mode"], minlength=len(Mode)).tolist()
        return {mode: counts[mode] for mode in Mode if mode is not Mode.ABSENT}

    def pursuit(self, monster: Monster) -> Pursuit:
        state, mode = self._states[monster.row], self.mode_of(monster)
        window, path = None, [monster.cell]
        if mode is Mode.ASTAR and state["path_length"]:
            ends = (int(state[name]) for name in ("searched_x", "searched_y", "goal_x", "goal_y"))
            window = window_origin(*ends)
            for direction in self._paths[monster.row, state["path_at"] : state["path_length"]]:
                path.append(ahead(path[-1], direction))
        return Pursuit(mode, monster.kind.hostile, int(state["target_id"]), window, path[1:])
