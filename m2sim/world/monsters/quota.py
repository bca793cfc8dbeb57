"""The bound on one tick's work for monsters and patrols, on all maps together.

After a late tick more monsters are due. If all were served, that tick would be longer and the next
one later still. So each kind of work has a quota, and what does not fit waits. Quotas are
counts and not times, so that a journal replays exactly.
"""

from collections import deque
from collections.abc import Iterator

from m2sim.settings.rules import MonstersSettings

BUSY_MAPS = 4  # this many can each make all of their window searches in one tick
ROUTE_CELLS_PER_TICK = 20_000
SPAWNS_PER_TICK = 250


class TickQuota:
    """What is left. Work is done in slices, so the last slice may take a count below zero."""

    def __init__(self, rules: MonstersSettings) -> None:
        self.turns = rules.turns_per_tick
        self.searches = BUSY_MAPS * rules.searches_per_tick
        self.route_cells = ROUTE_CELLS_PER_TICK
        self.spawns = SPAWNS_PER_TICK

    @property
    def has_any_run_out(self) -> bool:
        return min(self.turns, self.searches, self.route_cells, self.spawns) <= 0


class JobQueue:
    """Long jobs, done one after another. A job is a generator that yields each slice's cost."""

    def __init__(self) -> None:
        self._jobs: deque[Iterator[int]] = deque()

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, job: Iterator[int]) -> None:
        self._jobs.append(job)

    def run(self, quota: int) -> int:
        """Returns what is left of the quota."""
        while self._jobs and quota > 0:
            cost = next(self._jobs[0], None)
            if cost is None:
                self._jobs.popleft()
            quota -= 1 if cost is None else cost
        return quota
