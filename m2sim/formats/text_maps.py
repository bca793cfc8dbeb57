"""Text maps in the Moving AI format, with the digits 1 to 9 added for doors."""

import re
import textwrap

import numpy as np

from m2sim.formats.files import FormatError, split_lines
from m2sim.formats.lines import excerpt
from m2sim.formats.map_headers import MAX_SIDE
from m2sim.terrain import Grid

MAX_TEXT_DOOR = 9

_WALLS = b"@OTW"
_NOT_A_CELL = re.compile("[^.G@OTWS1-9]")
_SIZE_LINE = re.compile(r"(height|width)[ \t]+([0-9]{1,9})")


def parse_text_map(text: str) -> Grid:
    """A map with its header: `type octile`, `height N`, `width N`, `map`, then the rows."""
    lines = [(number, raw.strip()) for number, raw in enumerate(split_lines(text), 1)]
    lines = [(number, line) for number, line in lines if line]
    words = [line.lower() for _, line in lines]
    first_row = words.index("map") + 1 if "map" in words else 0
    size = {m[1]: int(m[2]) for word in words[:first_row] if (m := _SIZE_LINE.fullmatch(word))}
    if len(size) < 2:
        raise FormatError(
            "not a binary map, and a text map starts with the lines "
            "'type octile', 'height N', 'width N' and 'map'."
        )
    width, height, rows = size["width"], size["height"], lines[first_row:]
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise FormatError(
            f"the header claims {width}x{height} cells, but a map has from 1x1 to "
            f"{MAX_SIDE}x{MAX_SIDE}."
        )
    if len(rows) != height:
        raise FormatError(
            f"the header promises {width}x{height} cells in {height} rows, but the file has "
            f"{len(rows)} rows. Restore the rows or correct the height."
        )
    return _grid(rows, width)


def grid_from_rows(rows: str) -> Grid:
    """A map from bare rows, indented as you like. `#` is a wall too."""
    lines = textwrap.dedent(rows).replace("#", "@").split()
    if not lines:
        raise FormatError("a map needs at least one row.")
    return _grid(list(enumerate(lines, 1)), len(lines[0]))


def _grid(rows: list[tuple[int, str]], width: int) -> Grid:
    for number, row in rows:
        if unknown := _NOT_A_CELL.search(row):
            raise FormatError(
                f"line {number}, column {unknown.end()}: {excerpt(unknown[0])} is not a cell. "
                "Use . or G for floor, @ O T or W for walls, S for slow ground, 1-9 for doors."
            )
        if len(row) != width:
            raise FormatError(f"line {number} has {len(row)} cells, but the width is {width}.")
    cells = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8).reshape(-1, width)
    is_door = (cells >= ord("1")) & (cells <= ord("9"))
    return Grid(
        np.isin(cells, list(_WALLS)),
        slow=cells == ord("S"),
        door_numbers=(cells - ord("0")) * is_door,
    )


def format_text_map(grid: Grid) -> str:
    """The grid as text. A wall hides a door on its cell, and door numbers wrap round after 9."""
    cells = np.full((grid.height, grid.width), ord("."), np.uint8)
    cells[grid.slow] = ord("S")
    is_door = grid.door_numbers > 0
    cells[is_door] = (grid.door_numbers[is_door] - 1) % MAX_TEXT_DOOR + ord("1")
    cells[grid.blocked] = ord("@")
    rows = "".join(row.tobytes().decode() + "\n" for row in cells)
    return f"type octile\nheight {grid.height}\nwidth {grid.width}\nmap\n{rows}"
