"""The kernels that run one map's monsters: their turns, their window searches, and their waking.

A tick must not touch a monster that is not due. `dues_ms` has each one's next turn, and
`earliest_ms` the earliest in each block of rows, so a tick opens only the blocks that have work.

Two kinds of monster have no next turn. One that waits for a search gets it when the search is done.
One that dozes gets it when a player comes near: `dozers` counts them in each square of the map, and
the players look there. So monsters that nobody is near cost one comparison for each block.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import DX, DY
from m2sim.paths.window import NO_PATH, fits_a_window, search_window
from m2sim.runtime.jit import Bytes, Ints, int32, int64, jit
from m2sim.world.events import UpdateKind
from m2sim.world.maps.aoi import Bodies, Box, Row
from m2sim.world.monsters import modes
from m2sim.world.monsters.chase import decide
from m2sim.world.monsters.latest import MET, Latest, remember
from m2sim.world.monsters.modes import Mode
from m2sim.world.monsters.state import (
    DOZE,
    ROAM_RANGE,
    SEARCH,
    SEARCH_AROUND_CROWD,
    SEARCH_HOME,
    SWING,
    AiStates,
    MapArrays,
    can_enter,
    distance,
    row_ahead,
    towards,
)

BLOCK_ROWS = 32
SQUARE = 8  # cells on a side
NEVER_MS = 1 << 62
RETRY_STEPS = 3  # after a search that finds nothing, it takes this many turns before the next
STEP_FIELDS = 4  # as `aoi.publish_steps` reads them

_WALK, _HIT = UpdateKind.WALK.value, UpdateKind.HIT.value


Rules = tuple[int, int, int, int]  # sight, give_up, swing_ms, and half the window


class Agenda(NamedTuple):
    dues_ms: NDArray[np.int64]
    earliest_ms: NDArray[np.int64]
    dozers: Bytes


class Doings(NamedTuple):
    """Where `take_turns` lists the steps and swings, and the rows of those who want a search."""

    steps: Ints
    searchers: Ints
    home_searchers: Ints
    due_rows: Ints  # scratch space


@jit
def take_turns(
    arrays: MapArrays,
    agenda: Agenda,
    doings: Doings,
    now_ms: int,
    rules: Rules,
    first_block: int,
    quota: int,
) -> tuple[int, int, tuple[int, int, int]]:
    """Give those who are due their turn, a block at a time, until `quota` turns are taken.

    Returns the turns taken, the `first_block` for next time, and how many rows of each array in
    `doings` were filled.
    """
    dues_ms, earliest_ms, due_rows = agenda.dues_ms, agenda.earliest_ms, doings.due_rows
    turns, filled, next_block, blocks_left = 0, (0, 0, 0), first_block, len(earliest_ms)
    while True:
        count, passed = _list_due(agenda, due_rows, next_block, blocks_left, quota - turns, now_ms)
        next_block, blocks_left = (next_block + passed) % len(earliest_ms), blocks_left - passed
        _warm_cache(arrays, due_rows, count)
        for row in due_rows[:count]:
            if dues_ms[row] <= now_ms:  # unless it has just been made to trade places
                filled = _take_turn(arrays, agenda, doings, filled, row, now_ms, rules)
                turns += 1
        if turns >= quota or not blocks_left:
            return turns, next_block if blocks_left else 0, filled


@jit(inline=True)
def _list_due(
    agenda: Agenda, due_rows: Ints, block: int, block_count: int, quota: int, now_ms: int
) -> tuple[int, int]:
    """Returns how many rows it listed, and how many blocks it passed."""
    dues_ms, earliest_ms, count = agenda.dues_ms, agenda.earliest_ms, 0
    for passed in range(block_count):
        if earliest_ms[block] <= now_ms:
            if count >= quota:
                return count, passed
            soonest_ms = NEVER_MS  # of the rows not due; `_set_due` adds the rest after their turns
            for row in range(block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS):
                due_ms, due_rows[np.uint32(count)] = dues_ms[np.uint32(row)], row
                count += due_ms <= now_ms
                soonest_ms = min(soonest_ms, NEVER_MS if due_ms <= now_ms else due_ms)
            earliest_ms[block] = soonest_ms
        block = block + 1 if block + 1 < len(earliest_ms) else 0
    return count, block_count


@jit(inline=True)
def _warm_cache(arrays: MapArrays, due_rows: Ints, count: int) -> None:
    """Turns mostly wait for memory. A loop of bare reads lets the CPU fetch many rows at once."""
    total = 0
    for row in due_rows[:count]:
        state, body = arrays.states[row], arrays.bodies[row]
        total += state.due_ms + state.path.length + body.x + arrays.bodies[state.target.row].x
    due_rows[count] = total  # or the compiler would drop the reads


@jit(inline=True)
def _take_turn(
    arrays: MapArrays,
    agenda: Agenda,
    doings: Doings,
    filled: tuple[int, int, int],
    row: int,
    now_ms: int,
    rules: Rules,
) -> tuple[int, int, int]:
    (sight, give_up, swing_ms, half_window), (steps, searchers, home_searchers) = rules, filled
    state, body = arrays.states[row], arrays.bodies[row]
    decision = decide(arrays, row, now_ms, sight, give_up, half_window)
    if decision == DOZE:
        agenda.dues_ms[row] = NEVER_MS
        agenda.dozers[body.y // SQUARE, body.x // SQUARE] += 1
        return filled
    if decision in (SEARCH, SEARCH_AROUND_CROWD):
        state.path.awaited, doings.searchers[searchers] = decision, row
        agenda.dues_ms[row] = NEVER_MS
        return steps, searchers + 1, home_searchers
    if decision == SEARCH_HOME:
        state.path.awaited, doings.home_searchers[home_searchers] = decision, row
        state.path.length, home_searchers = 0, home_searchers + 1
    elif decision == SWING:
        target = arrays.bodies[state.target.row]
        body.facing = towards(body, target.x, target.y)
        state.pace.next_swing_ms = now_ms + swing_ms
        steps = _list(arrays, doings, steps, row, _HIT)
    elif decision >= 0:
        other = int32(row_ahead(arrays, body, decision))
        arrays.standing[body.y, body.x] = 0
        if other:
            steps = _list(arrays, doings, steps, other, _WALK)
            _give_place(arrays, agenda, other, decision ^ 4, now_ms)  # the opposite way
        steps = _list(arrays, doings, steps, row, _WALK)
        _step(arrays, row, decision, now_ms)
    _set_due(agenda, row, state.due_ms)
    return steps, searchers, home_searchers


@jit(inline=True)
def _list(arrays: MapArrays, doings: Doings, at: int, row: int, kind: int) -> int:
    steps, body = doings.steps, arrays.bodies[row]
    steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3] = row, kind, body.x, body.y
    return at + 1


@jit(inline=True)
def _step(arrays: MapArrays, row: int, direction: int, now_ms: int) -> None:
    """Slow ground or a rest delays its next turn, and that delay does not count as being stuck."""
    state, body = arrays.states[row], arrays.bodies[row]
    body.x, body.y, body.facing = body.x + DX[direction], body.y + DY[direction], direction
    arrays.standing[body.y, body.x] = row
    kind, pace = state.kind, state.pace
    pace.steps_since_rest, pace.stepped_ms = pace.steps_since_rest + 1, now_ms
    delay_ms = kind.step_ms if arrays.slow[body.y, body.x] else 0
    if pace.steps_since_rest == kind.rest_after_steps:
        pace.steps_since_rest, delay_ms = 0, delay_ms + kind.rest_ms
    state.due_ms += delay_ms
    state.target.progress_ms += delay_ms


@jit(inline=True)
def _give_place(arrays: MapArrays, agenda: Agenda, row: int, direction: int, now_ms: int) -> None:
    """An idle monster steps onto the cell of one that needs to pass it."""
    state = arrays.states[row]
    _wake(arrays, agenda, row, now_ms)
    state.due_ms, state.path.length = now_ms + state.kind.step_ms, 0
    _step(arrays, row, direction, now_ms)
    state.home.is_away |= distance(arrays.bodies[row], state.home.x, state.home.y) > ROAM_RANGE
    _set_due(agenda, row, state.due_ms)


@jit
def run_searches(
    arrays: MapArrays,
    agenda: Agenda,
    rows: Ints,
    nodes: Ints,
    latest: Latest,
    window: int,
    revision: int,
    now_ms: int,
) -> int:
    """Search for each of these monsters that still waits. Returns how many did."""
    count = 0
    for row in rows:
        state, body = arrays.states[row], arrays.bodies[row]
        path = state.path
        awaited, target = path.awaited, arrays.bodies[state.target.row]
        if awaited not in (SEARCH, SEARCH_AROUND_CROWD):
            continue
        path.awaited = 0
        _set_due(agenda, row, state.due_ms)
        ends = body.x, body.y, target.x, target.y
        count += 1
        length, crowded = NO_PATH, awaited == SEARCH_AROUND_CROWD
        if fits_a_window(arrays.exits, ends, window) and (
            not crowded or _can_be_approached(arrays, body, target)
        ):
            remember(latest[row], ends, crowded, now_ms, revision)
            met = latest[row, MET:]
            terrain, steps = (arrays.exits, arrays.slow, arrays.standing), arrays.paths[row]
            length = search_window(*terrain, crowded, ends, steps, nodes, count, met, None)
        if length == NO_PATH:
            # One that could not get round the crowd keeps its old path, and queues behind it.
            path.next_search_ms = now_ms + RETRY_STEPS * state.kind.step_ms
        else:
            path.length, path.at = length, 0
            path.start_x, path.start_y, path.goal_x, path.goal_y = ends
    return count


@jit(inline=True)
def _can_be_approached(arrays: MapArrays, body: Row, target: Row) -> bool:
    """A search for someone who is surrounded would fail only after trying the whole window."""
    has_room = distance(body, target.x, target.y) <= 1
    for direction in range(8):
        has_room |= can_enter(arrays, target, direction)
    return has_room


@jit
def drop_blocked_paths(exits: Bytes, bodies: Bodies, states: AiStates, paths: Bytes) -> None:
    """Drop each path that the terrain no longer allows, at whichever of its steps."""
    for row in range(min(len(states), len(bodies))):
        path, x, y = states[row].path, int64(bodies[row].x), int64(bodies[row].y)
        for at in range(path.at, path.length):
            direction = paths[row, at]
            if not exits[y, x] >> direction & 1:
                path.length = 0
                break
            x, y = x + DX[direction], y + DY[direction]


@jit
def wake_near(
    arrays: MapArrays, agenda: Agenda, player_rows: Ints, reach: int, now_ms: int
) -> None:
    height, width = arrays.standing.shape
    for player_row in player_rows:
        player = arrays.bodies[player_row]
        left, right = max(player.x - reach, 0), min(player.x + reach + 1, width)
        top, bottom = max(player.y - reach, 0), min(player.y + reach + 1, height)
        for y in range(top - top % SQUARE, bottom, SQUARE):
            for x in range(left - left % SQUARE, right, SQUARE):
                if agenda.dozers[y // SQUARE, x // SQUARE]:
                    box = max(x, left), max(y, top), min(x + SQUARE, right), min(y + SQUARE, bottom)
                    _wake_in(arrays, agenda, box, now_ms)


@jit(inline=True)
def _wake_in(arrays: MapArrays, agenda: Agenda, box: Box, now_ms: int) -> None:
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            if 0 < arrays.standing[y, x] < len(arrays.states):
                _wake(arrays, agenda, arrays.standing[y, x], now_ms)


@jit
def wake(arrays: MapArrays, agenda: Agenda, rows: Ints, now_ms: int) -> None:
    for row in rows:
        _wake(arrays, agenda, row, now_ms)


@jit
def set_on(arrays: MapArrays, agenda: Agenda, row: int, player_row: int, now_ms: int) -> None:
    state = arrays.states[row]
    _wake(arrays, agenda, row, now_ms)
    modes.take_target(state, arrays.bodies[row], arrays.bodies[player_row], player_row, now_ms)
    _set_due(agenda, row, state.due_ms)


@jit(inline=True)
def _wake(arrays: MapArrays, agenda: Agenda, row: int, now_ms: int) -> None:
    state, body = arrays.states[row], arrays.bodies[row]
    if state.mode == Mode.DOZING:
        agenda.dozers[body.y // SQUARE, body.x // SQUARE] -= 1
        modes.wake(state, now_ms)
        _set_due(agenda, row, state.due_ms)


@jit(inline=True)
def _set_due(agenda: Agenda, row: int, due_ms: int) -> None:
    block = row // BLOCK_ROWS
    agenda.dues_ms[row], agenda.earliest_ms[block] = due_ms, min(due_ms, agenda.earliest_ms[block])
