"""One map's living monsters: it owns their arrays, and runs `turns` within a tick's quota."""

import mmap
from collections.abc import Iterator
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.definitions import MonsterKind, Spawn
from m2sim.paths.window import window_nodes, window_origin
from m2sim.runtime.jit import Ints
from m2sim.settings.rules import MonstersSettings
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, chebyshev, direction_towards, ring
from m2sim.world.events import Look
from m2sim.world.maps.aoi import Row
from m2sim.world.maps.occupancy import Actor, Occupancy
from m2sim.world.monsters import turns
from m2sim.world.monsters.chase import LOOK_MS, WAKE_RANGE
from m2sim.world.monsters.homing import trades_places
from m2sim.world.monsters.latest import WindowSearch, new_latest, recall
from m2sim.world.monsters.modes import Mode, first_mode
from m2sim.world.monsters.quota import TickQuota
from m2sim.world.monsters.routes import MAX_STEPS, RouteQueue
from m2sim.world.monsters.state import AI_STATE, SEARCH_HOME, MapArrays
from m2sim.world.monsters.turns import BLOCK_ROWS, NEVER_MS, SQUARE, Agenda, Doings

WAKE_EVERY_MS = 100  # players take turns to wake the monsters near them, each once in `LOOK_MS`
HOME_RETRY_MS = 10_000


class Monster(Actor):
    def __init__(self, id: int, kind: MonsterKind, spawn: Spawn | None) -> None:
        look = Look(kind.race_image, kind.appearance)
        super().__init__(id, kind.name, look, "monsters", max(kind.hp, 1))
        self.kind = kind
        self.spawn = spawn
        self.is_in_route_queue = False


class Pursuit(NamedTuple):
    """What a monster is doing."""

    mode: Mode
    hostile: bool
    target_id: int  # 0 if none
    window: Cell | None  # the top left cell of the window in which its path was found
    path: list[Cell]


