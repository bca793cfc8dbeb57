"""Searches of a whole map, for patrols and for monsters on their way home."""

from collections.abc import Iterable
from functools import cached_property

from m2sim.paths.sliced import Sliced, SlicedRouter
from m2sim.terrain import Cell
from m2sim.world.maps.occupancy import Occupancy
from m2sim.world.monsters.quota import JobQueue

MAX_STEPS = 400  # of a route at a time
SETUP_CELLS = 1000  # what starting a search costs, in cells searched


class RouteQueue(JobQueue):
    """Its jobs take turns with one router. Each monster or patrol has at most one job in it."""

    def __init__(self, occupancy: Occupancy) -> None:
        super().__init__()
        self._occupancy = occupancy

    @cached_property
    def _router(self) -> SlicedRouter:
        return SlicedRouter(self._occupancy.grid, self._occupancy.corner_cutting)

    def find(self, start: Cell, goal: Cell, others: Iterable[Cell]) -> Sliced[list[Cell] | None]:
        """Up to `MAX_STEPS` cells to enter, of a route that keeps off `others` and portals."""
        avoid = [*others, *self._occupancy.portals]
        route = yield from self._router.find_in_slices(start, goal, avoid)
        yield SETUP_CELLS + 4 * len(avoid)
        if route is None:
            return None
        width = self._occupancy.grid.width
        return [(cell % width, cell // width) for cell in route.trail[1 : 1 + MAX_STEPS].tolist()]
