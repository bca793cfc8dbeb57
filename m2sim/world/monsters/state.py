"""What a monster remembers, and the small moves that its decisions are made of.

A monster has the same row in three arrays: its position in `bodies`, its `AI_STATE` in `states`,
and the directions of its path in `paths`. `standing` gives the row of whoever is on each cell.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import DX, DY
from m2sim.paths.window import TOWARDS
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.world.maps.aoi import Bodies, Row

MAX_IGNORED = 4  # players at once; each takes 3 s to give up on, so that is enough
ROAM_RANGE = 8  # further than this from where it appeared, a wanderer heads back
LATE_MS = 100

# A decision is a direction to step in, or one of these. The last three ask for a search.
WAIT, SWING, DOZE, SEARCH, SEARCH_AROUND_CROWD, SEARCH_HOME = range(-1, -7, -1)


class Mode(IntEnum):
    ABSENT = 0  # the row is not a living monster's
    DOZING = 1
    WANDERING = 2
    ASTAR = 3
    STRAIGHT = 4
    SWINGING = 5
    STUCK = 6
    RETURNING = 7


AI_STATE = np.dtype(
    [
        ("due_ms", np.int64),  # of its next turn; while it dozes, the time that it takes to wake
        ("progress_ms", np.int64),  # of its last swing, or step that got it anywhere
        ("gained_ms", np.int64),  # when it last reached its target, or came nearer than ever
        ("search_ms", np.int64),  # it asks for no search before this
        ("stepped_ms", np.int64),
        ("swing_ms", np.int64),
        ("seed", np.int64),
        *((name, np.int32) for name in ("target_row", "target_id", "least_square")),
        *((name, np.int32) for name in ("step_ms", "rest_after_steps", "rest_ms", "steps")),
        *((name, np.int16) for name in ("path_length", "path_at", "goal_x", "goal_y")),
        *((name, np.int16) for name in ("searched_x", "searched_y", "home_x", "home_y")),
        ("mode", np.int8),
        ("awaited", np.int8),  # the search that it has asked for, or 0
        ("vain_chases", np.int8),  # in a row, in which it has not reached its target
        ("hostile", np.bool_),
        ("mobile", np.bool_),
        ("is_set_on", np.bool_),  # an operator chose its target
        ("took_a_blow", np.bool_),  # from someone else, and kept to its target
        ("is_away", np.bool_),  # a chase has led it from home
        ("goes_by_route", np.bool_),  # straight steps did not bring it home
        ("is_stranded", np.bool_),  # walls leave it no route, and nothing has changed since
        ("home_ms", np.int64),  # it does not try again before this
        ("ignored_ids", np.int32, MAX_IGNORED),  # latest first
        ("forgive_ms", np.int64, MAX_IGNORED),  # when it stops ignoring each
    ],
    align=True,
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
    """The cell must be on the map."""
    return int(arrays.standing[body.y + DY[direction], body.x + DX[direction]])


@jit(inline=True)
def schedule_next_turn(state: Row, now_ms: int) -> None:
    """Count from when the turn was due, so that tick length does not slow the monster.

    After a long pause it restarts at a random offset, or all monsters would move in one tick.
    """
    if now_ms - state.due_ms <= min(LATE_MS, state.step_ms):
        state.due_ms += state.step_ms
    else:
        state.due_ms = now_ms + state.step_ms + random_below(state, state.step_ms // 2 + 1)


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
