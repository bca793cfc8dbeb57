import json
from contextlib import suppress
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from m2sim.cli.map_names import SHOWN_NAMES, OpenedMap, open_map, some_of
from m2sim.cli.options import (
    ConfigOption,
    JsonOption,
    SetOption,
    WorldOption,
    new_app,
    parse_cell,
    settings_from,
)
from m2sim.cli.precompute import precompute
from m2sim.errors import UserError
from m2sim.formats import FormatError, load_map
from m2sim.formats.binary_maps import MAX_IMAGE
from m2sim.formats.files import naming
from m2sim.formats.pack import read_pack
from m2sim.formats.text_maps import format_text_map
from m2sim.maptools.convert import (
    GROUND_IMAGE,
    TILES_IN_A_SET,
    WALL_IMAGE,
    as_classic,
    lost_as_classic,
    lost_as_text,
)
from m2sim.maptools.diff import MapDiff, maps_in
from m2sim.maptools.regions import regions_of
from m2sim.maptools.render import Picture, draw_contents
from m2sim.maptools.terminal import counted, say, with_progress
from m2sim.terrain import Grid

SHOWN_CELLS = 20

MapArgument = Annotated[
    str, typer.Argument(metavar="MAP", help="A .map file, or the id of a map in the world.")
]
ScaleOption = Annotated[int | None, typer.Option("--scale", metavar="N", help="Pixels a cell.")]

app = new_app()


class Format(StrEnum):
    TEXT = "text"
    CLASSIC = "classic"


@app.callback()
def map_tools() -> None:
    """Inspect, render, convert, compare and precompute maps."""


@app.command()
def info(
    name: MapArgument,
    cell: Annotated[
        str | None, typer.Option("--cell", metavar="X,Y", help="Show this cell's fields instead.")
    ] = None,
    as_json: JsonOption = False,
    world: WorldOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
) -> None:
    """Show a map's variant, size, ground and doors."""
    opened = open_map(name, settings_from(config, overrides, world=world))
    try:
        facts = opened.grid.cell(*parse_cell(cell))._asdict() if cell else _facts(opened)
    except IndexError as error:
        raise UserError(f"{error}.") from None
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for key, value in facts.items():
        say(f"{key.replace('_', ' '):32}{value}")


@app.command()
def render(
    name: MapArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PNG", help="Default: ./MAP.png.")
    ] = None,
    scale: ScaleOption = None,
    world: WorldOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
) -> None:
    """Draw a map. One that belongs to a world shows its portals, spawns, NPCs and findings."""
    settings = settings_from(config, overrides, world=world)
    opened = open_map(name, settings)
    if not opened.pack:
        opened = _placed_in_world(opened, world, settings.world.encoding)
    picture = Picture(opened.grid, scale)
    if opened.pack:
        cuts = settings.movement.cuts_corners(opened.map_id, is_binary=opened.grid.is_binary)
        draw_contents(picture, opened.grid, opened.pack, opened.map_id, cuts)
    _save(picture, output or Path(f"{opened.path.stem}.png"))


@app.command()
def convert(
    name: MapArgument,
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="The map file to write.")],
    to: Annotated[
        Format | None, typer.Option(help="Default: text for a binary map, else classic.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUTPUT if it exists.")] = False,
    ground_image: Annotated[
        int,
        typer.Option(
            min=1,
            max=MAX_IMAGE - TILES_IN_A_SET + 1,
            metavar="N",
            help="The first of five ground tiles.",
        ),
    ] = GROUND_IMAGE,
    wall_image: Annotated[
        int, typer.Option(min=1, max=MAX_IMAGE, metavar="N", help="The object on each wall cell.")
    ] = WALL_IMAGE,
    world: WorldOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
) -> None:
    """Write a map as text or as a classic binary map, and say what that cannot hold."""
    settings = settings_from(config, overrides, world=world)
    opened = open_map(name, settings)
    grid = opened.grid
    to = to or (Format.TEXT if grid.is_binary else Format.CLASSIC)
    if to is Format.TEXT:
        content, losses = format_text_map(grid).encode(), lost_as_text(grid)
    else:
        slow_image = None if grid.is_binary else next(iter(settings.world.slow_front_images), None)
        content = as_classic(grid, slow_image, ground_image, wall_image)
        losses = lost_as_classic(grid, slow_image)
    with naming(output):
        if output.exists() and not force:
            raise FormatError("the file exists. Choose another name, or add --force.")
        output.write_bytes(content)
    say(f"Wrote {output}: {to}, {_size(grid)}.")
    for loss in losses:
        say(f"  {loss}")
    if to is Format.CLASSIC:
        say(f"A stock client finds it as Map/{opened.path.stem}.map, beside its program.")


