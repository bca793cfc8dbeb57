"""Draws a map as a PNG, with marks on top and a legend below."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from m2sim.errors import UserError
from m2sim.formats.pack import Pack
from m2sim.maptools.checks import check_map, contents_by_map
from m2sim.maptools.png import save_png
from m2sim.terrain import Cell, Grid

Shape = Literal["square", "dot", "ring"]

MAX_PIXELS_A_SIDE = 8192

FLOOR, WALL, SLOW, DOOR = "#f1ead6", "#3d4451", "#9cc5a1", "#c9772b"
RED, BLUE, GREEN, PURPLE, AMBER = "#e0202e", "#1f6fe0", "#12904a", "#a238d8", "#e8a400"
_PALE_BLUE, _BLACK = "#7fc4f5", "#000000"

_USUAL_PIXELS_A_SIDE = 1000
_LEGEND_MIN_WIDTH, _LEGEND_ROW, _SWATCH, _MARGIN = 360, 22, 12, 10


class Picture:
    """A map at `scale` pixels a cell; by default, about 1000 pixels along its longer side.

    Colours are any that Pillow knows. Whatever is drawn under a label gets a place in the legend.
    """

    def __init__(self, grid: Grid, scale: int | None = None) -> None:
        side = max(grid.width, grid.height)
        self.scale = min(max(_USUAL_PIXELS_A_SIDE // side, 1), 24) if scale is None else scale
        if not 1 <= self.scale <= MAX_PIXELS_A_SIDE // side:
            raise UserError(f"the scale must be from 1 to {MAX_PIXELS_A_SIDE // side} on this map.")
        self._grid = grid
        self._legend = {"floor": FLOOR}
        self._image = Image.new("RGB", (grid.width * self.scale, grid.height * self.scale), FLOOR)
        self._draw = ImageDraw.Draw(self._image, "RGBA")
        self.fill(grid.blocked, WALL, "wall")
        self.fill(grid.slow, SLOW, "slow ground")
        self.fill(grid.door_numbers > 0, DOOR, "door")

    def fill(self, mask: NDArray[np.bool_], colour: str, label: str) -> None:
        """Paints the cells that are true in `mask`, which is indexed `[y, x]`."""
        if mask.any():
            stencil = Image.fromarray(mask).resize(self._image.size, Image.Resampling.NEAREST)
            self._image.paste(colour, mask=stencil)
            self._legend[label] = colour

    def mark(self, cells: Iterable[Cell], colour: str, label: str, shape: Shape = "square") -> None:
        """Marks cells so that they show at any scale. One off the map is marked at the edge."""
        for cell in cells:
            x, y = self._centre(cell)
            reach = max(self.scale * 1.5, 8) if shape == "ring" else max(self.scale / 2, 2.5)
            box = (x - reach, y - reach, x + reach - 1, y + reach - 1)
            if shape == "square":
                self._draw.rectangle(box, colour)
            elif shape == "dot":
                self._draw.ellipse(box, colour)
            else:
                self._draw.ellipse(box, outline=colour, width=2)
            self._legend[label] = colour

    def line(self, cells: Sequence[Cell], colour: str, label: str) -> None:
        """Joins the centres of the cells, as for a route."""
        if cells:
            points = [self._centre(cell) for cell in cells]
            self._draw.line(points, colour, max(self.scale // 2, 2), joint="curve")
            self._legend[label] = colour

    def area(self, centre: Cell, radius: int, colour: str, label: str) -> None:
        """Outlines the square that reaches `radius` cells from `centre`."""
        x, y = centre
        corners = self._centre((x - radius, y - radius)), self._centre((x + radius, y + radius))
        self._draw.rectangle(corners, outline=colour)
        self._legend[label] = colour

    def save(self, path: Path) -> None:
        """Writes the PNG, with the legend under the map."""
        font = ImageFont.load_default(14)
        width = max(self._image.width, _LEGEND_MIN_WIDTH)
        x, y = _MARGIN, self._image.height + _MARGIN
        slots = []
        for label, colour in self._legend.items():
            length = _SWATCH + int(font.getlength(label)) + 2 * _MARGIN
            if x > _MARGIN and x + length > width:
                x, y = _MARGIN, y + _LEGEND_ROW
            slots.append((x, y, label, colour))
            x += length
        sheet = Image.new("RGB", (width, y + _LEGEND_ROW), "white")
        sheet.paste(self._image)
        draw = ImageDraw.Draw(sheet)
        for x, y, label, colour in slots:
            draw.rectangle((x, y, x + _SWATCH, y + _SWATCH), colour, outline="grey")
            draw.text((x + _SWATCH + 5, y - 2), label, "black", font)
        save_png(sheet, path)

    def _centre(self, cell: Cell) -> tuple[float, float]:
        x = min(max(cell[0], 0), self._grid.width - 1)
        y = min(max(cell[1], 0), self._grid.height - 1)
        return (x + 0.5) * self.scale, (y + 0.5) * self.scale


def draw_contents(
    picture: Picture, grid: Grid, pack: Pack, map_id: str, cuts_corners: bool
) -> None:
    """Adds what the world puts on this map, and rings the cells that have findings."""
    here = contents_by_map(pack)[map_id]
    for _, spawn in here.spawns:
        picture.area(spawn.place.cell, spawn.radius, AMBER, "spawn")
    picture.mark((spawn.place.cell for _, spawn in here.spawns), AMBER, "spawn", "dot")
    for _, npc in here.npcs:
        picture.line([*npc.waypoints, *npc.waypoints[:1]], PURPLE + "50", "patrol")
    picture.mark((npc.place.cell for _, npc in here.npcs), PURPLE, "NPC", "dot")
    picture.mark((portal.target.cell for _, portal in here.arrivals), _PALE_BLUE, "arrival", "dot")
    picture.mark((portal.source.cell for _, portal in here.departures), BLUE, "portal")
    picture.mark((place.cell for _, place in here.start_points), GREEN, "start point")
    castle = [part.place.cell for _, part in pack.fortifications if part.place.map == map_id]
    picture.mark(castle, _BLACK, "castle gate or wall", "ring")

    faulty_lines = {(finding.file, finding.line) for finding in pack.findings}
    placed = [(line, portal.source.cell) for line, portal in here.departures]
    placed += [(line, spawn.place.cell) for line, spawn in here.spawns]
    faulty = [cell for line, cell in placed if (line.file, line.number) in faulty_lines]
    faulty += [cell for cell, found in check_map(grid, here, cuts_corners) if not found.is_note]
    picture.mark(faulty, RED, "finding", "ring")
