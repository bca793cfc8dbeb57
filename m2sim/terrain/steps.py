"""The step rule, as a table of exits.

A step is legal when the cell it enters is on the map and not solid. Without corner cutting, a
diagonal step also needs both side cells. The validator, the monsters, the client and every search
read the table built here, so they cannot disagree, and no exit leads off the map.
"""

import numpy as np
from numpy.typing import NDArray

from m2sim.terrain.directions import OFFSETS


def exits_of(solid: NDArray[np.bool_], corner_cutting: bool) -> NDArray[np.uint8]:
    """For each cell, a byte whose bit `d` is set if a step in direction `d` is legal."""
    height, width = solid.shape
    free = np.pad(~solid, 1)

    def free_at(dx: int, dy: int) -> NDArray[np.bool_]:
        return free[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

    exits = np.zeros((height, width), np.uint8)
    for direction, (dx, dy) in enumerate(OFFSETS):
        legal = free_at(dx, dy)
        if dx and dy and not corner_cutting:
            legal = legal & free_at(dx, 0) & free_at(0, dy)
        exits |= legal.view(np.uint8) * np.uint8(1 << direction)
    return exits
