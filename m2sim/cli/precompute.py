from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli.options import ConfigOption, SetOption, WorldOption, settings_from, world_folder
from m2sim.errors import UserError
from m2sim.formats import FormatError, load_map
from m2sim.formats.pack import read_pack
from m2sim.formats.rooms import DOOR_FILE, ROOM_FILE, MapRooms, write_rooms
from m2sim.maptools.terminal import counted, say, with_progress


def precompute(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The world, as for --world.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Default: the world's Envir folder.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace those files even if m2sim did not write them.")
    ] = False,
    world: WorldOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
) -> None:
    """Write every map's rooms and doors to MapRoom.txt and MapDoor.txt, for the layered search."""
    # Imported here, so that the other map commands start without numba.
    from m2sim.paths.precomputed.rooms import find_rooms

    settings = settings_from(config, overrides, world=folder or world)
    if not (out or settings.world.folder):
        raise UserError("name a world folder to write into, or give --out for the built-in world.")
    pack = read_pack(world_folder(settings), settings.world.encoding)
    room_counts: dict[tuple[Path, bool], int] = {}

    def rooms_of_each_map() -> Iterator[MapRooms]:
        for map_id, path in with_progress(list(pack.map_files.items()), "Finding rooms"):
            try:
                grid = load_map(path, settings.world.slow_front_images)
            except FormatError as error:
                say(f"Skipped {error}", "yellow")
                continue
            corner_cutting = settings.movement.cuts_corners(map_id, is_binary=grid.is_binary)
            if (path, corner_cutting) not in room_counts:  # several maps may share a file
                rooms = find_rooms(grid, corner_cutting)
                room_counts[path, corner_cutting] = len(rooms[0])
                yield MapRooms(path.stem, grid, corner_cutting, rooms)

    write_rooms(out or pack.envir, rooms_of_each_map(), force=force)
    totals = f"{counted(sum(room_counts.values()), 'room')} of {counted(len(room_counts), 'map')}"
    say(f"Wrote {totals} to {ROOM_FILE} and {DOOR_FILE} in {out or pack.envir}.")
