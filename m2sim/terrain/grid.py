"""One map's terrain: walls, slow ground and doors. Actors are never written into it."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from m2sim.terrain.directions import Cell, ahead, as_cell, ring
from m2sim.terrain.steps import exits_of

DOOR_SPAN = 10  # cells with one door number form one door while they lie this close together
NEAREST_RINGS = 5  # how far a blocked login, spawn, arrival or goal may be moved
REMEMBERED_CHANGES = 4096  # of single cells, for `solid_at`

_Array = TypeVar("_Array", bound=NDArray[Any])


@dataclass(frozen=True, eq=False)
class Door:
    number: int
    cells: tuple[Cell, ...]


class MapCell(NamedTuple):
    """Everything known about one cell: the fields of the engine's TMapCell, and `slow`."""

    blocked: bool
    slow: bool
    door_index: int
    door_open: bool
    back_image: int = 0
    front_image: int = 0
    door_offset: int = 0
    animation_frame: int = 0
    animation_tick: int = 0
    area: int = 0


class Grid:
    """Terrain arrays indexed `[y, x]`. They are read-only: change them through the methods.

    `blocked` is the walls alone, and `solid` adds the doors that are closed now, as all are at
    first. `art` holds arrays for the remaining `MapCell` fields, by name. `revision` counts
    changes, so that whatever was derived from the grid can tell that it is out of date.
    """

    def __init__(
        self,
        blocked: ArrayLike,
        *,
        slow: ArrayLike | None = None,
        door_numbers: ArrayLike | None = None,
        art: Mapping[str, NDArray[np.integer[Any]]] | None = None,
        variant: str = "text",
    ) -> None:
        self._blocked = np.array(blocked, np.bool_, order="C")
        if self._blocked.ndim != 2 or not self._blocked.size:
            raise ValueError("a grid needs a two-dimensional array with at least one cell")
        self.height: int = self._blocked.shape[0]
        self.width: int = self._blocked.shape[1]
        self.slow: NDArray[np.bool_] = self._layer("slow", slow, np.bool_)
        self.door_numbers: NDArray[np.uint8] = self._layer("door_numbers", door_numbers, np.uint8)
        if door_numbers is not None and not np.array_equal(self.door_numbers, door_numbers):
            raise ValueError("door numbers must be whole numbers from 0 to 255")
        self._solid = self._blocked | (self.door_numbers > 0)
        self.blocked = _read_only(self._blocked)
        self.solid = _read_only(self._solid)
        self.art = art or {}
        self.variant = variant
        self.revision = 0
        self._changes: deque[tuple[int, int, int]] = deque(maxlen=REMEMBERED_CHANGES)
        self._open_cells: set[Cell] = set()
        self._door_by_cell: dict[Cell, Door] = {}
        self._exits: dict[bool, NDArray[np.uint8]] = {}

    def _layer(self, name: str, values: ArrayLike | None, dtype: type) -> NDArray[Any]:
        shape = self._blocked.shape
        layer: NDArray[Any] = (
            np.zeros(shape, dtype) if values is None else np.array(values, dtype, order="C")
        )
        if layer.shape != shape:
            raise ValueError(f"{name} has shape {layer.shape}, but blocked has {shape}")
        return _read_only(layer)

    def with_doors_closed(self, corner_cutting: bool) -> "Grid":
        """A copy to change. If no door is open here, it starts with a copy of these exits."""
        copy = Grid(self.blocked, slow=self.slow, door_numbers=self.door_numbers)
        copy.variant = self.variant
        if not self._open_cells:
            copy._exits[corner_cutting] = self.exits(corner_cutting).copy()
        return copy

    @property
    def is_binary(self) -> bool:
        """Whether this is a real Mir2 map, drawn for clients that cut corners."""
        return self.variant != "text"

    def fingerprint(self) -> str:
        """A hash of the walls, slow ground and door cells. Opening a door does not change it."""
        digest = hashlib.sha256(f"{self.width}x{self.height}".encode())
        for layer in (self.blocked, self.slow, self.door_numbers):
            digest.update(layer.tobytes())
        return digest.hexdigest()

    def contains(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height

    def is_free(self, cell: Cell) -> bool:
        """Whether the terrain lets someone stand here now."""
        return self.contains(cell) and not self._solid.item(cell[1], cell[0])

    def is_slow(self, cell: Cell) -> bool:
        return self.contains(cell) and self.slow.item(cell[1], cell[0])

    def cell(self, x: int, y: int) -> MapCell:
        if not self.contains((x, y)):
            raise IndexError(f"{x},{y} is outside the {self.width}x{self.height} map")
        return MapCell(
            self.blocked.item(y, x),
            self.slow.item(y, x),
            self.door_numbers.item(y, x),
            (x, y) in self._open_cells,
            **{name: layer.item(y, x) for name, layer in self.art.items()},
        )

    def nearest_free(
        self, cell: Cell, usable: Callable[[Cell], bool] | None = None, rings: int = NEAREST_RINGS
    ) -> Cell | None:
        """`cell` itself if it is free and `usable`, else the nearest such cell within `rings`."""
        for radius in range(rings + 1):
            for candidate in ring(cell, radius):
                if self.is_free(candidate) and (usable is None or usable(candidate)):
                    return candidate
        return None

    # The step rule

    def corner_rule(self, corner_cutting: bool | None) -> bool:
        """Whether corners are cut. Left out, they are on a real Mir2 map, as in the server."""
        return self.is_binary if corner_cutting is None else bool(corner_cutting)

    def exits(self, corner_cutting: bool | None = None) -> NDArray[np.uint8]:
        """The table of legal steps (see `steps`). The same array stays current; do not write it."""
        corner_cutting = self.corner_rule(corner_cutting)
        if corner_cutting not in self._exits:
            self._exits[corner_cutting] = exits_of(self._solid, corner_cutting)
        return self._exits[corner_cutting]

    def can_step(
        self, cell: Cell, direction: int, length: int = 1, *, corner_cutting: bool | None = None
    ) -> bool:
        """Whether the terrain allows `length` steps in a line from `cell`."""
        if not self.contains(cell):
            return False
        exits = self.exits(corner_cutting)
        for _ in range(length):
            if not exits.item(cell[1], cell[0]) >> direction & 1:
                return False
            cell = ahead(cell, direction)
        return True

    # Doors and changing walls

    @cached_property
    def doors(self) -> tuple[Door, ...]:
        cells = np.argwhere(self.door_numbers).tolist()
        return tuple(dict.fromkeys(door for y, x in cells if (door := self.door_at((x, y)))))

    def door_at(self, cell: Cell) -> Door | None:
        if not self.contains(cell) or not self.door_numbers.item(cell[1], cell[0]):
            return None
        if cell not in self._door_by_cell:
            door = self._trace_door(as_cell(cell))
            self._door_by_cell.update(dict.fromkeys(door.cells, door))
        return self._door_by_cell[cell]

    def _trace_door(self, first: Cell) -> Door:
        number = self.door_numbers.item(first[1], first[0])
        untraced = self.door_numbers == number
        untraced[first[1], first[0]] = False
        cells = [first]
        for x, y in cells:
            left, top = max(x - DOOR_SPAN, 0), max(y - DOOR_SPAN, 0)
            near = untraced[top : y + DOOR_SPAN + 1, left : x + DOOR_SPAN + 1]
            cells += [(left + dx, top + dy) for dy, dx in np.argwhere(near).tolist()]
            near[:] = False
        return Door(number, tuple(sorted(cells)))

    def is_open(self, door: Door) -> bool:
        return door.cells[0] in self._open_cells

    def closed_doors_beside(self, cell: Cell) -> list[Door]:
        """The closed doors in the 3x3 square around `cell`. They keep a portal from firing."""
        doors = dict.fromkeys(self.door_at(near) for near in (cell, *ring(cell, 1)))
        return [door for door in doors if door and not self.is_open(door)]

    def set_door(self, door: Door, *, is_open: bool) -> None:
        if is_open:
            self._open_cells.update(door.cells)
        else:
            self._open_cells.difference_update(door.cells)
        self._refresh(door.cells)

    def set_blocked(self, cells: Iterable[Cell], *, blocked: bool) -> None:
        """Raise or remove walls, as the castle gate does. Cells off the map are skipped."""
        inside = [cell for cell in map(as_cell, cells) if self.contains(cell)]
        for x, y in inside:
            self._blocked[y, x] = blocked
        self._refresh(inside)

    def solid_at(self, revision: int) -> NDArray[np.bool_] | None:
        """A copy of `solid` as it was at that revision, or None if that is too long ago."""
        if len(self._changes) == REMEMBERED_CHANGES and self._changes[0][0] > revision:
            return None
        solid = self._solid.copy()
        for changed_in, x, y in self._changes:
            if changed_in > revision:
                solid[y, x] = not solid[y, x]
        return solid

    def _refresh(self, cells: Iterable[Cell]) -> None:
        self.revision += 1
        for x, y in cells:
            closed = self.door_numbers[y, x] > 0 and (x, y) not in self._open_cells
            solid = self._blocked[y, x] or closed
            if self._solid[y, x] != solid:
                self._solid[y, x] = solid
                self._changes.append((self.revision, x, y))
                self._refresh_exits_around(x, y)

    def _refresh_exits_around(self, x: int, y: int) -> None:
        # Only the 8 neighbours' exits change, and those depend on cells at most 2 away.
        left, top = max(x - 2, 0), max(y - 2, 0)
        window = np.s_[top : y + 3, left : x + 3]
        inner = np.s_[max(y - 1, 0) - top : y + 2 - top, max(x - 1, 0) - left : x + 2 - left]
        for corner_cutting, exits in self._exits.items():
            exits[window][inner] = exits_of(self._solid[window], corner_cutting)[inner]


def _read_only(array: _Array) -> _Array:
    view = array.view()
    view.flags.writeable = False
    return view
