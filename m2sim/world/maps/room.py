"""Finding room: the cell on which someone is put when the one that was asked for will not do.

"Nearest" is counted in steps, or a crowd could push a newcomer through a wall. The search passes
through players and monsters, who move on, but not through closed doors or NPCs who stand still,
and it passes a portal only where a run could jump it.

If the cell asked for is in a wall, the search begins on the closest free ground, even if someone
stands there. So where it begins never depends on the crowd.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np

from m2sim.paths.kernel import DX, DY
from m2sim.runtime.jit import Bytes, Ints, jit
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, ring
from m2sim.terrain.grid import NEAREST_RINGS
from m2sim.world.maps.aoi import Bodies
from m2sim.world.maps.occupancy import PORTAL, Occupancy

MAX_SEARCHED_CELLS = 16_384  # a search of so many takes about half a millisecond
PEN_CELLS, PEN_PLAYERS = 32, 4  # a pen is fewer vacant cells than this, ringed by so many players
ROOMY_CELLS = 1024  # in a choice of ground, a region of this size is as good as any
GROUND_SAMPLES = 64

_FIXED, _SEEN, _IN_PEN = 1, 2, 4  # the bits of a cell's mark


class Need(IntEnum):
    """What a vacant cell must offer."""

    NOTHING = 0
    A_STEP = 1
    A_WAY_OUT = 2  # a step, and not merely within a pen


class RoomFinder:
    def __init__(self, occupancy: Occupancy) -> None:
        self._occupancy = occupancy
        self._grid = occupancy.grid
        self._marks = np.zeros(self._grid.solid.shape, np.uint8)
        self._queue = np.empty((MAX_SEARCHED_CELLS, 2), np.int32)
        self._pen = np.empty((9 * PEN_CELLS, 2), np.int32)
        self.gateways: set[Cell] = set()  # ground that a castle gate covers while it is closed

    def mark_fixed(self, cell: Cell) -> None:
        """Whoever stands here will never move, so searches do not pass through."""
        self._marks[cell[1], cell[0]] = _FIXED

    def vacant_near(self, cell: Cell) -> Cell | None:
        """For a monster or an NPC."""
        return self._nearest(cell, Need.NOTHING, NEAREST_RINGS, may_be_portal=False)

    def landing_near(
        self, cell: Cell, need: Need, max_steps: int = MAX_SEARCHED_CELLS
    ) -> Cell | None:
        """For a player, who may land on a portal if sent exactly there."""
        return self._nearest(cell, need, max_steps, may_be_portal=self._grid.is_free(cell))

    def _nearest(
        self, cell: Cell, need: Need, max_steps: int, *, may_be_portal: bool
    ) -> Cell | None:
        occupancy, ground = self._occupancy, self._ground_for(cell)
        if ground is None:
            return None
        x, y = _nearest_room(
            ground, may_be_portal, int(need), max_steps, self._exits, occupancy.standing,
            occupancy.bodies, self._marks, self._queue, self._pen,
        )  # fmt: skip
        return (x, y) if x >= 0 else None

    def open_ground(self) -> Cell | None:
        """Some cell of a large region, for a map on which no place is named."""
        free = np.flatnonzero(~self._grid.solid)
        samples = np.roll(free, -(len(free) // 2))[:: len(free) // GROUND_SAMPLES + 1].tolist()
        return self._roomiest(divmod(cell, self._grid.width)[::-1] for cell in samples)

    @property
    def _exits(self) -> Bytes:
        return self._grid.exits(self._occupancy.corner_cutting)

    def _ground_for(self, cell: Cell) -> Cell | None:
        grid = self._grid
        if grid.is_free(cell):
            return cell
        if self._is_passage(cell):
            # Down and to the right is the outside of a castle gate.
            ends = sorted(self._ends_of_passage(cell), key=lambda end: -sum(end))
            if ends:
                return self._roomiest(ends)
        for radius in range(1, NEAREST_RINGS + 1):
            free = filter(grid.is_free, ring(cell, radius))
            if ground := self._roomiest(near for near in free if self._exits[near[1], near[0]]):
                return ground
        return grid.nearest_free(cell)

    def _is_passage(self, cell: Cell) -> bool:
        grid = self._grid
        return cell in self.gateways or bool(grid.door_at(cell) and not grid.blocked[cell[::-1]])

    def _ends_of_passage(self, first: Cell) -> Iterator[Cell]:
        """Where someone who stood in a door or gate could have stepped out before it closed."""
        passage, seen = [first], {first}
        for cell in passage:
            for near in (ahead(cell, direction) for direction in (0, 2, 4, 6)):
                if self._grid.is_free(near):
                    yield near
                elif near not in seen and self._is_passage(near) and len(seen) < ROOMY_CELLS:
                    seen.add(near)
                    passage.append(near)

    def _roomiest(self, cells: Iterable[Cell]) -> Cell | None:
        """The first of those that lie in the largest region."""
        best, most = None, 0
        for cell in cells:
            size = _region_size(cell, self._exits, self._marks, self._queue[:ROOMY_CELLS])
            if size == ROOMY_CELLS:
                return cell
            if size > most:
                best, most = cell, size
        return best


@jit
def _nearest_room(
    origin: Cell,
    may_be_portal: bool,
    need: int,
    max_steps: int,
    exits: Bytes,
    standing: Ints,
    bodies: Bodies,
    marks: Bytes,
    queue: Ints,
    pen: Ints,
) -> Cell:
    """Breadth-first. Of cells as many steps away, the straightest wins. (-1, -1) if none."""
    best, least = (-1, -1), (0, 0, 0)
    first, count = 0, _visit(origin[0], origin[1], _SEEN, marks, queue, 0)
    for steps in range(max_steps + 1):
        last = count
        for at in range(first, last):
            x, y = int(queue[at, 0]), int(queue[at, 1])
            rank = (abs(x - origin[0]) + abs(y - origin[1]), y, x)
            is_vacant = standing[y, x] == 0 or (
                standing[y, x] == PORTAL and may_be_portal and not steps
            )
            is_better = is_vacant and (best[0] < 0 or rank < least)
            if is_better and _meets(need, x, y, exits, standing, bodies, marks, pen):
                best, least = (x, y), rank
            for direction in range(8):
                to_x, to_y = _move_end(x, y, direction, exits, standing, marks)
                count = _visit(to_x, to_y, _SEEN, marks, queue, count)
        if best[0] >= 0 or count == last:
            break
        first = last
    _unmark(_SEEN, marks, queue, count)
    return best


@jit(inline=True)
def _move_end(x: int, y: int, direction: int, exits: Bytes, standing: Ints, marks: Bytes) -> Cell:
    """Where a walk leads, or a run that jumps a portal. The same cell if neither is possible."""
    to_x, to_y = x, y
    for _ in range(2):
        if not exits[to_y, to_x] >> direction & 1:
            break
        to_x, to_y = to_x + DX[direction], to_y + DY[direction]
        if marks[to_y, to_x] & _FIXED:
            break
        if standing[to_y, to_x] != PORTAL:
            return to_x, to_y
    return x, y


@jit(inline=True)
def _meets(
    need: int, x: int, y: int, exits: Bytes, standing: Ints, bodies: Bodies, marks: Bytes, pen: Ints
) -> bool:
    if need == Need.NOTHING or _is_closet(x, y, exits):
        return True
    can_step = False
    for direction in range(8):
        if exits[y, x] >> direction & 1:
            can_step |= standing[y + DY[direction], x + DX[direction]] <= 0
    if need == Need.A_STEP or not can_step:
        return can_step
    return not _is_penned(x, y, exits, standing, bodies, marks, pen)


@jit(inline=True)
def _is_closet(x: int, y: int, exits: Bytes) -> bool:
    """Whether walls shut in just one or two cells here. The map maker meant that, so it will do."""
    for direction in range(8):
        if exits[y, x] == 1 << direction:
            return bool(exits[y + DY[direction], x + DX[direction]] == 1 << (direction ^ 4))
    return not exits[y, x]


@jit(inline=True)
def _is_penned(
    x: int, y: int, exits: Bytes, standing: Ints, bodies: Bodies, marks: Bytes, pen: Ints
) -> bool:
    """`pen` lists the vacant cells that can be walked to, and the taken ones that fence them in."""
    at = vacant = players = 0
    count = _visit(x, y, _IN_PEN, marks, pen, 0)
    while at < count and vacant < PEN_CELLS:
        row = standing[pen[at, 1], pen[at, 0]]
        if row > 0:
            players += bodies[row].is_player
        else:
            vacant += 1
            count = _visit_neighbours(at, _IN_PEN, exits, marks, pen, count)
        at += 1
    _unmark(_IN_PEN, marks, pen, count)
    return vacant < PEN_CELLS and players >= PEN_PLAYERS


@jit
def _region_size(origin: Cell, exits: Bytes, marks: Bytes, queue: Ints) -> int:
    """How many cells can be walked to from `origin`, up to the length of `queue`."""
    at, count = 0, _visit(origin[0], origin[1], _SEEN, marks, queue, 0)
    while at < count < len(queue):
        at, count = at + 1, _visit_neighbours(at, _SEEN, exits, marks, queue, count)
    _unmark(_SEEN, marks, queue, count)
    return count


@jit(inline=True)
def _visit_neighbours(
    at: int, bit: int, exits: Bytes, marks: Bytes, queue: Ints, count: int
) -> int:
    x, y = queue[at, 0], queue[at, 1]
    for direction in range(8):
        if exits[y, x] >> direction & 1:
            count = _visit(x + DX[direction], y + DY[direction], bit, marks, queue, count)
    return count


@jit(inline=True)
def _visit(x: int, y: int, bit: int, marks: Bytes, queue: Ints, count: int) -> int:
    """Add a cell that is not marked yet, if the queue has room. Returns the new count."""
    if marks[y, x] & bit or count == len(queue):
        return count
    marks[y, x] |= bit
    queue[count, 0], queue[count, 1] = x, y
    return count + 1


@jit(inline=True)
def _unmark(bit: int, marks: Bytes, queue: Ints, count: int) -> None:
    for at in range(count):
        marks[queue[at, 1], queue[at, 0]] ^= bit
