"""The world that load runs in: an open field, with players and monsters spread evenly."""

import math
from pathlib import Path
from random import Random
from typing import NamedTuple

from m2sim.definitions import VIEW
from m2sim.errors import UserError
from m2sim.formats.drawing import write_world

PLOT = (5, 6)
SIEGE_MONSTERS = 200
_SIEGE_SIDE, _SIEGE_GAP = 19, 30


class Field(NamedTuple):
    players: int
    monsters: int
    side: int
    siege: bool = False  # adds a walled-in player with 200 monsters around, out of others' sight

    def write(self, folder: Path) -> Path:
        cells = [["."] * self.side for _ in range(self.side)]
        spots = Random(1).sample(range(self.side**2), self.players + self.monsters)
        for number, spot in enumerate(spots):
            cells[spot // self.side][spot % self.side] = "P" if number < self.players else "M"
        rows = ["".join(row) for row in cells]
        if self.siege:
            rows = [*_siege(), *[""] * _SIEGE_GAP, *rows]
        width = max(map(len, rows))
        return write_world("\n".join(row.ljust(width, "#") for row in rows), folder)


class Plots(NamedTuple):
    """Each player has a plot of 5x6 cells, and so sees about 20 others. Monsters are anywhere."""

    players: int
    monsters: int

    def write(self, folder: Path) -> Path:
        columns = math.isqrt(self.players - 1) + 1
        width, height = columns * PLOT[0], -(-self.players // columns) * PLOT[1]
        marks = {}
        for number in range(self.players):
            row, column = divmod(number, columns)
            marks[(row * PLOT[1] + 3) * width + column * PLOT[0] + 2] = "P"
        free = [spot for spot in range(width * height) if spot not in marks]
        if self.monsters > len(free) // 2:
            raise UserError(f"{self.players:,} plots hold at most {len(free) // 2:,} monsters.")
        marks |= dict.fromkeys(Random(1).sample(free, self.monsters), "M")
        rows = ("".join(marks.get(y * width + x, ".") for x in range(width)) for y in range(height))
        return write_world("\n".join(rows), folder)


def side_for(players: int, monsters: int, in_view: float) -> int:
    """The field in which a player has that many others in view, its edges allowed for."""
    side = math.isqrt(players + monsters) + 2
    while (players - 1) * _share_in_view(side + 1) ** 2 >= in_view:
        side += 1
    return side


def _share_in_view(side: int) -> float:
    """The chance that two random columns are within sight of each other."""
    reach = min(VIEW, side - 1)
    return ((2 * reach + 1) * side - reach * (reach + 1)) / side**2


def _siege() -> list[str]:
    middle, left = _SIEGE_SIDE // 2, SIEGE_MONSTERS
    rows = []
    for y in range(_SIEGE_SIDE):
        row = ""
        for x in range(_SIEGE_SIDE):
            ring = max(abs(x - middle), abs(y - middle))
            is_monster = ring > 4 and left > 0
            left -= is_monster
            row += "M" if is_monster else {0: "P", 3: "#"}.get(ring, ".")
        rows.append(row)
    return rows
