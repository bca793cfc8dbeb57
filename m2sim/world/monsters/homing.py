"""The way home of a monster that has lost its target.

It steps straight towards home, which costs nothing and is enough on open ground. Once that fails it
asks for a route over the whole map. A route ignores other idle monsters: two that meet trade
places, so that none can shut another out of a corridor.
"""

from m2sim.runtime.jit import Bytes, jit
from m2sim.world.maps.aoi import Row
from m2sim.world.monsters.state import (
    SEARCH_HOME,
    WAIT,
    MapArrays,
    Mode,
    distance,
    has_exit,
    row_ahead,
    schedule_next_turn,
    straight_step,
    towards,
)

NEAR_ENOUGH = 3  # with someone in the way, this close is home
WAITED_STEPS = 2  # for someone on its route to move on


@jit(inline=True)
def go_home(arrays: MapArrays, state: Row, body: Row, path: Bytes, now_ms: int) -> int:
    schedule_next_turn(state, now_ms)
    if _is_home(arrays, state, body):
        state.mode, state.path_length, state.awaited = Mode.WANDERING.value, 0, 0
        state.is_away = state.goes_by_route = False
        return WAIT
    state.mode = Mode.RETURNING.value
    if state.awaited:
        return WAIT
    if state.goes_by_route:
        return _follow_route(arrays, state, body, path, now_ms)
    direction = straight_step(arrays, body, state.home_x, state.home_y)
    state.goes_by_route = direction == WAIT
    return SEARCH_HOME if state.goes_by_route else direction


@jit(inline=True)
def _is_home(arrays: MapArrays, state: Row, body: Row) -> bool:
    gap, direction = (
        distance(body, state.home_x, state.home_y),
        towards(body, state.home_x, state.home_y),
    )
    if not 0 < gap <= NEAR_ENOUGH:
        return gap == 0
    return has_exit(arrays, body, direction) and row_ahead(arrays, body, direction) > 0


@jit(inline=True)
def _follow_route(arrays: MapArrays, state: Row, body: Row, path: Bytes, now_ms: int) -> int:
    if state.path_at >= state.path_length or not has_exit(arrays, body, path[state.path_at]):
        return SEARCH_HOME
    direction = int(path[state.path_at])
    row = row_ahead(arrays, body, direction)
    if row:
        if now_ms - state.stepped_ms < WAITED_STEPS * state.step_ms:
            return WAIT
        if row >= len(arrays.states) or not trades_places(arrays.states[row]):
            return SEARCH_HOME
        if arrays.states[row].stepped_ms == now_ms:  # two steps in a tick would be shown as one
            return WAIT
    state.path_at += 1
    return direction


@jit(inline=True)
def trades_places(state: Row) -> bool:
    """Only a living monster is mobile."""
    return bool(state["mobile"] and not state["target_id"])
