"""Which cells can reach one another, answered without a search."""

from m2sim.paths.skeleton import Skeleton
from m2sim.runtime.jit import Flags
from m2sim.terrain import OFFSETS, Grid


class Regions:
    """The floor is labelled once. When a gate moves, only the pieces at gates are joined anew."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton = skeleton
        self._label()

    def _label(self) -> None:
        self._gates: Flags = self._skeleton.gates
        self._gate_cells: list[int] = self._gates.ravel().nonzero()[0].tolist()
        self._pieces = self._skeleton.pieces()
        self._joined: dict[Grid, tuple[int, dict[int, int]]] = {}

    def reachable(self, grid: Grid, start: int, cells: list[int]) -> list[int]:
        """Those of some free cells that `start` can reach, with the gates as `grid` has them."""
        if self._gates is not self._skeleton.gates:
            self._label()
        if grid not in self._joined or self._joined[grid][0] != grid.revision:
            self._joined[grid] = grid.revision, self._join(grid)
        parents, piece = self._joined[grid][1], self._pieces.item
        home = _root(parents, piece(start))
        return [cell for cell in cells if _root(parents, piece(cell)) == home]

    def _join(self, grid: Grid) -> dict[int, int]:
        exits, piece = grid.exits(self._skeleton.corner_cutting), self._pieces.item
        parents: dict[int, int] = {}
        for gate in self._gate_cells:
            legal = 0 if grid.solid.item(gate) else exits.item(gate) & self._skeleton.joining
            for direction, (dx, dy) in enumerate(OFFSETS):
                if legal >> direction & 1:
                    here = _root(parents, piece(gate))
                    there = _root(parents, piece(gate + dy * grid.width + dx))
                    if here != there:
                        parents[here] = there
        return parents


def _root(parents: dict[int, int], piece: int) -> int:
    while piece in parents:
        parent = parents[piece]
        parents[piece] = piece = parents.get(parent, parent)  # halves the way for next time
    return piece
