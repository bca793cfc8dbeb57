"""The landmarks' distances, in bounded memory and time however many landmarks there are."""

from collections import OrderedDict

from m2sim.definitions import WorldDef
from m2sim.settings.rules import MovementSettings
from m2sim.world.landmarks import LandmarkDistances

MAX_CELLS = 20_000_000  # in all the tables kept
CELLS_PER_MS = 200  # how fast tables are replaced once that is full: a few percent of the time
BURST_MS = 2000  # lets several small ones be replaced at once


class LandmarkCache:
    def __init__(self, world: WorldDef, rules: MovementSettings) -> None:
        self._world = world
        self._rules = rules
        self._kept: OrderedDict[str, LandmarkDistances] = OrderedDict()  # least recently used first
        self._sizes: dict[str, int] = {}  # in cells, as first measured
        self._cell_count = 0
        self._ready_ms = 0

    def prepare(self) -> None:
        """Measure the first landmarks, as many as fit."""
        for name in self._world.landmarks:
            if self._cell_count < MAX_CELLS and name not in self._kept:
                self._measure(name)

    def get(self, name: str, now_ms: int) -> LandmarkDistances | None:
        """None if it would have to be measured, and another was only just."""
        if name in self._kept:
            self._kept.move_to_end(name)
        elif self._cell_count < MAX_CELLS:
            self._measure(name)
        elif now_ms >= self._ready_ms:
            while self._cell_count >= MAX_CELLS:
                self._cell_count -= self._sizes.pop(self._kept.popitem(last=False)[0])
            self._measure(name)
            cost_ms = self._sizes[name] // CELLS_PER_MS
            self._ready_ms = max(self._ready_ms, now_ms - BURST_MS) + cost_ms
        return self._kept.get(name)

    def _measure(self, name: str) -> None:
        landmark = self._world.landmarks[name]
        distances = self._kept[name] = LandmarkDistances(landmark, self._world, self._rules)
        self._sizes[name] = distances.cell_count
        self._cell_count += distances.cell_count
