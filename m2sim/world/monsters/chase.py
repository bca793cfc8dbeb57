"""What a monster decides on its turn. It is compiled, so that a whole map's decide in one call.

Without a target it goes home if a chase led it away. At home it wanders while a player is near
enough to see that, and otherwise dozes. With a target it
- swings, if the target is adjacent;
- else follows its path while that is good, even where the path leads far from the target;
- else asks for a search, if the target is within the window's reach;
- else steps straight at the target, as it also does while searches find nothing.

Two clocks keep it from holding on to a bad target. When it has not gained on its target for some
time, and has no path to walk, it turns to a player who is much nearer. When it has made no progress
for as long, it is stuck, and ignores that player for a while. Sliding along a fence is no progress.
It can ignore only a few, so after several chases in vain it no longer goes by nearness alone.
"""

import numpy as np

from m2sim.definitions import VIEW
from m2sim.paths.kernel import DX, DY
from m2sim.paths.window import REACH, TOWARDS
from m2sim.runtime.jit import Bytes, jit, trailing_zeros
from m2sim.world.maps.aoi import BITS_PER_READ, Row, players_in_row
from m2sim.world.monsters.homing import go_home
from m2sim.world.monsters.state import (
    DOZE,
    MAX_IGNORED,
    ROAM_RANGE,
    SEARCH,
    SEARCH_AROUND_CROWD,
    SWING,
    WAIT,
    MapArrays,
    Mode,
    can_enter,
    distance,
    has_exit,
    random_below,
    schedule_next_turn,
    square_distance,
    straight_step,
    towards,
)

PATIENCE_MS = 3000  # or four of its steps, if that is longer
IGNORE_MS = 10_000
LOOK_MS = 400  # up to twice this between the looks of a monster that only stands
WAKE_RANGE = VIEW + 4
MAX_GOAL_DRIFT = 4  # how far a target may stray from the end of a long path that is still good
MAX_VAIN_CHASES = 2
LAST_RANK = 2**31 - 1  # a prime


@jit(inline=True)
def decide(arrays: MapArrays, row: int, now_ms: int, sight: int, give_up: int) -> int:
    """A direction to step in, or another of the decisions that `state` lists.

    It sets the time of the next turn too, unless it asks for a window search or dozes.
    """
    state, body = arrays.states[row], arrays.bodies[row]
    if state.target_id:
        target = arrays.bodies[state.target_row]
        reach = give_up if state.mobile else 1
        if target.id == state.target_id and distance(body, target.x, target.y) <= reach:
            return _chase(arrays, state, body, target, arrays.paths[row], now_ms, sight)
        _drop_target(state)
    return _idle(arrays, state, body, arrays.paths[row], now_ms, sight)


@jit(inline=True)
def _idle(arrays: MapArrays, state: Row, body: Row, path: Bytes, now_ms: int, sight: int) -> int:
    row = _choose_player(arrays, state, body, now_ms, max(sight, WAKE_RANGE), False)
    if row:
        player, reach = arrays.bodies[row], sight if state.mobile else min(sight, 1)
        state.is_stranded = False  # a player may have been what was in the way
        if state.hostile and distance(body, player.x, player.y) <= reach:
            if state.vain_chases == MAX_VAIN_CHASES:
                row = _choose_player(arrays, state, body, now_ms, reach, True)
            take_target(state, body, arrays.bodies[row], row, now_ms)
            # A random reaction time keeps a pack that notices together from stepping together.
            state.due_ms = now_ms + 1 + random_below(state, state.step_ms)
            return WAIT
    is_stuck = now_ms < state.forgive_ms[0]  # it still ignores the last one that it gave up on
    if not is_stuck:
        state.vain_chases = 0
    if _heads_home(state, body, now_ms, sight, is_stuck):
        decision = go_home(arrays, state, body, path, now_ms)
        if is_stuck:  # or it would turn back to the same fence, again and again
            next_step_ms = state.due_ms + 2 * state.step_ms + state.rest_ms
            state.forgive_ms[0] = max(state.forgive_ms[0], next_step_ms)
        return decision
    if row and not is_stuck:
        return _wander(arrays, state, body, now_ms)
    if not is_stuck and (state.is_stranded or not state.is_away):
        state.due_ms = random_below(state, LOOK_MS)
        return DOZE
    state.mode = Mode.STUCK.value if is_stuck else Mode.RETURNING.value
    state.due_ms = now_ms + LOOK_MS + random_below(state, LOOK_MS)
    return WAIT


