"""What became of the players of one behaviour, added up over any number of trials."""

from dataclasses import dataclass, field


@dataclass
class Tally:
    is_honest: bool
    played_ms: int = 0
    moves: int = 0
    rollbacks: int = 0
    kicks: int = 0  # offences count too, where kicking is off
    cheaters: int = 0  # those who got as far as cheating
    catch_times_ms: list[int] = field(default_factory=list)
    steps_gained: float = 0  # the most by which any of them got ahead of a true clock
    longest_delay_ms: int = 0  # that their networks gave any data

    def add(self, other: "Tally") -> None:
        self.played_ms += other.played_ms
        self.moves += other.moves
        self.rollbacks += other.rollbacks
        self.kicks += other.kicks
        self.cheaters += other.cheaters
        self.catch_times_ms += other.catch_times_ms
        self.steps_gained = max(self.steps_gained, other.steps_gained)
        self.longest_delay_ms = max(self.longest_delay_ms, other.longest_delay_ms)
