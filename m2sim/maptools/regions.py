"""Which cells of a map are joined on foot, by the step rule and with every door open."""

import numpy as np
from numpy.typing import NDArray

from m2sim.terrain.directions import OFFSETS
from m2sim.terrain.steps import exits_of

_LEFT = OFFSETS.index((-1, 0))


def regions_of(blocked: NDArray[np.bool_], corner_cutting: bool) -> NDArray[np.int32]:
    """A number for each cell, equal for cells that are joined, and 0 for walls.

    Union-find. Its elements are the unbroken stretches of floor in each row, which numpy numbers,
    so the Python loop runs once for each pair of touching stretches and not for each cell.
    """
    exits = exits_of(blocked, corner_cutting) * ~blocked
    starts = ~blocked & (exits >> _LEFT & 1 == 0)
    stretch = starts.cumsum(dtype=np.int32) * ~blocked.ravel()
    count = int(stretch.max()) + 1
    parents = list(range(count))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    for direction, (dx, dy) in enumerate(OFFSETS):
        if dy == 1:
            cells = np.flatnonzero(exits >> direction & 1)
            links = stretch[cells].astype(np.int64) * count + stretch[cells + blocked.shape[1] + dx]
            for link in links[np.diff(links, prepend=0) != 0].tolist():
                parents[root(link // count)] = root(link % count)
    roots = np.array([root(number) for number in range(count)], np.int32)
    return np.asarray(roots[stretch], np.int32).reshape(blocked.shape)