@jit(inline=True)
def _heads_home(state: Row, body: Row, now_ms: int, sight: int, is_stuck: bool) -> bool:
    """One that is stuck within sight of home stays, since it would only come back."""
    if not state.is_away or state.is_stranded or now_ms < state.home_ms:
        return False
    is_far = distance(body, state.home_x, state.home_y) > max(sight, ROAM_RANGE)
    return bool(is_far or not is_stuck or state.mode == Mode.RETURNING)


@jit(inline=True)
def _wander(arrays: MapArrays, state: Row, body: Row, now_ms: int) -> int:
    state.mode = Mode.WANDERING.value
    schedule_next_turn(state, now_ms)
    if not state.mobile or random_below(state, 4):
        return WAIT
    direction = random_below(state, 8)
    if distance(body, state.home_x, state.home_y) > ROAM_RANGE and random_below(state, 4):
        direction = towards(body, state.home_x, state.home_y)
    return direction if can_enter(arrays, body, direction) else WAIT


@jit(inline=True)
def _chase(
    arrays: MapArrays, state: Row, body: Row, target: Row, path: Bytes, now_ms: int, sight: int
) -> int:
    gap, square = distance(body, target.x, target.y), square_distance(body, target.x, target.y)
    if gap <= 1 or square < state.least_square:
        state.least_square, state.gained_ms = square, now_ms
        state.progress_ms = max(state.progress_ms, now_ms)
    patience_ms = max(PATIENCE_MS, 4 * state.step_ms)
    if now_ms - state.gained_ms > patience_ms and state.hostile and not state.is_set_on:
        reach = gap // 2
        if state.path_length:  # its target can be reached, unless it stands in a queue
            reach = 1 if now_ms - state.stepped_ms > patience_ms // 2 else 0
        row = _choose_player(arrays, state, body, now_ms, min(reach, sight), False)
        if row:
            take_target(state, body, arrays.bodies[row], row, now_ms)
            return WAIT  # and it is still due
    decision = _close_in(arrays, state, body, target, path, now_ms)
    if decision <= SEARCH:  # any kind of search
        return decision
    schedule_next_turn(state, now_ms)
    if decision >= 0:  # a step
        state.is_away = True
        is_unhindered = gap > REACH and decision == towards(body, target.x, target.y)
        if state.mode == Mode.ASTAR or is_unhindered:
            state.progress_ms = max(now_ms, state.due_ms - state.step_ms)
    if now_ms - state.progress_ms > patience_ms:
        _give_up(state, now_ms)
        return WAIT
    return decision


@jit(inline=True)
def _close_in(
    arrays: MapArrays, state: Row, body: Row, target: Row, path: Bytes, now_ms: int
) -> int:
    gap = distance(body, target.x, target.y)
    if gap <= 1:
        state.mode, state.path_length, state.vain_chases = Mode.SWINGING.value, 0, 0
        return SWING if now_ms >= state.swing_ms else WAIT
    may_search = gap <= REACH and now_ms >= state.search_ms
    if _path_is_good(arrays, state, body, target, path):
        state.mode = Mode.ASTAR.value
        if not can_enter(arrays, body, path[state.path_at]):
            return SEARCH_AROUND_CROWD if may_search else WAIT
        state.path_at += 1
        return int(path[state.path_at - 1])
    state.path_length = 0
    if may_search:
        return SEARCH
    state.mode = Mode.STRAIGHT.value
    return straight_step(arrays, body, target.x, target.y)


