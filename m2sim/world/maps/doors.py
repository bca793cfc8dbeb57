"""The open doors of one map: who has been told of each, and when it closes."""

from functools import partial

from m2sim.definitions import VIEW
from m2sim.terrain import Cell
from m2sim.terrain.grid import Door
from m2sim.world.events import DoorToggled
from m2sim.world.maps.occupancy import Occupancy
from m2sim.world.timers import Timers

RETRY_MS = 500  # while someone stands in the doorway


class _Opening:
    def __init__(self, door: Door, named_cell: Cell, told: set[int]) -> None:
        self.named_cell = named_cell  # clients are told this one, and find the rest themselves
        self.told = told
        xs, ys = zip(*door.cells, strict=True)
        self._sight = [range(min(axis) - VIEW, max(axis) + VIEW + 1) for axis in (xs, ys)]

    def is_seen_from(self, cell: Cell) -> bool:
        return cell[0] in self._sight[0] and cell[1] in self._sight[1]


class Doors:
    def __init__(self, occupancy: Occupancy, timers: Timers, open_ms: int) -> None:
        self._occupancy = occupancy
        self._timers = timers
        self._open_ms = open_ms
        self._open: dict[Door, _Opening] = {}

    def knock(self, door: Door, cell: Cell, player_id: int, now_ms: int) -> None:
        """A stock client forgets open doors as it walks, so a knock on one is answered too."""
        if opening := self._open.get(door):
            opening.told.discard(player_id)
            self._tell(opening, [player_id])
        else:
            self.open(door, cell, now_ms)

    def open(self, door: Door, named_cell: Cell, now_ms: int, *, for_good: bool = False) -> None:
        told = self._open[door].told if door in self._open else set()
        opening = self._open[door] = _Opening(door, named_cell, told)
        self._occupancy.grid.set_door(door, is_open=True)
        for cell in (named_cell, door.cells[0], door.cells[-1]):
            self._tell(opening, self._occupancy.viewers_of(cell))
        if not for_good:
            self._timers.at(now_ms + self._open_ms, partial(self._close_when_clear, door, opening))

    def close(self, door: Door) -> bool:
        """False if someone stands in the doorway."""
        if door not in self._open:
            return True
        if any(map(self._occupancy.occupant, door.cells)):
            return False
        opening = self._open.pop(door)
        self._occupancy.grid.set_door(door, is_open=False)
        # Those who have walked out of sight are told too, or they would come back to an open door.
        self._occupancy.emit(DoorToggled(opening.named_cell, False, tuple(sorted(opening.told))))
        return True

    def tell_newcomer(self, player_id: int, cell: Cell) -> None:
        """Tell a player of the open doors in sight of `cell`."""
        for opening in self._open.values():
            if opening.is_seen_from(cell):
                self._tell(opening, [player_id])

    def forget(self, player_id: int) -> None:
        for opening in self._open.values():
            opening.told.discard(player_id)

    def _tell(self, opening: _Opening, viewers: list[int]) -> None:
        if newcomers := tuple(viewer for viewer in viewers if viewer not in opening.told):
            opening.told.update(newcomers)
            self._occupancy.emit(DoorToggled(opening.named_cell, True, newcomers))

    def _close_when_clear(self, door: Door, opening: _Opening, now_ms: int) -> None:
        if self._open.get(door) is opening and not self.close(door):
            self._timers.at(now_ms + RETRY_MS, partial(self._close_when_clear, door, opening))
