"""Files to terrain and world definitions. Loading a world never writes to its folder."""

from m2sim.formats.files import FormatError
from m2sim.formats.findings import Finding
from m2sim.formats.maps import load_map
from m2sim.formats.text_maps import grid_from_rows, parse_text_map
from m2sim.formats.world import LoadedWorld, load_world

__all__ = [
    "Finding",
    "FormatError",
    "LoadedWorld",
    "grid_from_rows",
    "load_map",
    "load_world",
    "parse_text_map",
]