@jit(inline=True)
def _path_is_good(arrays: MapArrays, state: Row, body: Row, target: Row, path: Bytes) -> bool:
    steps_left = state.path_length - state.path_at
    if steps_left <= 0 or not has_exit(arrays, body, path[state.path_at]):
        return False
    return bool(
        distance(target, state.goal_x, state.goal_y) <= min(steps_left // 4, MAX_GOAL_DRIFT)
    )


@jit(inline=True)
def take_target(state: Row, body: Row, player: Row, player_row: int, now_ms: int) -> None:
    _drop_target(state)
    state.target_row, state.target_id = player_row, player.id
    state.least_square = square_distance(body, player.x, player.y)
    state.progress_ms = state.gained_ms = state.search_ms = now_ms
    state.vain_chases = min(state.vain_chases + 1, MAX_VAIN_CHASES)


@jit(inline=True)
def _drop_target(state: Row) -> None:
    state.target_id = state.path_length = state.awaited = state.home_ms = 0
    state.is_set_on = state.took_a_blow = state.goes_by_route = state.is_stranded = False


@jit(inline=True)
def _give_up(state: Row, now_ms: int) -> None:
    ids, times_ms = state.ignored_ids, state.forgive_ms
    for slot in range(MAX_IGNORED - 1, 0, -1):
        ids[slot], times_ms[slot] = ids[slot - 1], times_ms[slot - 1]
    ids[0], times_ms[0] = state.target_id, now_ms + IGNORE_MS
    state.mode = Mode.STUCK.value
    _drop_target(state)


@jit(inline=True)
def _choose_player(
    arrays: MapArrays, state: Row, body: Row, now_ms: int, reach: int, minds_walls: bool
) -> int:
    """The row of the nearest, or 0. One who is adjacent is never ignored.

    With `minds_walls`, those behind a wall come last and in random order, so each gets a turn.
    """
    height, width = arrays.standing.shape
    nearest, least, right = 0, 2 * LAST_RANK, min(body.x + reach + 1, width)
    for y in range(max(body.y - reach, 0), min(body.y + reach + 1, height)):
        for left in range(max(body.x - reach, 0), right, BITS_PER_READ):
            bits = players_in_row(arrays.layers, y, left, min(left + BITS_PER_READ, right))
            while bits:
                x, bits = left + trailing_zeros(bits), bits & bits - 1
                gap = distance(body, x, y)
                if gap < least:
                    row = arrays.standing[y, x]
                    if gap == 1 or not _ignores(state, arrays.bodies[row].id, now_ms):
                        if minds_walls and gap > 1 and not _is_in_the_open(arrays, body, x, y):
                            lot = state.seed * (y * width + x + 1) % LAST_RANK
                            gap = reach + 1 + lot * lot % LAST_RANK
                        if gap < least:
                            nearest, least = row, gap
    return nearest


@jit(inline=True)
def _is_in_the_open(arrays: MapArrays, body: Row, to_x: int, to_y: int) -> bool:
    """Whether the terrain lets straight steps lead there."""
    x, y = np.int64(body.x), np.int64(body.y)
    while x != to_x or y != to_y:
        direction = TOWARDS[1 + (to_y > y) - (to_y < y), 1 + (to_x > x) - (to_x < x)]
        if not arrays.exits[y, x] >> direction & 1:
            break
        x, y = x + DX[direction], y + DY[direction]
    return bool(x == to_x and y == to_y)


@jit(inline=True)
def _ignores(state: Row, player_id: int, now_ms: int) -> bool:
    ignores = False
    for slot in range(MAX_IGNORED):
        ignores |= state.ignored_ids[slot] == player_id and now_ms < state.forgive_ms[slot]
    return ignores
