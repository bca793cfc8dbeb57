"""Keeps a trial's score. It checks the pace by arithmetic of its own, not by the rule's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from m2sim.anticheat.evidence import Evidence
from m2sim.guard import Offence
from m2sim.lab.clock import Clock
from m2sim.lab.site import SimulatedClient

MAX_STEPS_AHEAD = 5
FAST_CLOCK = 1.03
MAX_REPORTED = 20  # of each kind of problem, in one trial


class Accusation(NamedTuple):
    player: str
    sentence: str
    evidence: Evidence | Offence


@dataclass
class Tally:
    """What became of one player, or of all those of one behaviour."""

    is_honest: bool = False
    players: int = 0
    played_ms: int = 0
    moves: int = 0
    refused: int = 0  # of those moves, by the host
    kicks: int = 0  # accusations count too, where kicking is off
    accused: int = 0  # players
    cheaters: int = 0  # players who got as far as cheating
    catch_times_ms: list[int] = field(default_factory=list)
    steps_gained: float = 0  # the most that any of them got ahead of a true clock
    steps_ahead: float = 0  # and of one that runs 3% fast
    blows_ahead: float = 0  # likewise: in blows, in spells, or in all animated actions together

    def add(self, other: "Tally") -> None:
        self.is_honest = other.is_honest
        for name in "players", "played_ms", "moves", "refused", "kicks", "accused", "cheaters":
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.catch_times_ms += other.catch_times_ms
        self.steps_gained = max(self.steps_gained, other.steps_gained)
        self.steps_ahead = max(self.steps_ahead, other.steps_ahead)
        self.blows_ahead = max(self.blows_ahead, other.blows_ahead)


@dataclass(slots=True)
class _Odometer:
    """By how many steps a character is ahead of each clock, over the stretch best for them."""

    last_ms: int = 0
    of_true_clock: float = 0
    of_fast_clock: float = 0


class Referee:
    def __init__(self, clock: Clock, step_ms: int, *, is_paced: bool = True) -> None:
        self._clock = clock
        self._step_ms = step_ms
        self._is_paced = is_paced
        self._odometers: dict[str, _Odometer] = defaultdict(_Odometer)
        self.tallies: dict[str, Tally] = defaultdict(Tally)  # by the character's name
        self.broken: list[str] = []  # invariants
        self.on_accusation: Callable[[Accusation], None] = lambda accusation: None

    def fail(self, text: str, at_ms: int | None = None) -> None:
        if len(self.broken) < MAX_REPORTED:
            self.broken.append(f"at {at_ms or self._clock.now_ms} ms: {text}")

    def count_move(self, name: str, *, accepted: bool) -> None:
        if accepted:
            self.count_steps(name, 1, self._clock.now_ms)
        else:
            self.tallies[name].moves += 1
            self.tallies[name].refused += 1

    def count_steps(self, name: str, steps: float, now_ms: int) -> None:
        """An accepted move, which counts as so many steps."""
        tally, odometer = self.tallies[name], self._odometers[name]
        tally.moves += 1
        due_steps, odometer.last_ms = (now_ms - odometer.last_ms) / self._step_ms, now_ms
        gained = odometer.of_true_clock - due_steps
        odometer.of_true_clock = max(gained, 0) + steps
        if gained > tally.steps_gained:
            tally.steps_gained = gained
        ahead = max(odometer.of_fast_clock - due_steps * FAST_CLOCK, 0) + steps
        odometer.of_fast_clock = ahead
        if ahead > tally.steps_ahead:
            if self._is_paced and ahead > MAX_STEPS_AHEAD + 1e-9 >= tally.steps_ahead:
                self.fail(f"{name} got {ahead:.2f} steps ahead of a fast clock", now_ms)
            tally.steps_ahead = ahead

    def answer_arrived(self, client: SimulatedClient, *, accepted: bool) -> None:
        """For a referee who knows which answers the server gave."""
