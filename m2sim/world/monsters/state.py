"""What a monster remembers, and the small moves that its decisions are made of.

A monster has the same row in three arrays: its position in `bodies`, its `AI_STATE` in `states`,
and the directions of its path in `paths`. `standing` gives the row of whoever is on each cell.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import DX, DY
from m2sim.paths.window import TOWARDS
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.world.maps.aoi import Bodies, Row

MAX_IGNORED = 4  # giving up on a player takes 3 s and lasts 10 s, so there are never more
ROAM_RANGE = 8  # further than this from where it appeared, a wanderer heads back
LATE_MS = 100  # a turn that comes later than this starts a new rhythm

# A decision is a direction to step in, or one of these. The last three ask for a search.
WAIT, SWING, DOZE, SEARCH, SEARCH_AROUND_CROWD, SEARCH_HOME = range(-1, -7, -1)


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


KIND = _record(
    step_ms=np.int32,
    rest_after_steps=np.int32,
    rest_ms=np.int32,
    hostile=np.bool_,
    mobile=np.bool_,
)
PACE = _record(
    stepped_ms=np.int64,  # when it last took a step
    next_swing_ms=np.int64,
    steps_since_rest=np.int32,
)
TARGET = _record(
    progress_ms=np.int64,  # when it last swung, or took a step that got it anywhere
    gained_ms=np.int64,  # when it last reached the target, or came nearer than ever
    id=np.int32,  # 0 if it has no target
    row=np.int32,
    least_square=np.int32,  # the nearest that it has come, squared
    is_assigned=np.bool_,  # an operator chose the target
    bore_a_blow=np.bool_,  # someone else has struck it once, and it kept to the target
    vain_chases=np.int8,  # how many chases in a row have not reached their target
)
PATH = _record(
    next_search_ms=np.int64,  # the earliest time at which it may ask for a window search
    length=np.int16,
    at=np.int16,  # the index of the next step
    start_x=np.int16,  # where it and its target stood when the path was found
    start_y=np.int16,
    goal_x=np.int16,
    goal_y=np.int16,
    awaited=np.int8,  # the kind of search that it has asked for, or 0
)
HOME = _record(
    x=np.int32,
    y=np.int32,
    next_try_ms=np.int64,  # after a search finds no way home, it waits until then
    is_away=np.bool_,  # a chase has led it from home
    goes_by_route=np.bool_,  # straight steps did not bring it home
    is_stranded=np.bool_,  # walls leave it no route, and nothing has changed since
)
# The players whom it has given up on, latest first.
IGNORED = _record(ids=(np.int32, MAX_IGNORED), until_ms=(np.int64, MAX_IGNORED))
AI_STATE = _record(
    due_ms=np.int64,  # when its next turn is; while it dozes, how long it will take to wake
    seed=np.int32,
    mode=np.int8,  # see `modes`
    kind=KIND,
    pace=PACE,
    target=TARGET,
    path=PATH,
    home=HOME,
    ignored=IGNORED,
)
AiStates = NDArray[Any]


class MapArrays(NamedTuple):
    exits: Bytes
    slow: Flags
    layers: Ints
    standing: Ints
    bodies: Bodies
    states: AiStates
    paths: Bytes


@jit(inline=True)
def straight_step(arrays: MapArrays, body: Row, x: int, y: int) -> int:
    """Towards the cell, or a notch to either side if that still brings it nearer."""
    for notch in (0, 1, 7):
        direction = (towards(body, x, y) + notch) & 7
        nearer = square_distance(body, x - DX[direction], y - DY[direction])
        if nearer < square_distance(body, x, y) and can_enter(arrays, body, direction):
            return direction
    return WAIT


@jit(inline=True)
def can_enter(arrays: MapArrays, body: Row, direction: int) -> bool:
    return has_exit(arrays, body, direction) and row_ahead(arrays, body, direction) == 0


@jit(inline=True)
def has_exit(arrays: MapArrays, body: Row, direction: int) -> bool:
    return bool(arrays.exits[body.y, body.x] >> direction & 1)


@jit(inline=True)
def row_ahead(arrays: MapArrays, body: Row, direction: int) -> int:
    """The row of whoever stands on the next cell, or 0. That cell must be on the map."""
    return int(arrays.standing[body.y + DY[direction], body.x + DX[direction]])


@jit(inline=True)
def schedule_next_turn(state: Row, now_ms: int) -> None:
    """Count from when the turn was due, so that tick length does not slow the monster.

    After a long pause it restarts at a random offset, or all monsters would move in one tick.
    """
    step_ms = state.kind.step_ms
    if now_ms - state.due_ms <= min(LATE_MS, step_ms):
        state.due_ms += step_ms
    else:
        state.due_ms = now_ms + step_ms + random_below(state, step_ms // 2 + 1)


@jit(inline=True)
def distance(body: Row, x: int, y: int) -> int:
    return int(max(abs(body.x - x), abs(body.y - y)))


@jit(inline=True)
def square_distance(body: Row, x: int, y: int) -> int:
    return int((body.x - x) * (body.x - x) + (body.y - y) * (body.y - y))


@jit(inline=True)
def towards(body: Row, x: int, y: int) -> int:
    return int(TOWARDS[1 + (y > body.y) - (y < body.y), 1 + (x > body.x) - (x < body.x)])


@jit(inline=True)
def random_below(state: Row, limit: int) -> int:
    """Each monster carries its own generator (Park-Miller), so turns can come in any order."""
    state.seed = state.seed * 48271 % 2147483647
    return int(state.seed % limit)
