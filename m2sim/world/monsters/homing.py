"""The way home of a monster that has lost its target.

It steps straight towards home, which costs nothing and is enough on open ground. Once that fails it
asks for a route over the whole map. A route ignores other idle monsters: two that meet trade
places, so that none can shut another out of a corridor.
"""

from m2sim.runtime.jit import Bytes, int64, jit
from m2sim.world.maps.aoi import Row
from m2sim.world.monsters import modes
from m2sim.world.monsters.state import (
    SEARCH_HOME,
    WAIT,
    MapArrays,
    distance,
    has_exit,
    row_ahead,
    schedule_next_turn,
    straight_step,
    towards,
)

NEAR_ENOUGH = 3  # with someone in the way, this close is home
WAITED_STEPS = 2  # how long it waits for someone on its route to move on


@jit(inline=True)
def go_home(arrays: MapArrays, state: Row, body: Row, steps: Bytes, now_ms: int) -> int:
    schedule_next_turn(state, now_ms)
    if _is_home(arrays, state.home, body):
        modes.arrive_home(state)
        return WAIT
    modes.head_home(state)
    if state.path.awaited:
        return WAIT
    if state.home.goes_by_route:
        return _follow_route(arrays, state, body, steps, now_ms)
    direction = straight_step(arrays, body, state.home.x, state.home.y)
    state.home.goes_by_route = direction == WAIT
    return SEARCH_HOME if state.home.goes_by_route else direction


@jit(inline=True)
def _is_home(arrays: MapArrays, home: Row, body: Row) -> bool:
    gap, direction = distance(body, home.x, home.y), towards(body, home.x, home.y)
    if not 0 < gap <= NEAR_ENOUGH:
        return gap == 0
    return has_exit(arrays, body, direction) and row_ahead(arrays, body, direction) > 0


@jit(inline=True)
def _follow_route(arrays: MapArrays, state: Row, body: Row, steps: Bytes, now_ms: int) -> int:
    path = state.path
    if path.at >= path.length or not has_exit(arrays, body, int64(steps[path.at])):
        return SEARCH_HOME
    direction = int64(steps[path.at])
    row = row_ahead(arrays, body, direction)
    if row:
        if now_ms - state.pace.stepped_ms < WAITED_STEPS * state.kind.step_ms:
            return WAIT
        if row >= len(arrays.states) or not trades_places(arrays.states[row]):
            return SEARCH_HOME
        if arrays.states[row].pace.stepped_ms == now_ms:
            return WAIT  # its two steps in one tick would be shown as one
    path.at += 1
    return direction


@jit(inline=True)
def trades_places(state: Row) -> bool:
    """Whether it is an idle monster that can walk. Anyone else's row of states is all zeros."""
    return bool(state["kind"]["mobile"] and not state["target"]["id"])
