"""Each character's allowance of moves. It outlives a connection, so reconnecting sheds nothing."""

from collections import OrderedDict, deque
from collections.abc import Hashable

from m2sim.anticheat.pacing import Pace
from m2sim.anticheat.speed import SpeedCheck
from m2sim.guard.offences import Outcome, Reason
from m2sim.settings.rules import AnticheatSettings

MAX_BUDGETS = 20_000  # in a table. Beyond it, the one whose login is oldest is forgotten
MEASURED_MOVES = 100


class Budget:
    """Walks, runs and horse runs all draw on it alike."""

    __slots__ = ("arrivals_ms", "covered_until_ms", "pace", "speed")

    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        self.speed = SpeedCheck(rules, now_ms)
        self.pace = Pace()
        self.arrivals_ms: deque[int] = deque(maxlen=MEASURED_MOVES)
        self.covered_until_ms: dict[tuple[Reason, Outcome], int] = {}  # by the last such offence

    def fastest_stretch(self, step_ms: int) -> tuple[int, int]:
        """The latest moves, as many as gained the most on the clock: (steps, in how many ms)."""
        last_ms = self.arrivals_ms[-1]
        stretches = [(n, last_ms - at_ms) for n, at_ms in enumerate(reversed(self.arrivals_ms))]
        return max(stretches[1:], key=lambda it: it[0] * step_ms - it[1], default=(0, 0))


class Budgets:
    def __init__(self, rules: AnticheatSettings) -> None:
        self._rules = rules
        self._budgets: OrderedDict[Hashable, Budget] = OrderedDict()
        self.find = self._budgets.get

    def open(self, key: Hashable, now_ms: int) -> Budget:
        """For a new connection, none of whose moves can have been sent before `now_ms`."""
        budget = self._budgets.pop(key, None) or Budget(self._rules, now_ms)
        budget.speed.entered(now_ms)
        self._budgets[key] = budget
        if len(self._budgets) > MAX_BUDGETS:
            self._budgets.popitem(last=False)
        return budget
