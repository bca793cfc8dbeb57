"""Files to terrain and world definitions. Loading a world never writes to its folder."""

from m2sim.formats.files import FormatError
from m2sim.formats.maps import load_map

__all__ = ["FormatError", "load_map"]
