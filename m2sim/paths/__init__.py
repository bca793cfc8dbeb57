"""Searches over terrain. They need no server, do no I/O and read no clock.

Each line imports only from those below it:

searches.py                       each of them by name
sliced.py                         `Router`'s search a slice at a time, for use on a server's thread
router.py                         `Router`, for the cheapest route
precomputed/                      its tables, and `LayeredRouter`
astar.py window.py distances.py   the searches: over a map, for a chase, from every cell
route.py trace.py                 what a search found, and how
metric.py alt.py                  costs and estimates
kernel.py heap.py                 open lists
"""

from m2sim.paths.distances import DistanceTable, nearest
from m2sim.paths.precomputed.layered import LayeredRouter
from m2sim.paths.route import Route
from m2sim.paths.router import Router, warm_up
from m2sim.paths.trace import Trace
from m2sim.terrain.directions import CellError

__all__ = [
    "CellError",
    "DistanceTable",
    "LayeredRouter",
    "Route",
    "Router",
    "Trace",
    "nearest",
    "warm_up",
]
