"""The MAP argument, which is a file or the id of a map in the world."""

from pathlib import Path
from typing import NamedTuple

from m2sim.cli.options import world_folder
from m2sim.errors import UserError
from m2sim.formats import load_map
from m2sim.formats.pack import Pack, read_pack
from m2sim.settings.model import Settings
from m2sim.terrain import Grid

SHOWN_NAMES = 8


class OpenedMap(NamedTuple):
    path: Path
    grid: Grid
    pack: Pack | None = None  # these two are known if it was named by its id
    map_id: str = ""


def open_map(name: str, settings: Settings) -> OpenedMap:
    path, slow_images = Path(name), settings.world.slow_front_images
    if path.is_file() or path.suffix.lower() == ".map" or len(path.parts) > 1:
        return OpenedMap(path, load_map(path, slow_images))
    pack = read_pack(world_folder(settings), settings.world.encoding)
    for map_id, path in pack.map_files.items():
        if map_id.lower() == name.lower():
            return OpenedMap(path, load_map(path, slow_images), pack, map_id)
    raise UserError(
        f"{name!r} is neither a file nor a map with a file in {pack.envir.parent}, which has: "
        f"{some_of(list(pack.map_files), SHOWN_NAMES)}. --world chooses another world."
    )


def some_of(names: list[str], limit: int | None) -> str:
    shown = names[:limit]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if names != shown else "")
