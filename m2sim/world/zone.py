"""Who stands where on one map, and what each change looks like to the players near it."""

from collections.abc import Iterator

import numpy as np

from m2sim.definitions import MapDef, Place
from m2sim.paths.kernel import Ints
from m2sim.terrain import Cell, Grid
from m2sim.terrain.grid import NEAREST_RINGS
from m2sim.world.actors import Actor, Player
from m2sim.world.events import Deed, Emit, Seen
from m2sim.world.sight import BODY, MOST_IN_SIGHT, find_new_in_view, find_viewers

PORTAL = -1  # marks a vacant portal cell in `standing`, so that monsters keep off it
NOWHERE = (-100, -100)
DEEDS_PER_BATCH = 256
DEED_FIELDS = 7  # actor's row, from x, from y, to x, to y, facing, deed

_DEEDS = tuple(Deed)
# Scratch space that all zones share; nothing in it outlives a call.
_found = np.empty((DEEDS_PER_BATCH + 3) * (MOST_IN_SIGHT + 3), np.int32)
_one_deed = np.empty((1, DEED_FIELDS), np.int32)


class Zone:
    """An actor has a row in `bodies`, and that row's number is in one cell of one layer.

    Those in `standing` block their cell. Those in `lying` (corpses, an open gate) are only seen.
    """

    def __init__(
        self, spec: MapDef, grid: Grid, portals: dict[Cell, Place], corner_cutting: bool, emit: Emit
    ) -> None:
        self.spec = spec
        self.grid = grid
        self.corner_cutting = corner_cutting
        self.portals = {cell: target for cell, target in portals.items() if grid.contains(cell)}
        self.emit = emit
        self._layers = np.zeros((2, grid.height, grid.width), np.int32)
        self.standing: Ints = self._layers[0]
        self._lying: Ints = self._layers[1]
        for x, y in self.portals:
            self.standing[y, x] = PORTAL
        self.bodies = np.zeros(64, BODY)
        self.actors: dict[int, Actor] = {}  # by row
        self.player_count = 0
        self._free_rows: list[int] = []

    # Asking

    def occupant(self, cell: Cell) -> Actor | None:
        if not self.grid.contains(cell):
            return None
        return self.actors.get(self.standing.item(cell[1], cell[0]))

    def is_vacant(self, cell: Cell) -> bool:
        """Whether someone may be put here: free ground, nobody on it, and not a portal."""
        return self.grid.is_free(cell) and not self.standing.item(cell[1], cell[0])

    def portal_at(self, cell: Cell) -> Place | None:
        """Where a move that ends here leads. A closed door beside a portal shuts it."""
        target = self.portals.get(cell)
        return None if target and self.grid.closed_doors_beside(cell) else target

    def vacant_near(self, cell: Cell, rings: int = NEAREST_RINGS) -> Cell | None:
        return self.grid.nearest_free(cell, self.is_vacant, rings)

    def landing_near(self, cell: Cell, rings: int) -> Cell | None:
        """Like `vacant_near`, but a player may land on a portal if sent exactly there."""
        if self.grid.is_free(cell) and not self.occupant(cell):
            return cell
        return self.vacant_near(cell, rings)

    def in_view_of(self, cell: Cell, but_not_of: Cell = NOWHERE) -> list[Actor]:
        count = find_new_in_view(self._layers, *cell, *but_not_of, _found)
        return [self.actors[row] for row in _found[:count].tolist()]

    def viewers_of(self, cell: Cell) -> list[int]:
        return [actor.id for actor in self.in_view_of(cell) if isinstance(actor, Player)]

    def players(self) -> Iterator[Player]:
        return (actor for actor in self.actors.values() if isinstance(actor, Player))

    # Changing

    def add(self, actor: Actor, cell: Cell, facing: int, *, lying: bool = False) -> None:
        row = self._free_rows.pop() if self._free_rows else len(self.actors) + 1
        if row == len(self.bodies):
            self.bodies = np.concatenate([self.bodies, np.zeros_like(self.bodies)])
        is_player = isinstance(actor, Player)
        self.bodies[row] = (*cell, facing, actor.id, is_player)
        self._layers[int(lying), cell[1], cell[0]] = row
        self.actors[row] = actor
        actor.zone, actor.row = self, row
        self.show(actor, Deed.APPEAR)
        if is_player:
            self.player_count += 1
            self._introduce(actor, self.in_view_of(cell))

    def remove(self, actor: Actor) -> None:
        self.show(actor, Deed.VANISH)
        self._lift(actor.row, actor.cell)
        self.bodies[actor.row] = 0
        del self.actors[actor.row]
        self._free_rows.append(actor.row)
        self.player_count -= isinstance(actor, Player)

    def move(self, actor: Actor, cell: Cell, facing: int, deed: Deed) -> None:
        origin, row = actor.cell, actor.row
        is_player = isinstance(actor, Player)
        self._lift(row, origin)
        self.standing[cell[1], cell[0]] = row
        self.bodies[row] = (*cell, facing, actor.id, is_player)
        _one_deed[0] = (row, *origin, *cell, facing, deed)
        self.report(_one_deed, 1)
        if is_player:
            self._introduce(actor, self.in_view_of(cell, but_not_of=origin))
            for gone in self.in_view_of(origin, but_not_of=cell):
                self.emit(Seen(Deed.VANISH, gone, 0, 0, 0, (actor.id,)))

    def show(self, actor: Actor, deed: Deed, facing: int | None = None) -> None:
        """The actor does something on the spot, and may turn to do it."""
        if facing is not None:
            self.bodies[actor.row]["facing"] = facing
        if self.player_count:
            _one_deed[0] = (actor.row, *actor.cell, *actor.cell, actor.facing, deed)
            self.report(_one_deed, 1)

    def lay_down(self, actor: Actor) -> bool:
        """Free the actor's cell but leave it in sight. False if something lies there already."""
        x, y = actor.cell
        if self._lying[y, x] not in (0, actor.row):
            return False
        self._lift(actor.row, (x, y))
        self._lying[y, x] = actor.row
        return True

    def stand_up(self, actor: Actor) -> None:
        x, y = actor.cell
        self._lift(actor.row, (x, y))
        self.standing[y, x] = actor.row

    def _lift(self, row: int, cell: Cell) -> None:
        x, y = cell
        if self.standing.item(y, x) == row:
            self.standing[y, x] = PORTAL if cell in self.portals else 0
        else:
            self._lying[y, x] = 0

    # Telling

    def report(self, deeds: Ints, count: int) -> None:
        """Tell the players near each of these deeds, which have been done already."""
        emit, actors = self.emit, self.actors
        for first in range(0, count, DEEDS_PER_BATCH):
            batch = deeds[first : min(first + DEEDS_PER_BATCH, count)]
            used = find_viewers(self.standing, self.bodies, batch, len(batch), _found)
            found, end = _found[:used].tolist(), 0
            for row, _, _, x, y, facing, deed in batch.tolist():
                for seen_as in (_DEEDS[deed], Deed.APPEAR, Deed.VANISH):
                    start = end + 1
                    end = start + found[end]
                    if end > start:
                        emit(Seen(seen_as, actors[row], x, y, facing, found[start:end]))

    def _introduce(self, player: Actor, others: list[Actor]) -> None:
        for other in others:
            if other is not player:
                x, y, facing, _, _ = self.bodies.item(other.row)
                deed = Deed.APPEAR if other.hp else Deed.APPEAR_DEAD
                self.emit(Seen(deed, other, x, y, facing, (player.id,)))