@app.command()
def diff(
    a: Annotated[Path, typer.Argument(metavar="A", help="A map file or a folder of maps.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another, such as the client's.")],
    png: Annotated[
        Path | None,
        typer.Option("--png", metavar="PATH", help="Draw it: to a file, or for folders a folder."),
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every cell and name.")] = False,
    scale: ScaleOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the cells where two maps, or two folders of maps, differ. Exits with 1 if any do."""
    if a.exists() and b.exists() and a.is_dir() != b.is_dir():
        raise UserError(f"give two files or two folders, but only one of {a} and {b} is a folder.")
    report: dict[str, Any] = {"compared": 1, "only_in_a": [], "only_in_b": []}
    limit = None if show_all or as_json else SHOWN_CELLS
    if a.is_dir() or b.is_dir():
        report |= _diff_folders(a, b, png, scale, limit)
    else:
        difference = MapDiff(load_map(a), load_map(b))
        report["different"] = [_describe(a.name, difference, limit)] if difference.differs else []
        if png:
            _save(difference.picture(scale), png, quiet=as_json)
    if as_json:
        print(json.dumps(report))
    else:
        _print_diff(report, None if show_all else SHOWN_NAMES)
    if report["different"]:
        raise typer.Exit(1)


app.command()(precompute)


def _placed_in_world(opened: OpenedMap, world: Path | None, encoding: str) -> OpenedMap:
    """Finds the map's id in the world given, or else in the one that its file lies in."""
    pack = read_pack(world, encoding) if world else None
    with suppress(FormatError):
        pack = pack or read_pack(opened.path.absolute().parent.parent, encoding)
    stem = opened.path.stem.lower()
    ids = [spec.id for _, spec in pack.maps.values() if spec.file.lower() == stem] if pack else []
    if not ids:
        return opened
    return opened._replace(pack=pack, map_id=min(ids, key=lambda map_id: map_id.lower() != stem))


def _facts(opened: OpenedMap) -> dict[str, Any]:
    grid = opened.grid

    def regions(corner_cutting: bool) -> int:
        return int(np.count_nonzero(np.unique(regions_of(grid.blocked, corner_cutting))))

    return {
        "file": str(opened.path),
        "variant": grid.variant,
        "width": grid.width,
        "height": grid.height,
        "walkable_cells": int(np.count_nonzero(~grid.blocked)),
        "slow_cells": int(np.count_nonzero(grid.slow)),
        "door_cells": int(np.count_nonzero(grid.door_numbers)),
        "doors": len(grid.doors),
        "regions_with_corner_cutting": regions(True),
        "regions_without_corner_cutting": regions(False),
    }


def _save(picture: Picture, path: Path, quiet: bool = False) -> None:
    if path.suffix.lower() != ".png":
        raise UserError(f"{path}: the name of a picture must end in .png.")
    picture.save(path)
    if not quiet:
        say(f"Wrote {path}.")


def _diff_folders(
    a: Path, b: Path, pictures: Path | None, scale: int | None, limit: int | None
) -> dict[str, Any]:
    in_a, in_b = maps_in(a), maps_in(b)
    shared = [name for name in in_a if name in in_b]
    if not shared:
        raise UserError(f"{a} and {b} have no map name in common.")
    different = []
    for name in with_progress(shared, "Comparing maps"):
        try:
            difference = MapDiff(load_map(in_a[name]), load_map(in_b[name]))
        except FormatError as error:
            different.append({"map": in_a[name].name, "error": str(error)})
            continue
        if difference.differs:
            different.append(_describe(in_a[name].name, difference, limit))
            if pictures:
                with naming(pictures):
                    pictures.mkdir(parents=True, exist_ok=True)
                difference.picture(scale).save(pictures / f"{in_a[name].stem}.png")
    return {
        "compared": len(shared),
        "only_in_a": [path.name for name, path in in_a.items() if name not in in_b],
        "only_in_b": [path.name for name, path in in_b.items() if name not in in_a],
        "different": different,
    }


def _describe(name: str, difference: MapDiff, limit: int | None) -> dict[str, Any]:
    return {
        "map": name,
        "size_a": _size(difference.a),
        "size_b": _size(difference.b),
        "count": difference.count,
        "cells": [cell._asdict() for cell in islice(difference.cells(), limit)],
    }


def _print_diff(report: dict[str, Any], name_limit: int | None) -> None:
    for entry in report["different"]:
        if "error" in entry:
            say(f"{entry['map']}: {entry['error']}", "red")
            continue
        sizes = f"A is {entry['size_a']} and B is {entry['size_b']}; "
        heading = sizes * (entry["size_a"] != entry["size_b"]) + counted(entry["count"], "cell")
        say(f"{entry['map']}: {heading} {'differs' if entry['count'] == 1 else 'differ'}", "bold")
        for cell in entry["cells"]:
            say("  {x},{y}: {a} in A, {b} in B".format_map(cell))
        if hidden := entry["count"] - len(entry["cells"]):
            say(f"  ... and {hidden:,} more; --all shows them", "dim")
    for side in "AB":
        if names := report[f"only_in_{side.lower()}"]:
            say(f"Only in {side}: {some_of(names, name_limit)}")
    say(f"Compared {counted(report['compared'], 'map')}: {len(report['different'])} different.")


def _size(grid: Grid) -> str:
    return f"{grid.width}x{grid.height}"
