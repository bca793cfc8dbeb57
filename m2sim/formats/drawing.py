"""A world of one map, drawn as text: `#` is a wall, `P` a start point and `M` a monster."""

import os
import re
from pathlib import Path

from m2sim.formats.files import FormatError, split_lines
from m2sim.formats.lines import excerpt
from m2sim.terrain import Cell

MAP_ID = "test"
MAP_TITLE = "Test"
MONSTER = "Monster"

_TERRAIN = str.maketrans("#PM", "@..")
_NOT_A_MARK = re.compile(r"[^#.PMS1-9G@OTW\s]")
_LEGEND = "# for a wall, . for floor, S for slow ground, 1-9 for doors, P a start and M a monster"


class Drawing:
    """Any white space separates the rows."""

    def __init__(self, text: str) -> None:
        self.rows = text.split()
        for y, row in enumerate(self.rows):
            if odd := _NOT_A_MARK.search(row):
                where = f"row {y} of the drawing has {excerpt(odd[0])}"
                raise FormatError(f"{where}, which is not a cell. Use {_LEGEND}.")
            if len(row) != (width := len(self.rows[0])):
                raise FormatError(f"row {y} of the drawing has {len(row)} cells, not {width}.")
        if not self.cells("P"):
            raise FormatError("the drawing needs a start point: mark one with P.")

    @classmethod
    def from_file_text(cls, text: str) -> "Drawing":
        lines = [line.split() for line in split_lines(text) if line.strip()]
        if not lines or not is_drawn(lines[0][0][0]):
            raise FormatError(
                "this is a file, but not a drawing. Give a Mir200 folder, its parent, or a file "
                f"with rows of {_LEGEND}."
            )
        if lines[1:] and any(line[1:] for line in lines):
            raise FormatError("the drawing has spaces inside a row. Write its cells without.")
        return cls(text)

    def cells(self, mark: str) -> list[Cell]:
        rows = enumerate(self.rows)
        return [(match.start(), y) for y, row in rows for match in re.finditer(mark, row)]

    def as_text_map(self) -> str:
        header = ["type octile", f"height {len(self.rows)}", f"width {len(self.rows[0])}", "map"]
        return "\n".join(header + [row.translate(_TERRAIN) for row in self.rows]) + "\n"


def is_drawn(text: str) -> bool:
    return not _NOT_A_MARK.search(text)


def as_path(world: str | os.PathLike[str]) -> Path | None:
    """None if `world` is meant as a drawing, even a faulty one."""
    if not isinstance(world, str) or re.search(r"[/\\]", world):
        return Path(world)
    if "P" in world and is_drawn(world):
        return None
    is_a_name = re.fullmatch(r"[\w.-]*[A-Za-z]{3}[\w.-]*", world)
    return Path(world) if is_a_name or os.path.exists(world) else None  # noqa: PTH110


def write_world(text: str, folder: Path) -> Path:
    drawing = Drawing(text)
    files = {
        f"Map/{MAP_ID}.map": drawing.as_text_map(),
        "Envir/MapInfo.txt": f"[{MAP_ID} {MAP_TITLE}]\n",
        "Envir/StartPoint.txt": "".join(f"{MAP_ID} {x} {y}\n" for x, y in drawing.cells("P")),
        "Envir/MonGen.txt": "".join(
            f"{MAP_ID} {x} {y} {MONSTER} 0 1 1\n" for x, y in drawing.cells("M")
        ),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder
