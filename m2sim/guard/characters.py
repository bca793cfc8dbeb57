"""What the guard keeps of each character, for longer than a connection."""

from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from m2sim.anticheat.budget import Budget
from m2sim.guard.offences import Outcome, Reason
from m2sim.settings.rules import AnticheatSettings

MAX_CHARACTERS = 20_000  # in a table. Beyond it, the one whose login is oldest is forgotten
MEASURED_MOVES = 100


@dataclass(slots=True)
class Character:
    budget: Budget  # walks, runs and horse runs all draw on it alike
    arrivals_ms: deque[int] = field(default_factory=lambda: deque(maxlen=MEASURED_MOVES))
    # Until then, another such offence is a repeat and is not reported.
    covered_until_ms: dict[tuple[Reason, Outcome], int] = field(default_factory=dict)

    def fastest_stretch(self, step_ms: int) -> tuple[int, int]:
        """The latest moves, as many as gained the most on the clock: (steps, in how many ms)."""
        last_ms = self.arrivals_ms[-1]
        stretches = [(n, last_ms - at_ms) for n, at_ms in enumerate(reversed(self.arrivals_ms))]
        return max(stretches[1:], key=lambda it: it[0] * step_ms - it[1], default=(0, 0))


class Characters:
    def __init__(self, rules: AnticheatSettings) -> None:
        self._rules = rules
        self._by_key: OrderedDict[Hashable, Character] = OrderedDict()
        self.find = self._by_key.get

    def open(self, key: Hashable, now_ms: int) -> Character:
        """For a new connection, none of whose moves can have been sent before `now_ms`."""
        character = self._by_key.pop(key, None) or Character(Budget(self._rules, now_ms))
        character.budget.entered(now_ms)
        self._by_key[key] = character
        if len(self._by_key) > MAX_CHARACTERS:
            self._by_key.popitem(last=False)
        return character
