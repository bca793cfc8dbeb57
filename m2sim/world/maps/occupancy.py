"""Who stands where on one map. Every change is published to the players who can see it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from m2sim.definitions import VIEW, Place
from m2sim.runtime.jit import Ints, jit
from m2sim.terrain import Cell, Grid
from m2sim.world.events import Emit, Look, UpdateKind, VisibilityUpdates
from m2sim.world.maps.aoi import (
    BODY,
    LAYERS,
    MOST_IN_SIGHT,
    MOVE_UPDATES,
    STANDING,
    UPDATE_FIELDS,
    VACANT,
    Bodies,
    move_and_publish,
    publish_steps,
)
from m2sim.world.maps.appearances import AppearanceTable

PORTAL = -1  # marks a vacant portal cell in `standing`, so that monsters keep off it
STEPS_PER_BATCH = 256
_GROUP_BITS = {"players": 1, "monsters": 2, "npcs": 4, "guards": 8, "castle": 16}


class Actor:
    """Someone on one map. Their position is in the map's arrays, where kernels can move them."""

    __slots__ = ("group", "hp", "id", "look", "max_hp", "name", "occupancy", "row")
    occupancy: "Occupancy"
    row: int

    def __init__(self, id: int, name: str, look: Look, group: str, hp: int = 1) -> None:
        self.id = id
        self.name = name
        self.look = look
        self.group = group  # as in `movement.run_through`, or "castle"
        self.hp = self.max_hp = hp

    @property
    def cell(self) -> Cell:
        body: Any = self.occupancy.bodies.item(self.row)
        return body[0], body[1]

    @property
    def facing(self) -> int:
        facing: int = self.occupancy.bodies.item(self.row)[2]
        return facing


class Occupancy:
    """An actor has a row in `bodies`, and that row's number is in one cell of one layer.

    Those in `standing` block their cell. Those in `lying` (corpses, an open gate) are only seen.
    Two more layers hold the players alone, who are the ones to tell: `aoi` keeps those. The last
    has what `standing` holds where nobody stands.
    """

    def __init__(
        self,
        grid: Grid,
        portals: dict[Cell, Place],
        corner_cutting: bool,
        appearances: AppearanceTable,
        emit: Emit,
    ) -> None:
        self.grid = grid
        self.corner_cutting = corner_cutting
        self.portals = {cell: target for cell, target in portals.items() if grid.contains(cell)}
        self.emit = emit
        self._appearances = appearances
        self.layers = np.zeros((len(LAYERS), *grid.solid.shape), np.int32)
        self.standing, self._lying, self._player_ids, _, self._vacant = self.layers
        for x, y in self.portals:
            self.standing[y, x] = self._vacant[y, x] = PORTAL
        self.bodies = np.zeros(64, BODY)
        self.actors: dict[int, Actor] = {}  # by row
        self.by_id: dict[int, Actor] = {}
        self.player_count = 0
        self.player_rows = np.zeros(64, np.int32)  # the first `player_count`, in no order
        self._free_rows: list[int] = []
        # Scratch space, sized for the worst case. Only the part in use takes memory.
        self.updates = np.empty((3 * STEPS_PER_BATCH + MOVE_UPDATES, UPDATE_FIELDS), np.int32)
        self.viewers = np.empty(STEPS_PER_BATCH * (MOST_IN_SIGHT + 4), np.int32)

    # Queries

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

    def in_view_of(self, cell: Cell) -> list[Actor]:
        rows = _in_view(self.standing, cell) + _in_view(self._lying, cell)
        return [self.actors[row] for row in rows]

    def viewers_of(self, cell: Cell, reach: int = VIEW) -> list[int]:
        return _in_view(self._player_ids, cell, reach)

    # Changes

    def add(self, actor: Actor, cell: Cell, facing: int, *, lying: bool = False) -> None:
        row = self._free_rows.pop() if self._free_rows else len(self.actors) + 1
        if row == len(self.bodies):
            self.bodies = np.concatenate([self.bodies, np.zeros_like(self.bodies)])
        self.actors[row] = self.by_id[actor.id] = actor
        actor.occupancy, actor.row = self, row
        (self._lying if lying else self.standing)[cell[1], cell[0]] = row
        appearance = self._appearances.acquire(actor.name, actor.look)
        is_player = actor.group == "players"
        group = _GROUP_BITS[actor.group]
        self.bodies[row] = (*cell, facing, actor.id, appearance, is_player, not actor.hp, group)
        if is_player:
            if self.player_count == len(self.player_rows):
                self.player_rows = np.tile(self.player_rows, 2)
            self.player_rows[self.player_count] = row
            self.player_count += 1
        if self.player_count:
            self._publish(actor, UpdateKind.APPEAR, cell, facing)

    def remove(self, actor: Actor) -> None:
        self.show(actor, UpdateKind.VANISH)
        self._lift(actor.row, actor.cell)
        self._appearances.release(actor.name, actor.look)
        self.bodies[actor.row] = 0
        del self.actors[actor.row], self.by_id[actor.id]
        self._free_rows.append(actor.row)
        if actor.group == "players":
            self.player_count -= 1
            rows = self.player_rows
            rows[np.argmax(rows == actor.row)] = rows[self.player_count]

    def move(self, actor: Actor, cell: Cell, facing: int, kind: UpdateKind) -> None:
        layers, bodies, updates, viewers = self.layers, self.bodies, self.updates, self.viewers
        self._emit_updates(
            *move_body(layers, bodies, actor.row, int(kind), cell, facing, updates, viewers)
        )

    def show(self, actor: Actor, kind: UpdateKind, facing: int | None = None) -> None:
        """The actor does something on the spot, and may turn to do it."""
        self.bodies[actor.row]["is_dead"] = not actor.hp
        self._publish(actor, kind, actor.cell, actor.facing if facing is None else facing)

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
            self.standing[y, x] = self._vacant[y, x]
        else:
            self._lying[y, x] = 0

    # Publishing

    def publish_steps(self, steps: Ints) -> None:
        """Tell the players nearby of steps and swings that monsters have made already."""
        for first in range(0, len(steps), STEPS_PER_BATCH):
            batch = steps[first : first + STEPS_PER_BATCH]
            self._emit_updates(
                *publish_steps(self.layers, self.bodies, batch, self.updates, self.viewers)
            )

    def _publish(self, actor: Actor, kind: UpdateKind, end: Cell, facing: int) -> None:
        layers, bodies, updates, viewers = self.layers, self.bodies, self.updates, self.viewers
        self._emit_updates(
            *move_and_publish(layers, bodies, actor.row, int(kind), end, facing, updates, viewers)
        )

    def _emit_updates(self, update_count: int, viewer_count: int) -> None:
        if updates := self.collect_updates(update_count, viewer_count):
            self.emit(updates)

    def collect_updates(self, update_count: int, viewer_count: int) -> VisibilityUpdates | None:
        """What a kernel has left in the scratch space, if anything."""
        if not update_count:
            return None
        return VisibilityUpdates(
            self.updates[:update_count].copy(), self.viewers[:viewer_count].copy()
        )


def group_bits(groups: Iterable[str]) -> int:
    return sum(map(_GROUP_BITS.__getitem__, groups))


@jit(inline=True)
def move_body(
    layers: Ints,
    bodies: Bodies,
    row: int,
    kind: int,
    end: Cell,
    facing: int,
    updates: Ints,
    viewers: Ints,
) -> tuple[int, int]:
    """Move an actor who stands. Returns how much of `updates` and `viewers` that filled."""
    x, y = bodies[row]["x"], bodies[row]["y"]
    layers[STANDING, y, x] = layers[VACANT, y, x]
    layers[STANDING, end[1], end[0]] = row
    return move_and_publish(layers, bodies, row, kind, end, facing, updates, viewers)


def _in_view(layer: Ints, cell: Cell, reach: int = VIEW) -> list[int]:
    x, y = cell
    square = layer[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
    found: list[int] = square[square > 0].tolist()
    return found
