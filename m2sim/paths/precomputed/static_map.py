"""The part of a map that does not change, which is all that precomputed tables may depend on."""

import numpy as np

from m2sim.paths.kernel import ALL_DIRECTIONS, DX, DY, STRAIGHT_DIRECTIONS
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.terrain import Grid

NO_PIECE = -1


class StaticMap:
    """Sorts cells into walls, floor and dynamic cells: doors, and any that have ever changed.

    `walls` and `dynamic` are replaced, never written, so `is` tells whether a table is out of date.
    That happens when a cell changes for the first time, and never for a door.
    """

    def __init__(self, grid: Grid, corner_cutting: bool, directions: int = ALL_DIRECTIONS) -> None:
        self.grid = grid
        self.corner_cutting = corner_cutting
        self.walls: Flags = grid.blocked.copy()
        self.dynamic: Flags = (grid.door_numbers > 0) & ~self.walls
        # Without corner cutting, two straight steps can replace any diagonal.
        self.connecting = directions if corner_cutting else STRAIGHT_DIRECTIONS
        self._revision = grid.revision

    def refresh(self) -> None:
        if self._revision == self.grid.revision:
            return
        self._revision = self.grid.revision
        changed = (self.grid.blocked != self.walls) & ~self.dynamic
        if changed.any():
            self.dynamic = self.dynamic | changed
            if (self.walls & changed).any():
                self.walls = self.walls & ~changed

    def open_exits(self) -> Bytes:
        """The legal steps while every dynamic cell is open."""
        return Grid(self.walls).exits(self.corner_cutting)

    def sure_exits(self) -> Bytes:
        """The steps that are legal whenever the two cells that they join are free."""
        closed = Grid(self.walls | self.dynamic).exits(self.corner_cutting)
        return closed | self.open_exits() & np.uint8(self.connecting)

    def pieces(self, tile: int | None = None, *, all_open: bool = False) -> Ints:
        """Number the connected pieces of floor, cut at tile borders. A dynamic cell is a piece."""
        labels = np.full(self.walls.size, NO_PIECE, np.int32)
        dynamic = np.zeros_like(self.dynamic) if all_open else self.dynamic
        exits = self.open_exits() & np.uint8(self.connecting)
        _label(
            exits.ravel(), self.walls.ravel(), dynamic.ravel(), self.grid.width,
            tile or labels.size, labels, np.empty_like(labels),
        )  # fmt: skip
        return labels


@jit
def _label(
    exits: Bytes, walls: Flags, dynamic: Flags, width: int, tile: int, labels: Ints, stack: Ints
) -> None:
    count = 0
    for seed in range(len(exits)):
        if walls[seed] or labels[seed] != NO_PIECE:
            continue
        left, top = seed % width // tile * tile, seed // width // tile * tile
        labels[seed], stack[0] = count, seed
        waiting = 0 if dynamic[seed] else 1
        while waiting:
            waiting -= 1
            cell = stack[waiting]
            x, y = cell % width - left, cell // width - top
            for direction in range(8):
                near = cell + DY[direction] * width + DX[direction]
                if not exits[cell] >> direction & 1 or labels[near] != NO_PIECE or dynamic[near]:
                    continue
                if 0 <= x + DX[direction] < tile and 0 <= y + DY[direction] < tile:
                    labels[near], stack[waiting] = count, near
                    waiting += 1
        count += 1
