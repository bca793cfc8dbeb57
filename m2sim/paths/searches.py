"""The searches that a reader can ask for by name, in `m2sim route` and in the console."""

from enum import StrEnum

from m2sim.paths.metric import Estimate
from m2sim.paths.precomputed.layered import LayeredRouter
from m2sim.paths.router import BreadthFirstRouter, Router
from m2sim.terrain import Grid


class Search(StrEnum):
    ASTAR = "astar"
    DIJKSTRA = "dijkstra"
    BFS = "bfs"
    LAYERED = "layered"
    PRECOMPUTED = "precomputed"


def router_for(
    search: Search,
    grid: Grid,
    corner_cutting: bool,
    *,
    estimate: Estimate | None = None,
    directions: int = 8,
) -> Router | LayeredRouter:
    """`estimate` is for A* alone. The layered search always has 8 directions."""
    match search:
        case Search.ASTAR | Search.DIJKSTRA:
            estimate = estimate if search is Search.ASTAR else Estimate.NONE
            return Router(
                grid, corner_cutting, directions=directions, precompute=False, estimate=estimate
            )
        case Search.BFS:
            return BreadthFirstRouter(grid, corner_cutting, directions=directions)
        case Search.LAYERED:
            return LayeredRouter(grid, corner_cutting)
        case Search.PRECOMPUTED:
            return Router(grid, corner_cutting, directions=directions)
