"""What a monster decides on its turn. It is compiled, so that a whole map's decide in one call.

Without a target it goes home if a chase led it away. At home it wanders while a player is near
enough to see that, and otherwise dozes. With a target it
- swings, if the target is adjacent;
- else follows its path while that is good, even where the path leads far from the target;
- else asks for a search, if the target is within half a window;
- else steps straight at the target, as it also does while searches find nothing.

Two clocks keep it from holding on to a bad target. When it has not gained on its target for some
time, and has no path to walk, it turns to a player who is much nearer. When it has made no progress
for as long, it is stuck, and ignores that player for a while. Sliding along a fence is no progress.
After two such chases in a row it prefers players with no wall between, however far away they are.
"""

from m2sim.definitions import VIEW
from m2sim.paths.kernel import DX, DY
from m2sim.paths.window import TOWARDS
from m2sim.runtime.jit import Bytes, int32, int64, jit
from m2sim.world.maps.aoi import BITS_PER_READ, Row, players_in_row, trailing_zeros
from m2sim.world.monsters import modes
from m2sim.world.monsters.homing import go_home
from m2sim.world.monsters.modes import MAX_VAIN_CHASES, Mode
from m2sim.world.monsters.state import (
    DOZE,
    MAX_IGNORED,
    ROAM_RANGE,
    SEARCH,
    SEARCH_AROUND_CROWD,
    SWING,
    WAIT,
    MapArrays,
    can_enter,
    distance,
    random_below,
    schedule_next_turn,
    square_distance,
    straight_step,
    towards,
)

PATIENCE_MS = 3000  # or four of its steps, if that is longer
LOOK_MS = 400  # a monster that stands by looks round after once or twice this
WAKE_RANGE = VIEW + 4
MAX_GOAL_DRIFT = 4  # how far a target may stray from the end of a long path that is still good
LAST_RANK = 2**31 - 1  # a prime, for ranking players in random order


@jit(inline=True)
def decide(
    arrays: MapArrays, row: int, now_ms: int, sight: int, give_up: int, half_window: int
) -> int:
    """A direction to step in, or another of the decisions that `state` lists.

    It sets the time of the next turn too, unless it asks for a window search or dozes.
    """
    state, body = arrays.states[row], arrays.bodies[row]
    if state.target.id:
        player = arrays.bodies[state.target.row]
        reach = give_up if state.kind.mobile else 1
        if player.id == state.target.id and distance(body, player.x, player.y) <= reach:
            steps = arrays.paths[row]
            return _chase(arrays, state, body, player, steps, now_ms, sight, half_window)
        modes.drop_target(state)
    return _idle(arrays, state, body, arrays.paths[row], now_ms, sight)


@jit(inline=True)
def _idle(arrays: MapArrays, state: Row, body: Row, steps: Bytes, now_ms: int, sight: int) -> int:
    kind, home, ignored_until_ms = state.kind, state.home, state.ignored.until_ms
    row = _choose_player(arrays, state, body, now_ms, max(sight, WAKE_RANGE), False)
    if row:
        player, reach = arrays.bodies[row], sight if kind.mobile else min(sight, 1)
        home.is_stranded = False  # a player may have been what was in the way
        if kind.hostile and distance(body, player.x, player.y) <= reach:
            if state.target.vain_chases == MAX_VAIN_CHASES:
                row = _choose_player(arrays, state, body, now_ms, reach, True)
            modes.take_target(state, body, arrays.bodies[row], row, now_ms)
            # A random reaction time keeps a pack that notices together from stepping together.
            state.due_ms = now_ms + 1 + random_below(state, kind.step_ms)
            return WAIT
    is_stuck = now_ms < ignored_until_ms[0]  # it still ignores the last one that it gave up on
    if not is_stuck:
        state.target.vain_chases = 0
    if home.is_away and not home.is_stranded and now_ms >= home.next_try_ms:
        # One that is stuck within sight of home stays, since it would only come out again.
        is_far = distance(body, home.x, home.y) > max(sight, ROAM_RANGE)
        if is_far or not is_stuck or state.mode == Mode.RETURNING:
            decision = go_home(arrays, state, body, steps, now_ms)
            if is_stuck:  # it ignores that player all the way, or it would turn back each time
                next_step_ms = state.due_ms + 2 * kind.step_ms + kind.rest_ms
                ignored_until_ms[0] = max(ignored_until_ms[0], next_step_ms)
            return decision
    if row and not is_stuck:
        return _wander(arrays, state, body, now_ms)
    delay_ms = random_below(state, LOOK_MS)
    if not is_stuck and (home.is_stranded or not home.is_away):
        modes.doze(state, delay_ms)
        return DOZE
    modes.stand_by(state, is_stuck)
    state.due_ms = now_ms + LOOK_MS + delay_ms
    return WAIT


