"""The guard's totals since it started."""

from dataclasses import dataclass, field
from typing import get_args

from m2sim.guard.offences import Reason

GAP_BIN_MS = 50
LONGEST_GAP_MS = 2000  # the last bin also has all longer ones


def _histogram() -> list[int]:
    return [0] * (LONGEST_GAP_MS // GAP_BIN_MS + 1)


@dataclass(slots=True)
class GuardCounts:
    judged_connections: int = 0
    unjudged_connections: int = 0
    unproved_players: int = 0  # of those, the ones that the server put in the game
    failed_dials: int = 0
    moves: int = 0
    held_moves: int = 0
    held_ms: int = 0
    refused_moves: int = 0
    attacks: int = 0  # blows and spells
    kicks: int = 0
    offences: dict[Reason, int] = field(default_factory=lambda: dict.fromkeys(get_args(Reason), 0))
    # The time from one move of a player to their next, and from one blow to the next
    move_gaps: list[int] = field(default_factory=_histogram)
    blow_gaps: list[int] = field(default_factory=_histogram)
