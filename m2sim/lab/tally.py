"""What became of the players of one behaviour, added up over any number of trials."""

from dataclasses import dataclass, field


@dataclass
class Tally:
    players: int = 0
    played_ms: int = 0
    moves: int = 0
    rollbacks: int = 0
    kicks: int = 0  # offences count too, where kicking is off
    cheaters: int = 0  # those who got as far as cheating
    catch_times_ms: list[int] = field(default_factory=list)
    steps_gained: float = 0  # the most by which any of them got ahead of a true clock

    def add(self, other: "Tally") -> None:
        self.players += other.players
        self.played_ms += other.played_ms
        self.moves += other.moves
        self.rollbacks += other.rollbacks
        self.kicks += other.kicks
        self.cheaters += other.cheaters
        self.catch_times_ms += other.catch_times_ms
        self.steps_gained = max(self.steps_gained, other.steps_gained)