@jit(inline=True)
def _wander(arrays: MapArrays, state: Row, body: Row, now_ms: int) -> int:
    modes.wander(state)
    schedule_next_turn(state, now_ms)
    if not state.kind.mobile or random_below(state, 4):
        return WAIT
    home, direction = state.home, random_below(state, 8)
    if distance(body, home.x, home.y) > ROAM_RANGE and random_below(state, 4):
        direction = towards(body, home.x, home.y)
    return direction if can_enter(arrays, body, direction) else WAIT


@jit(inline=True)
def _chase(
    arrays: MapArrays,
    state: Row,
    body: Row,
    player: Row,
    steps: Bytes,
    now_ms: int,
    sight: int,
    half_window: int,
) -> int:
    kind, target = state.kind, state.target
    gap, square = distance(body, player.x, player.y), square_distance(body, player.x, player.y)
    if gap <= 1 or square < target.least_square:
        target.least_square, target.gained_ms = square, now_ms
        target.progress_ms = max(target.progress_ms, now_ms)
    patience_ms = max(PATIENCE_MS, 4 * kind.step_ms)
    if now_ms - target.gained_ms > patience_ms and kind.hostile and not target.is_assigned:
        reach = gap // 2
        if state.path.length:  # with a path, it looks round only if it is held up in a queue
            reach = 1 if now_ms - state.pace.stepped_ms > patience_ms // 2 else 0
        row = _choose_player(arrays, state, body, now_ms, min(reach, sight), False)
        if row:
            modes.take_target(state, body, arrays.bodies[row], row, now_ms)
            return WAIT  # `due_ms` has not moved, so it goes after them in the next tick
    decision = _close_in(arrays, state, body, player, steps, now_ms, half_window)
    if decision <= SEARCH:  # any kind of search
        return decision
    schedule_next_turn(state, now_ms)
    if decision >= 0:  # a step
        state.home.is_away = True
        is_unhindered = gap > half_window and decision == towards(body, player.x, player.y)
        if state.mode == Mode.ASTAR or is_unhindered:
            target.progress_ms = max(now_ms, state.due_ms - kind.step_ms)
    if now_ms - target.progress_ms > patience_ms:
        modes.give_up(state, now_ms)
        return WAIT
    return decision


@jit(inline=True)
def _close_in(
    arrays: MapArrays,
    state: Row,
    body: Row,
    player: Row,
    steps: Bytes,
    now_ms: int,
    half_window: int,
) -> int:
    path, gap = state.path, distance(body, player.x, player.y)
    if gap <= 1:
        modes.reach_target(state)
        return SWING if now_ms >= state.pace.next_swing_ms else WAIT
    may_search = gap <= half_window and now_ms >= path.next_search_ms
    steps_left = path.length - path.at
    drift = distance(player, int32(path.goal_x), int32(path.goal_y))
    if steps_left > 0 and drift <= min(steps_left // 4, MAX_GOAL_DRIFT):
        modes.follow_path(state)
        direction = int64(steps[path.at])
        if not can_enter(arrays, body, direction):
            return SEARCH_AROUND_CROWD if may_search else WAIT
        path.at += 1
        return direction
    path.length = 0
    if may_search:
        return SEARCH
    modes.go_straight(state)
    return straight_step(arrays, body, player.x, player.y)


@jit(inline=True)
def _choose_player(
    arrays: MapArrays, state: Row, body: Row, now_ms: int, reach: int, minds_walls: bool
) -> int:
    """The row of the nearest player whom it does not ignore, or 0. It ignores nobody beside it.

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
    x, y = int64(body.x), int64(body.y)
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
        ignores |= state.ignored.ids[slot] == player_id and now_ms < state.ignored.until_ms[slot]
    return ignores
