"""Searches over terrain. They need no server, do no I/O and read no clock."""

from m2sim.paths.distances import DistanceTable
from m2sim.paths.layered import LayeredRouter
from m2sim.paths.nearby import nearest
from m2sim.paths.route import CellError, Route
from m2sim.paths.router import Router
from m2sim.paths.warming import warm_up

__all__ = ["CellError", "DistanceTable", "LayeredRouter", "Route", "Router", "nearest", "warm_up"]
