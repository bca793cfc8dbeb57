"""Grids, directions, and the step rule that players, monsters and searches share."""

from m2sim.terrain.directions import OFFSETS, Cell, chebyshev, direction_towards, manhattan, stride
from m2sim.terrain.grid import Door, Grid, MapCell

__all__ = [
    "OFFSETS",
    "Cell",
    "Door",
    "Grid",
    "MapCell",
    "chebyshev",
    "direction_towards",
    "manhattan",
    "stride",
]
