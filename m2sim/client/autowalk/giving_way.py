"""How two walkers who meet in a narrow way get past each other, without a word between them.

Each sees only that a player stands in the way. They head in opposite directions, so that decides:
the one heading down or left gives way soon, and the other only much later, in case the first cannot
or is not an auto-walker. Giving way is backing off to the nearest passing place, only as fast as
the other follows, and waiting there. If nobody follows, they were not trying to pass.
"""

from collections.abc import Collection, Container, Iterable

from m2sim.client.events import Actor
from m2sim.client.maps import Surroundings
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import DOWN, ahead, chebyshev, direction_towards

SHORT_WAIT, LONG_WAIT = 2, 14  # in steps
PATIENCE = 5  # waits in which nobody in the lane moves
FOLLOWING_RANGE = 3
MAX_SEARCHED_CELLS = 400


def has_right_of_way(here: Cell, other: Actor) -> bool:
    return direction_towards(here, other.cell) < DOWN


def waits_before_giving_way(here: Cell, other: Actor) -> int:
    return LONG_WAIT if has_right_of_way(here, other) else SHORT_WAIT


class Retreat:
    """`cells` lead from where the two met to the passing place."""

    def __init__(self, cells: list[Cell], way_ahead: Iterable[Cell], other: Actor) -> None:
        self._cells = cells
        # Each cell that the other needs, and how far it is from the passing place.
        self._lane = {cell: n for n, cell in enumerate([*reversed(cells[:-1]), *way_ahead])}
        self._other_id, self._other_at = other.id, len(cells) - 1
        self._in_lane: set[tuple[int, Cell]] = set()
        self._idle_waits = 0
        self.was_followed = False

    def path_from(self, here: Cell, others: dict[Cell, Actor]) -> list[Cell] | None:
        """The cells to enter now, which are none while it should wait. None once it is over."""
        in_lane = {
            (it.id, cell) for cell, it in others.items() if cell in self._lane and not it.race_image
        }
        self._idle_waits = self._idle_waits + 1 if in_lane == self._in_lane else 0
        self.was_followed |= any(cell in self._cells for _, cell in in_lane)
        self._in_lane = in_lane
        was_at = self._other_at
        for id, cell in in_lane:
            if id == self._other_id:
                self._other_at = self._lane[cell]
        if self._other_at > was_at:  # now they are giving way to us
            self.was_followed = True
            return None
        if not in_lane or self._idle_waits > PATIENCE or here not in self._cells:
            return None
        if all(chebyshev(here, cell) > FOLLOWING_RANGE for _, cell in in_lane):
            return []
        return self._cells[self._cells.index(here) + 1 :]


def way_to_passing_place(
    around: Surroundings,
    terrain: Grid,
    here: Cell,
    other: Cell,
    taken: Container[Cell],
    trodden: Collection[Cell],
) -> list[Cell] | None:
    """Back to where the way first forks or widens, and one cell into that.

    The other is likely to go on the way that we came. So a niche is best, then a cell not trodden.
    """
    came_from: dict[Cell, Cell] = {here: here, other: other}

    def onward(cell: Cell) -> list[Cell]:
        steps = (
            d for d in range(8) if terrain.can_step(cell, d, corner_cutting=around.corner_cutting)
        )
        cells = (ahead(cell, direction) for direction in steps)
        return [near for near in cells if near not in came_from and near not in around.portals]

    level = [here]
    while level and len(came_from) < MAX_SEARCHED_CELLS:
        reached = {near: cell for cell in level for near in onward(cell)}
        came_from |= reached
        level = list(reached)
        places = [cell for cell in level if cell not in taken and not around.grid.door_at(cell)]
        if len(level) > 1 and places:
            cells = [min(places, key=lambda cell: (bool(onward(cell)), cell in trodden))]
            while cells[-1] != here:
                cells.append(came_from[cells[-1]])
            return cells[::-1]
    return None
