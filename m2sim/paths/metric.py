"""Which steps a search takes, what they cost, and how it estimates the rest of the way."""

from enum import StrEnum
from typing import NamedTuple

from m2sim.paths.kernel import (
    ALL_DIRECTIONS,
    BUCKETS,
    DIAGONAL_COST,
    SLOW_COST,
    STRAIGHT_COST,
    STRAIGHT_DIRECTIONS,
)
from m2sim.terrain import Grid


class Estimate(StrEnum):
    """The H of F = G + H. Only Manhattan can overestimate, and only with diagonal steps."""

    OCTILE = "octile"
    MANHATTAN = "manhattan"
    EUCLIDEAN = "euclidean"
    NONE = "none"


class Metric(NamedTuple):
    """H is the sum of the two axes' terms or, given `per_square`, the root of the squares'."""

    directions: int = ALL_DIRECTIONS
    straight: int = STRAIGHT_COST
    diagonal: int = DIAGONAL_COST
    slow: int = SLOW_COST
    per_longer_axis: int = 0
    per_shorter_axis: int = 0
    per_square: int = 0

    @property
    def excess(self) -> int:
        """How much more H can fall in one step than the step costs."""
        if self.directions == STRAIGHT_DIRECTIONS:
            return 0
        return max(self.per_longer_axis + self.per_shorter_axis - self.diagonal, 0)

    def buckets(self, grid: Grid) -> int:
        """How long a ring holds every open F. It may fall by `excess` all along a diagonal."""
        spread = BUCKETS + self.excess * min(grid.width, grid.height)
        return 1 << (spread - 1).bit_length()

    def with_directions(self, directions: int) -> "Metric":
        if directions not in (4, 8):
            raise ValueError(f"directions must be 4 or 8, not {directions!r}")
        return self._replace(directions=ALL_DIRECTIONS if directions == 8 else STRAIGHT_DIRECTIONS)


OCTILE = Metric(per_longer_axis=STRAIGHT_COST, per_shorter_axis=DIAGONAL_COST - STRAIGHT_COST)
DIJKSTRA = Metric()
BREADTH_FIRST = Metric(straight=1, diagonal=1, slow=0)
METRICS = {
    Estimate.OCTILE: OCTILE,
    Estimate.MANHATTAN: Metric(per_longer_axis=STRAIGHT_COST, per_shorter_axis=STRAIGHT_COST),
    # 9.899 for each cell of distance. With 10, a diagonal of 14 would be estimated at 14.14.
    Estimate.EUCLIDEAN: Metric(per_square=DIAGONAL_COST**2 // 2),
    Estimate.NONE: DIJKSTRA,
}
