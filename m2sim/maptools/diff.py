"""Where two maps disagree about movement. Pictures and door numbers do not count."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.formats import FormatError
from m2sim.formats.files import find, listing, naming
from m2sim.maptools.render import AMBER, BLUE, PURPLE, RED, Picture
from m2sim.terrain import Grid

# A few differing cells are circled where they are too small to be noticed.
MAX_RINGS = 50
MAX_RINGED_SCALE = 5

# By the sum of 1 for blocked, 2 for a door and 4 for slow.
_STATES = ("floor", "wall", "door", "wall with door", "slow", "wall", "slow door", "wall with door")
_MAP_FOLDERS = (".", "Map", "Mir200/Map")


class CellDifference(NamedTuple):
    x: int
    y: int
    a: str
    b: str


class MapDiff:
    """Compares the cells that both maps have."""

    def __init__(self, a: Grid, b: Grid) -> None:
        self.a, self.b = a, b
        self._shared = np.s_[: min(a.height, b.height), : min(a.width, b.width)]
        self._in_a, self._in_b = _states(a)[self._shared], _states(b)[self._shared]
        self._differs = self._in_a != self._in_b
        self.count = int(np.count_nonzero(self._differs))
        self.same_size = a.blocked.shape == b.blocked.shape

    @property
    def differs(self) -> bool:
        return bool(self.count) or not self.same_size

    def cells(self) -> Iterator[CellDifference]:
        for y, x in np.argwhere(self._differs):
            yield CellDifference(
                int(x), int(y), _STATES[self._in_a[y, x]], _STATES[self._in_b[y, x]]
            )

    def picture(self, scale: int | None = None) -> Picture:
        """Map A, with the differences painted on it."""
        picture = Picture(self.a, scale)

        def fill(mask: NDArray[np.bool_], colour: str, label: str, beyond: bool = False) -> None:
            whole = ~self.a.blocked & beyond
            whole[self._shared] = mask
            picture.fill(whole, colour, label)

        in_a, in_b = self.a.blocked[self._shared], self.b.blocked[self._shared]
        fill(in_a & ~in_b, RED, "wall only in A")
        fill(in_b & ~in_a, BLUE, "wall only in B")
        fill(self._differs & (in_a == in_b), PURPLE, "door or slow ground differs")
        fill(np.zeros_like(in_a), "#b8b8b8", "floor beyond B's edge", beyond=True)
        if self.count <= MAX_RINGS and picture.scale <= MAX_RINGED_SCALE:
            picture.mark((cell[:2] for cell in self.cells()), AMBER, "difference", "ring")
        return picture


def _states(grid: Grid) -> NDArray[np.uint8]:
    layers = (grid.blocked, grid.door_numbers > 0, grid.slow)
    return np.packbits(np.stack(layers), axis=0, bitorder="little").reshape(grid.blocked.shape)


def maps_in(folder: Path) -> dict[str, Path]:
    """The map files by lower-case name, in a Map folder or the one or two folders above it."""
    with naming(folder):
        folder.stat()
    for name in _MAP_FOLDERS:
        files = listing(find(folder, name))
        if maps := {n: path for n, path in files.items() if n.endswith(".map") and path.is_file()}:
            return maps
    raise FormatError(f"{folder}: there are no .map files in it, nor in its Map folder.")
