"""Who sees what.

A player sees exactly the actors within `VIEW` cells on both axes. That follows from positions
alone, so nothing is remembered and nothing can go stale: each move compares the square around its
start with the square around its end. The grid of occupants is the spatial index.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from m2sim.paths.kernel import Ints, helper, kernel

VIEW = 12
MOST_IN_SIGHT = (2 * VIEW + 3) ** 2  # cells in sight of either end of a run

BODY = np.dtype([(name, np.int32) for name in ("x", "y", "facing", "id", "is_player")])

Bodies = NDArray[Any]


@helper
def in_view(x: int, y: int, other_x: int, other_y: int) -> bool:
    return abs(x - other_x) <= VIEW and abs(y - other_y) <= VIEW


@kernel
def find_viewers(standing: Ints, bodies: Bodies, deeds: Ints, count: int, out: Ints) -> int:
    """List the players who see each deed, and return how much of `out` that took.

    A deed is a row of (actor's row, from x, from y, to x, to y, ...). Each adds three runs of
    player ids to `out`, each led by its length: who sees both ends, the end only, the start only.
    """
    height, width = standing.shape
    used = 0
    for deed in range(count):
        mover, x, y = deeds[deed, 0], deeds[deed, 1], deeds[deed, 2]
        to_x, to_y = deeds[deed, 3], deeds[deed, 4]
        # The two short runs are gathered past the long one's room, then moved up behind it.
        gained, lost = used + 3 + MOST_IN_SIGHT, used + 3 + 2 * MOST_IN_SIGHT
        kept_count = gained_count = lost_count = 0
        for near_y in range(max(min(y, to_y) - VIEW, 0), min(max(y, to_y) + VIEW + 1, height)):
            for near_x in range(max(min(x, to_x) - VIEW, 0), min(max(x, to_x) + VIEW + 1, width)):
                row = standing[near_y, near_x]
                if row <= 0 or row == mover or not bodies[row].is_player:
                    continue
                saw, sees = in_view(near_x, near_y, x, y), in_view(near_x, near_y, to_x, to_y)
                if saw and sees:
                    kept_count += 1
                    out[used + kept_count] = bodies[row].id
                elif sees:
                    out[gained + gained_count] = bodies[row].id
                    gained_count += 1
                elif saw:
                    out[lost + lost_count] = bodies[row].id
                    lost_count += 1
        out[used] = kept_count
        used += 1 + kept_count
        for start, length in ((gained, gained_count), (lost, lost_count)):
            out[used] = length
            for index in range(length):
                out[used + 1 + index] = out[start + index]
            used += 1 + length
    return used


@kernel
def find_new_in_view(layers: Ints, x: int, y: int, old_x: int, old_y: int, out: Ints) -> int:
    """List the rows of the actors in view of x,y but not of old_x,old_y, and return how many."""
    _, height, width = layers.shape
    count = 0
    for near_y in range(max(y - VIEW, 0), min(y + VIEW + 1, height)):
        for near_x in range(max(x - VIEW, 0), min(x + VIEW + 1, width)):
            if not in_view(near_x, near_y, old_x, old_y):
                for layer in range(2):
                    if layers[layer, near_y, near_x] > 0:
                        out[count] = layers[layer, near_y, near_x]
                        count += 1
    return count
