"""The bound on one tick's work for monsters and patrols, on all maps together.

After a late tick more monsters are due. If all were served, that tick would be longer and the next
one later still. So each kind of work has an allowance, and what does not fit waits. The allowances
are counts and not times, so that a journal replays exactly.
"""

from collections import deque
from collections.abc import Iterator

from m2sim.settings.rules import MonstersSettings

BUSY_MAPS = 4  # this many can each make all of their window searches in one tick
ROUTE_CELLS_PER_TICK = 20_000
SPAWNS_PER_TICK = 250


class TickBudget:
    """What is left. Work is done in slices, so the last slice may take a count below zero."""

    def __init__(self, rules: MonstersSettings) -> None:
        self.turns = rules.turns_per_tick
        self.searches = BUSY_MAPS * rules.searches_per_tick
        self.route_cells = ROUTE_CELLS_PER_TICK
        self.spawns = SPAWNS_PER_TICK

    @property
    def has_run_out(self) -> bool:
        """Of any kind of work."""
        return min(self.turns, self.searches, self.route_cells, self.spawns) <= 0


class JobQueue:
    """Long jobs, done one after another. A job is a generator that yields each slice's cost."""

    def __init__(self) -> None:
        self._jobs: deque[Iterator[int]] = deque()

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, job: Iterator[int]) -> None:
        self._jobs.append(job)

    def run(self, allowance: int) -> int:
        """Returns what is left of the allowance."""
        while self._jobs and allowance > 0:
            cost = next(self._jobs[0], None)
            if cost is None:
                self._jobs.popleft()
            allowance -= 1 if cost is None else cost
        return allowance
