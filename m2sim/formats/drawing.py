"""Writes a world of one map from a text drawing: `#` is a wall, `P` a start and `M` a monster."""

from pathlib import Path

from m2sim.errors import UserError

MAP_ID = "test"
MONSTER = "Monster"

_TERRAIN = str.maketrans("#PM", "@..")


def write_world(drawing: str, folder: Path) -> Path:
    rows = drawing.split()
    for y, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise UserError(f"row {y} of the drawing has {len(row)} cells, not {len(rows[0])}.")

    def cells(mark: str) -> list[str]:
        places = ((x, y) for y, row in enumerate(rows) for x, it in enumerate(row) if it == mark)
        return [f"{MAP_ID} {x} {y}" for x, y in places]

    if not cells("P"):
        raise UserError("the drawing needs a start point: mark one with P.")
    header = ["type octile", f"height {len(rows)}", f"width {len(rows[0])}", "map"]
    files = {
        f"Map/{MAP_ID}.map": header + [row.translate(_TERRAIN) for row in rows],
        "Envir/MapInfo.txt": [f"[{MAP_ID} Test]"],
        "Envir/StartPoint.txt": cells("P"),
        "Envir/MonGen.txt": [f"{cell} {MONSTER} 0 1 1" for cell in cells("M")],
    }
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder
