"""The cells that a castle gate or wall blocks. Server and client each apply this to their grid."""

from enum import StrEnum

from m2sim.terrain.directions import Cell
from m2sim.terrain.grid import Grid

WALL_RACE_IMAGE = 98
GATE_RACE_IMAGE = 99

# Offsets from the gate's own cell. Opening it frees the passage, but the side stays blocked.
_PASSAGE = ((0, 0), (0, -1), (-1, 0), (-2, 0), (-1, -1), (-1, 1))
_SIDE = ((0, -2), (1, -1), (1, -2))


class Stance(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    BROKEN = "broken"


def footprint(cell: Cell, stance: Stance, *, is_gate: bool) -> list[Cell]:
    offsets: tuple[Cell, ...] = ()
    if stance is Stance.CLOSED:
        offsets = _PASSAGE + _SIDE if is_gate else ((0, 0),)
    elif stance is Stance.OPEN:
        offsets = _SIDE
    return [(cell[0] + dx, cell[1] + dy) for dx, dy in offsets]


def fortify(grid: Grid, cell: Cell, stance: Stance, *, is_gate: bool) -> None:
    """Make the grid's walls match a castle gate or wall that is closed, open or broken."""
    grid.set_blocked(footprint(cell, Stance.CLOSED, is_gate=is_gate), blocked=False)
    grid.set_blocked(footprint(cell, stance, is_gate=is_gate), blocked=True)
