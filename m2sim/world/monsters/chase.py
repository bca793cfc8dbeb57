"""What a monster does on its turn, compiled so that a whole map's monsters decide in one call.

Without a target it dozes, or wanders if a player is near enough to see that. With one it
- swings, if the target is adjacent;
- else follows its path while that is good, even where the path leads far from the target;
- else asks for a search, if the target is within the window's reach;
- else steps straight at the target, as it also does while searches find nothing.

Straight steps only ever shorten the distance, so a monster cannot oscillate. One that has neither
stepped nor swung for a while is stuck: it stands, and ignores that player for some time.

A monster has the same row in three arrays: its position in `bodies`, its `AI_STATE` in `states`,
and the directions of its path in `paths`. `standing` gives the row of whoever is on each cell.
Searches are not run here: `take_turns` lists them, and `ai.MonsterAI` runs them in one batch.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2sim.definitions import VIEW
from m2sim.paths.kernel import DX, DY
from m2sim.paths.window import REACH, TOWARDS
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.world.events import UpdateKind
from m2sim.world.maps.aoi import Bodies, Row

STUCK_MS = 3000  # or four of its steps, if that is longer
IGNORE_MS = 10_000
MAX_IGNORED = 4  # players at once; each takes STUCK_MS to give up on, so that is enough
DOZE_MS = 400  # up to twice this between the looks of a monster that nobody is near
WAKE_RANGE = VIEW + 4
ROAM_RANGE = 8  # further than this from where it appeared, a wanderer heads back
MAX_GOAL_DRIFT = 4  # how far a target may stray from the end of a long path that is still good
LATE_MS = 100
NEVER_MS = 1 << 62


class Mode(IntEnum):
    ABSENT = 0  # the row is not a living monster's
    DOZING = 1
    WANDERING = 2
    ASTAR = 3
    STRAIGHT = 4
    SWINGING = 5
    STUCK = 6


AI_STATE = np.dtype(
    [(name, np.int64) for name in ("due_ms", "progress_ms", "search_ms", "swing_ms", "seed")]
    + [("ignored_ids", np.int32, MAX_IGNORED), ("forgive_ms", np.int64, MAX_IGNORED)]
    + [(name, np.int32) for name in ("mode", "hostile", "mobile", "home_x", "home_y")]
    + [(name, np.int32) for name in ("step_ms", "rest_after_steps", "rest_ms", "steps")]
    + [(name, np.int32) for name in ("target_row", "target_id")]
    + [(name, np.int32) for name in ("path_length", "path_at", "goal_x", "goal_y")]
    + [(name, np.int32) for name in ("searched_x", "searched_y")],
    align=True,
)
AiStates = NDArray[Any]

# A decision is a direction to step in, or one of these.
WAIT, SWING, SEARCH, SEARCH_AROUND_CROWD = -1, -2, -3, -4


@jit
def take_turns(
    now_ms: int,
    rules: tuple[int, int, int],
    exits: Bytes,
    slow: Flags,
    standing: Ints,
    bodies: Bodies,
    states: AiStates,
    paths: Bytes,
    first_row: int,
    steps: Ints,
    searches: Ints,
) -> tuple[int, int, int, int]:
    """Give every monster that is due its turn; `rules` is (sight, give_up, swing_ms).

    It fills `steps` with what they did, as `aoi.publish_steps` reads it. It fills `searches` with
    a query for `search_windows` followed by the monster's row.

    Returns how many rows of `steps` and of `searches` were filled, the `first_row` for next time,
    and when the next monster is due. That row is of the first monster whose search did not fit, so
    that all get one in turn. A monster that wants a search stays due.
    """
    sight, give_up, swing_ms = rules
    step_count, search_count, next_first_row = 0, 0, -1
    next_due_ms = NEVER_MS
    for turn in range(first_row, first_row + len(states)):
        row = turn - len(states) if turn >= len(states) else turn
        state = states[row]
        if state.mode == Mode.ABSENT:
            continue
        next_due_ms = min(next_due_ms, state.due_ms)
        if state.due_ms > now_ms:
            continue
        body = bodies[row]
        target = bodies[state.target_row]
        if not _still_wants(state, body, target, give_up):
            decision = _idle(state, body, now_ms, min(sight, give_up), exits, standing, bodies)
        else:
            decision = _chase(state, body, target, now_ms, exits, standing, paths, row)
        if decision <= SEARCH:
            if search_count < len(searches):
                ignore_crowd = decision == SEARCH
                query = (body.x, body.y, target.x, target.y, np.int32(ignore_crowd), np.int32(row))
                for column in range(len(query)):
                    searches[search_count, column] = query[column]
                search_count += 1
            elif next_first_row < 0:
                next_first_row = row
        elif decision != WAIT:
            kind = UpdateKind.HIT.value if decision == SWING else UpdateKind.WALK.value
            steps[step_count, 0], steps[step_count, 1] = row, kind
            steps[step_count, 2], steps[step_count, 3] = body.x, body.y
            if decision == SWING:
                body.facing = _towards(body, target.x, target.y)
                state.swing_ms = now_ms + swing_ms
            else:
                _step(state, body, decision, now_ms, slow, standing, row)
            step_count += 1
    return (
        step_count,
        search_count,
        first_row if next_first_row < 0 else next_first_row,
        next_due_ms,
    )


@jit(inline=True)
def _still_wants(state: Row, body: Row, target: Row, give_up: int) -> bool:
    reach = give_up if state.mobile else 1
    gone = state.target_id == 0 or target.id != state.target_id
    return not gone and _distance(body, target.x, target.y) <= reach


@jit(inline=True)
def _idle(
    state: Row, body: Row, now_ms: int, sight: int, exits: Bytes, standing: Ints, bodies: Bodies
) -> int:
    state.target_id = state.path_length = 0
    row = _nearest_player(state, body, now_ms, max(sight, WAKE_RANGE), standing, bodies)
    player = bodies[row]
    if row and state.hostile and _distance(body, player.x, player.y) <= sight:
        state.target_row, state.target_id = row, player.id
        if _still_wants(state, body, player, sight):
            # A random reaction time keeps a pack that notices together from stepping together.
            state.due_ms = now_ms + 1 + _random(state, state.step_ms)
            state.progress_ms = state.search_ms = now_ms
            return WAIT
        state.target_id = 0
    is_stuck = now_ms < state.forgive_ms[0]
    if is_stuck or not row:
        state.mode = Mode.STUCK.value if is_stuck else Mode.DOZING.value
        state.due_ms = now_ms + DOZE_MS + _random(state, DOZE_MS)
        return WAIT
    state.mode = Mode.WANDERING.value
    _schedule(state, now_ms)
    if not state.mobile or _random(state, 4):
        return WAIT
    direction = _random(state, 8)
    if _distance(body, state.home_x, state.home_y) > ROAM_RANGE and _random(state, 4):
        direction = _towards(body, state.home_x, state.home_y)
    return direction if _can_enter(body, direction, exits, standing) else WAIT


@jit(inline=True)
def _chase(
    state: Row,
    body: Row,
    target: Row,
    now_ms: int,
    exits: Bytes,
    standing: Ints,
    paths: Bytes,
    row: int,
) -> int:
    distance = _distance(body, target.x, target.y)
    may_search = distance <= REACH and now_ms >= state.search_ms
    decision = WAIT
    if distance <= 1:
        state.mode, state.path_length, state.progress_ms = Mode.SWINGING.value, 0, now_ms
        decision = SWING if now_ms >= state.swing_ms else WAIT
    elif _path_is_good(state, body, target, exits, paths, row):
        state.mode = Mode.ASTAR.value
        if _can_enter(body, paths[row, state.path_at], exits, standing):
            decision = paths[row, state.path_at]
            state.path_at += 1
        elif may_search:
            return SEARCH_AROUND_CROWD
    else:
        state.path_length = 0
        if may_search:
            return SEARCH
        state.mode = Mode.STRAIGHT.value
        decision = _straight(body, target, exits, standing)
    if decision == WAIT and now_ms - state.progress_ms > max(STUCK_MS, 4 * state.step_ms):
        _give_up(state, now_ms)
    _schedule(state, now_ms)
    return decision


@jit(inline=True)
def _give_up(state: Row, now_ms: int) -> None:
    ids, times_ms = state.ignored_ids, state.forgive_ms  # latest first
    for slot in range(MAX_IGNORED - 1, 0, -1):
        ids[slot], times_ms[slot] = ids[slot - 1], times_ms[slot - 1]
    ids[0], times_ms[0] = state.target_id, now_ms + IGNORE_MS
    state.mode, state.target_id = Mode.STUCK.value, 0


@jit(inline=True)
def _ignores(state: Row, player_id: int, now_ms: int) -> bool:
    ignores = False
    for slot in range(MAX_IGNORED):
        ignores |= state.ignored_ids[slot] == player_id and now_ms < state.forgive_ms[slot]
    return ignores


@jit(inline=True)
def _path_is_good(state: Row, body: Row, target: Row, exits: Bytes, paths: Bytes, row: int) -> bool:
    steps_left = state.path_length - state.path_at
    if steps_left <= 0 or not exits[body.y, body.x] >> paths[row, state.path_at] & 1:
        return False
    drift: int = _distance(target, state.goal_x, state.goal_y)
    return bool(drift <= min(steps_left // 4, MAX_GOAL_DRIFT))


@jit(inline=True)
def _straight(body: Row, target: Row, exits: Bytes, standing: Ints) -> int:
    """Towards the target, or a notch to either side if that still brings it nearer."""
    dx, dy = target.x - body.x, target.y - body.y
    for notch in (0, 1, 7):
        direction = (_towards(body, target.x, target.y) + notch) & 7
        left_x, left_y = dx - DX[direction], dy - DY[direction]
        nearer = left_x * left_x + left_y * left_y < dx * dx + dy * dy
        if nearer and _can_enter(body, direction, exits, standing):
            return direction
    return WAIT


@jit(inline=True)
def _step(
    state: Row, body: Row, direction: int, now_ms: int, slow: Flags, standing: Ints, row: int
) -> None:
    standing[body.y, body.x] = 0
    body.x, body.y, body.facing = body.x + DX[direction], body.y + DY[direction], direction
    standing[body.y, body.x] = row
    state.steps += 1
    if slow[body.y, body.x]:
        state.due_ms += state.step_ms
    if state.steps == state.rest_after_steps:
        state.steps = 0
        state.due_ms += state.rest_ms
    state.progress_ms = max(now_ms, state.due_ms - state.step_ms)


@jit(inline=True)
def _schedule(state: Row, now_ms: int) -> None:
    """Count from when the turn was due, so that tick length does not slow the monster.

    After a long pause it restarts at a random offset, or all monsters would move in one tick.
    """
    if now_ms - state.due_ms <= min(LATE_MS, state.step_ms):
        state.due_ms += state.step_ms
    else:
        state.due_ms = now_ms + state.step_ms + _random(state, state.step_ms // 2 + 1)


@jit(inline=True)
def _nearest_player(
    state: Row, body: Row, now_ms: int, reach: int, standing: Ints, bodies: Bodies
) -> int:
    height, width = standing.shape
    nearest, least = 0, reach + 1
    for y in range(max(body.y - reach, 0), min(body.y + reach + 1, height)):
        for x in range(max(body.x - reach, 0), min(body.x + reach + 1, width)):
            row = standing[y, x]
            if row <= 0 or not bodies[row].is_player:
                continue
            if _distance(body, x, y) < least and not _ignores(state, bodies[row].id, now_ms):
                nearest, least = row, _distance(body, x, y)
    return nearest


@jit(inline=True)
def _can_enter(body: Row, direction: int, exits: Bytes, standing: Ints) -> bool:
    if not exits[body.y, body.x] >> direction & 1:
        return False
    return bool(standing[body.y + DY[direction], body.x + DX[direction]] == 0)


@jit(inline=True)
def _distance(body: Row, x: int, y: int) -> int:
    return int(max(abs(body.x - x), abs(body.y - y)))


@jit(inline=True)
def _towards(body: Row, x: int, y: int) -> int:
    return int(TOWARDS[1 + (y > body.y) - (y < body.y), 1 + (x > body.x) - (x < body.x)])


@jit(inline=True)
def _random(state: Row, below: int) -> int:
    """Each monster carries its own generator (Park-Miller), so turns can come in any order."""
    state.seed = state.seed * 48271 % 2147483647
    return int(state.seed % below)
