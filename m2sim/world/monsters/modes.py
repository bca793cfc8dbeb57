"""A monster's modes, and every change from one to another. No other file sets a mode.

| Change         | From        | To               | When                                         |
|----------------|-------------|------------------|----------------------------------------------|
| `first_mode`   | absent      | wandering/dozing | It appears, on a map with or without players |
| `wake`         | dozing      | wandering        | Someone comes near, or needs to pass it      |
| `reach_target` | any awake   | swinging         | Its target is adjacent                       |
| `follow_path`  | any awake   | astar            | It has a good path to its target             |
| `go_straight`  | any awake   | straight         | It has no such path, and may not search      |
| `give_up`      | with target | stuck            | It has made no progress for too long         |
| `head_home`    | any awake   | returning        | It has no target, and is away from home      |
| `arrive_home`  | any awake   | wandering        | It is back                                   |
| `stand_by`     | any awake   | stuck/returning  | It waits: to forgive a player, or for a way  |
| `wander`       | any awake   | wandering        | It has nothing to do, and a player is near   |
| `doze`         | any awake   | dozing           | It has nothing to do, and nobody is near     |

Taking or dropping a target leaves the mode as it is until the next turn. A monster that dies or is
removed has its whole state zeroed, which is the mode `ABSENT`.
"""

from enum import IntEnum

from m2sim.runtime.jit import jit
from m2sim.world.maps.aoi import Row
from m2sim.world.monsters.state import MAX_IGNORED, square_distance

IGNORE_MS = 10_000
MAX_VAIN_CHASES = 2


class Mode(IntEnum):
    ABSENT = 0  # the row is not a living monster's
    DOZING = 1
    WANDERING = 2
    ASTAR = 3
    STRAIGHT = 4
    SWINGING = 5
    STUCK = 6
    RETURNING = 7


def first_mode(player_count: int) -> Mode:
    return Mode.WANDERING if player_count else Mode.DOZING


@jit(inline=True)
def wake(state: Row, now_ms: int) -> None:
    state.mode, state.due_ms = Mode.WANDERING.value, now_ms + state.due_ms


@jit(inline=True)
def reach_target(state: Row) -> None:
    state.mode, state.path.length, state.target.vain_chases = Mode.SWINGING.value, 0, 0


@jit(inline=True)
def follow_path(state: Row) -> None:
    state.mode = Mode.ASTAR.value


@jit(inline=True)
def go_straight(state: Row) -> None:
    state.mode = Mode.STRAIGHT.value


@jit(inline=True)
def give_up(state: Row, now_ms: int) -> None:
    ids, until_ms = state.ignored.ids, state.ignored.until_ms
    for slot in range(MAX_IGNORED - 1, 0, -1):
        ids[slot], until_ms[slot] = ids[slot - 1], until_ms[slot - 1]
    ids[0], until_ms[0] = state.target.id, now_ms + IGNORE_MS
    state.mode = Mode.STUCK.value
    drop_target(state)


@jit(inline=True)
def head_home(state: Row) -> None:
    state.mode = Mode.RETURNING.value


@jit(inline=True)
def arrive_home(state: Row) -> None:
    state.mode, state.path.length, state.path.awaited = Mode.WANDERING.value, 0, 0
    state.home.is_away = state.home.goes_by_route = False


@jit(inline=True)
def stand_by(state: Row, is_stuck: bool) -> None:
    state.mode = Mode.STUCK.value if is_stuck else Mode.RETURNING.value


@jit(inline=True)
def wander(state: Row) -> None:
    state.mode = Mode.WANDERING.value


@jit(inline=True)
def doze(state: Row, waking_ms: int) -> None:
    state.mode, state.due_ms = Mode.DOZING.value, waking_ms


@jit(inline=True)
def take_target(state: Row, body: Row, player: Row, player_row: int, now_ms: int) -> None:
    drop_target(state)
    target = state.target
    target.row, target.id = player_row, player.id
    target.least_square = square_distance(body, player.x, player.y)
    target.progress_ms = target.gained_ms = state.path.next_search_ms = now_ms
    target.vain_chases = min(target.vain_chases + 1, MAX_VAIN_CHASES)


@jit(inline=True)
def drop_target(state: Row) -> None:
    target, path, home = state.target, state.path, state.home
    target.id = path.length = path.awaited = home.next_try_ms = 0
    target.is_assigned = target.bore_a_blow = home.goes_by_route = home.is_stranded = False
