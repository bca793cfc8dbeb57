"""Grids, directions, and the step rule that players, monsters and searches share."""

from m2sim.terrain.directions import Cell
from m2sim.terrain.grid import Grid, MapCell

__all__ = ["Cell", "Grid", "MapCell"]