class MonsterAI:
    def __init__(
        self, occupancy: Occupancy, routes: RouteQueue, rules: MonstersSettings, expected: int
    ) -> None:
        """Starts with rows for twice the `expected` monsters: unused rows take no memory."""
        self._occupancy = occupancy
        self._routes = routes
        self._rules = rules
        self._sight = min(rules.sight, rules.give_up)
        self._turn_rules = self._sight, rules.give_up, rules.swing_ms, rules.window // 2
        self._states = np.zeros(0, AI_STATE)
        self._paths = np.zeros((0, max(MAX_STEPS, rules.window**2)), np.uint8)
        self._latest = new_latest(rules.window)
        squares = [side // SQUARE + 1 for side in occupancy.standing.shape]
        self._agenda = Agenda(
            np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(squares, np.uint8)
        )
        self._grow(2 * expected)
        self._searchers = np.empty(0, np.int32)  # their rows, in order of asking
        self._stranded: set[int] = set()  # rows
        self._first_block = self._next_player = self._woken_ms = 0
        self._next_due_ms = NEVER_MS  # no turn is due before this
        self._checked_revision = -1  # of the grid, when all paths were last found legal
        self.search_count = 0

    def _grow(self, size: int) -> None:
        blocks = size // BLOCK_ROWS + 1
        size, (dues_ms, earliest_ms, dozers) = blocks * BLOCK_ROWS, self._agenda
        self._states = _extended(self._states, size)
        self._paths, self._latest = _sparse(self._paths, size), _sparse(self._latest, size)
        self._first_values = self._states[["due_ms", "seed", "mode", "kind", "home"]]  # a view
        self._agenda = Agenda(
            np.pad(dues_ms, (0, size - len(dues_ms)), constant_values=NEVER_MS),
            np.pad(earliest_ms, (0, blocks - len(earliest_ms)), constant_values=NEVER_MS),
            dozers,
        )
        steps = np.empty((size, turns.STEP_FIELDS), np.int32)
        self._doings = Doings(steps, *np.empty((3, size + 1), np.int32))

    @property
    def _arrays(self) -> MapArrays:
        occupancy, grid = self._occupancy, self._occupancy.grid
        return MapArrays(
            grid.exits(occupancy.corner_cutting), grid.slow, occupancy.layers, occupancy.standing,
            occupancy.bodies, self._states, self._paths,
        )  # fmt: skip

    # Changes from outside

    def add(self, monster: Monster, cell: Cell, random: Random, now_ms: int) -> None:
        """On a map without players it starts out dozing, and `now_ms` does not matter."""
        row, kind = monster.row, monster.kind
        if row >= len(self._states):
            self._grow(2 * row)
        pace = kind.step_ms or self._rules.step_ms, kind.rest_after_steps, kind.rest_ms
        due_ms, seed = random.randrange(LOOK_MS), random.randrange(1, 2**31 - 1)
        mode = first_mode(self._occupancy.player_count)
        if mode is Mode.WANDERING:
            self._agenda.dues_ms[row] = due_ms = now_ms + due_ms
            self._agenda.earliest_ms[row // BLOCK_ROWS] = self._next_due_ms = 0
        else:
            self._agenda.dozers[cell[1] // SQUARE, cell[0] // SQUARE] += 1
        home = (*cell, 0, False, False, False)
        self._first_values[row] = due_ms, seed, mode, (*pace, kind.hostile, kind.mobile), home

    def remove(self, monster: Monster) -> None:
        self._wake([monster.row], 0)  # so that it is no longer counted among the dozers
        self._states[monster.row], self._agenda.dues_ms[monster.row] = 0, NEVER_MS
        self._latest[monster.row] = 0

    def wake_near(self, actor: Actor, now_ms: int) -> None:
        self._wake_near(np.array([actor.row], np.int32), now_ms)

    def set_on(self, monster: Monster, player: Actor, now_ms: int) -> None:
        """Unlike a target of its own choice, it does not leave this one for someone nearer."""
        self._turn_on(monster, player, now_ms)
        self._states["target"]["is_assigned"][monster.row] = True

    def provoke(self, monster: Monster, attacker: Actor, now_ms: int) -> None:
        """Even a peaceful kind turns on whoever strikes it. On a path, it takes two blows."""
        state = self._states[monster.row]
        target = state["target"]
        if target["id"] == attacker.id:
            return
        if target["id"] and _is_walking_a_path(state, now_ms) and not target["bore_a_blow"]:
            target["bore_a_blow"] = True
        else:
            self._turn_on(monster, attacker, now_ms)

    def _turn_on(self, monster: Monster, player: Actor, now_ms: int) -> None:
        turns.set_on(self._arrays, self._agenda, monster.row, player.row, now_ms)
        self._states["ignored"]["until_ms"][monster.row] = self._next_due_ms = 0

    def drop_blocked_paths(self) -> None:
        """Costs nothing unless the terrain has changed, as when a door shuts."""
        occupancy, grid = self._occupancy, self._occupancy.grid
        if self._checked_revision != grid.revision:
            self._checked_revision, exits = grid.revision, grid.exits(occupancy.corner_cutting)
            turns.drop_blocked_paths(exits, occupancy.bodies, self._states, self._paths)

    def notice_opening(self, cell: Cell, now_ms: int) -> None:
        """A door or the castle has opened here, so ways that were shut or long may not be now."""
        states, actors = self._states, self._occupancy.actors
        for monster in self._occupancy.in_view_of(cell):
            if isinstance(monster, Monster):
                state = states[monster.row]
                state["ignored"]["until_ms"] = state["path"]["next_search_ms"] = 0
                target = actors.get(state["target"]["row"]) if state["target"]["id"] else None
                if target and chebyshev(monster.cell, target.cell) <= self._rules.window // 2:
                    state["path"]["length"] = 0
        rows, self._stranded = sorted(self._stranded), set()
        states["home"]["is_stranded"][rows] = states["home"]["next_try_ms"][rows] = 0
        self._wake(rows, now_ms)

    def _wake(self, rows: list[int], now_ms: int) -> None:
        turns.wake(self._arrays, self._agenda, np.array(rows, np.int32), now_ms)
        self._next_due_ms = 0

    def _wake_near(self, player_rows: Ints, now_ms: int) -> None:
        turns.wake_near(
            self._arrays, self._agenda, player_rows, max(self._sight, WAKE_RANGE), now_ms
        )
        self._next_due_ms = 0

    # A tick

    @property
    def is_idle(self) -> bool:
        return self._next_due_ms == NEVER_MS and not len(self._searchers)

    def tick(self, now_ms: int, quota: TickQuota) -> None:
        self.drop_blocked_paths()
        if now_ms - self._woken_ms >= WAKE_EVERY_MS:
            self._wake_near_players(now_ms)
        if now_ms < self._next_due_ms and not len(self._searchers):
            return
        arrays, agenda, doings, rules = self._arrays, self._agenda, self._doings, self._rules
        turn_count, self._first_block, (steps, searchers, home_searchers) = turns.take_turns(
            arrays, agenda, doings, now_ms, self._turn_rules, self._first_block, quota.turns
        )
        quota.turns -= turn_count
        if searchers:
            self._searchers = np.concatenate([self._searchers, doings.searchers[:searchers]])
        if count := min(len(self._searchers), rules.searches_per_tick, quota.searches):
            rows, self._searchers = self._searchers[:count], self._searchers[count:]
            nodes, revision = window_nodes(rules.window), self._occupancy.grid.revision
            self.search_count += turns.run_searches(
                arrays, agenda, rows, nodes, self._latest, rules.window, revision, now_ms
            )
            quota.searches -= count
        for row in doings.home_searchers[:home_searchers].tolist():
            self._queue_search_for_home(self._occupancy.actors[row])
        # A busy map will have work in the next tick too, so its earliest turn is not looked for.
        is_busy = turn_count and self._occupancy.player_count
        self._next_due_ms = 0 if is_busy else agenda.earliest_ms.min().item()
        self._occupancy.publish_steps(doings.steps[:steps])

    def _wake_near_players(self, now_ms: int) -> None:
        rows = self._occupancy.player_rows[: self._occupancy.player_count]
        share = -(-len(rows) * min(now_ms - self._woken_ms, LOOK_MS // 2) // LOOK_MS)
        first = self._next_player if self._next_player < len(rows) else 0
        self._next_player, self._woken_ms = first + share, now_ms
        if share:
            self._wake_near(rows[first : first + share], now_ms)

    def _queue_search_for_home(self, monster: Actor) -> None:
        assert isinstance(monster, Monster)
        if not monster.is_in_route_queue:
            monster.is_in_route_queue = True
            self._routes.add(self._search_for_home(monster))

    def _search_for_home(self, monster: Monster) -> Iterator[int]:
        """The monster may be lured, pushed or killed at any point of this."""
        occupancy = self._occupancy
        start, revision, cells = monster.cell, occupancy.grid.revision, None
        is_walled_off = True
        if self._awaits_route(monster):
            home: Any = self._states["home"][["x", "y"]].item(monster.row)
            obstacles = self._obstacles_near(start)
            cells = yield from self._routes.find(start, home, obstacles)
            if obstacles and not cells:  # only walls strand it: nothing says when others move
                is_walled_off = not (yield from self._routes.find(start, home, ()))
        monster.is_in_route_queue = False
        if not self._awaits_route(monster):
            return
        state = self._states[monster.row]
        state["path"]["awaited"] = 0
        if cells and monster.cell == start:
            directions = [direction_towards(a, b) for a, b in pairwise([start, *cells])]
            self._paths[monster.row, : len(cells)] = directions
            state["path"]["length"], state["path"]["at"] = len(cells), 0
            if revision != occupancy.grid.revision:  # a door may have shut behind the search
                self._checked_revision = -1
        elif not cells:
            state["home"]["next_try_ms"] = state["due_ms"] + HOME_RETRY_MS
            state["home"]["is_stranded"] = is_walled_off and revision == occupancy.grid.revision
            self._stranded.add(monster.row)

    def _awaits_route(self, monster: Monster) -> bool:
        is_present = self._occupancy.actors.get(monster.row) is monster
        return is_present and self._states["path"]["awaited"].item(monster.row) == SEARCH_HOME

    def _obstacles_near(self, cell: Cell) -> list[Cell]:
        occupancy, states = self._occupancy, self._states
        others = (occupancy.occupant(near) for radius in (1, 2) for near in ring(cell, radius))
        return [
            other.cell
            for other in filter(None, others)
            if not (isinstance(other, Monster) and trades_places(states[other.row]))
        ]

    # Queries

    def modes(self) -> Ints:
        """The `Mode` of each row of the occupancy's `bodies`."""
        count = len(self._occupancy.bodies)
        return _extended(self._states["mode"][:count], count)

    def count_by_mode(self) -> dict[Mode, int]:
        counts = np.bincount(self.modes(), minlength=len(Mode)).tolist()
        return {mode: counts[mode] for mode in Mode if mode is not Mode.ABSENT}

    def pursuit(self, monster: Monster) -> Pursuit:
        state = self._states[monster.row]
        mode, path, window, cells = Mode(state["mode"]), state["path"], None, [monster.cell]
        if mode in (Mode.ASTAR, Mode.RETURNING):
            for direction in self._paths[monster.row, path["at"] : path["length"]]:
                cells.append(ahead(cells[-1], direction))
        if mode is Mode.ASTAR and path["length"]:
            x, y, to_x, to_y = path[["start_x", "start_y", "goal_x", "goal_y"]].item()
            window = window_origin(x, y, to_x, to_y, self._rules.window)
        return Pursuit(mode, monster.kind.hostile, int(state["target"]["id"]), window, cells[1:])

    def latest_search(self, monster: Monster) -> WindowSearch | None:
        return recall(self._latest[monster.row], self._occupancy)


def _is_walking_a_path(state: Row, now_ms: int) -> bool:
    since_step_ms = now_ms - state["pace"]["stepped_ms"]
    return bool(state["mode"] == Mode.ASTAR and since_step_ms <= state["kind"]["step_ms"])


def _extended(array: NDArray[Any], length: int) -> NDArray[Any]:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _sparse(array: NDArray[Any], length: int) -> NDArray[Any]:
    """As `_extended`, for rows of which few are ever used.

    numpy asks Linux for huge pages, so a monster's first search would have 2 MB cleared for it.
    """
    memory = mmap.mmap(-1, length * array.shape[1] * array.itemsize)
    longer = np.frombuffer(memory, array.dtype).reshape(length, -1)
    longer[: len(array)] = array
    return longer
