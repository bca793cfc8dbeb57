"""Which cells can reach one another, answered without a search."""

from m2sim.paths.precomputed.static_map import StaticMap
from m2sim.runtime.jit import Flags
from m2sim.terrain import Grid
from m2sim.terrain.directions import OFFSETS


class Reachability:
    """Connected components, by union-find over the pieces of floor between dynamic cells.

    The pieces are labelled once. When a door opens or closes, only the unions are redone.
    """

    def __init__(self, static_map: StaticMap) -> None:
        self._static_map = static_map
        self._label()

    def _label(self) -> None:
        self._dynamic: Flags = self._static_map.dynamic
        self._dynamic_cells: list[int] = self._dynamic.ravel().nonzero()[0].tolist()
        self._pieces = self._static_map.pieces()
        self._joined: dict[Grid, tuple[int, dict[int, int]]] = {}

    def reachable(self, grid: Grid, start: int, cells: list[int]) -> list[int]:
        """Those of some free cells that `start` can reach, with the doors as `grid` has them."""
        if self._dynamic is not self._static_map.dynamic:
            self._label()
        if grid not in self._joined or self._joined[grid][0] != grid.revision:
            self._joined[grid] = grid.revision, self._join(grid)
        parents, piece = self._joined[grid][1], self._pieces.item
        home = _root(parents, piece(start))
        return [cell for cell in cells if _root(parents, piece(cell)) == home]

    def _join(self, grid: Grid) -> dict[int, int]:
        exits, piece = grid.exits(self._static_map.corner_cutting), self._pieces.item
        parents: dict[int, int] = {}
        for cell in self._dynamic_cells:
            legal = 0 if grid.solid.item(cell) else exits.item(cell) & self._static_map.connecting
            for direction, (dx, dy) in enumerate(OFFSETS):
                if legal >> direction & 1:
                    here = _root(parents, piece(cell))
                    there = _root(parents, piece(cell + dy * grid.width + dx))
                    if here != there:
                        parents[here] = there
        return parents


def _root(parents: dict[int, int], piece: int) -> int:
    while piece in parents:
        parent = parents[piece]
        parents[piece] = piece = parents.get(parent, parent)  # path halving
    return piece
