"""How the hours of a study are shared out among its trials."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from m2sim.settings.lab import Profile

HOUR_MS = 3_600_000
ROUND_MS = 150_000
ROUNDS_PER_TRIAL = 4
FEWEST_PLAYERS, MOST_PLAYERS = 8, 32  # honest ones in a trial, unless the user says


class Plan(NamedTuple):
    profile: Profile
    seed: int
    number: int
    mode: str  # of the guard, which follows from the number. Empty for M2
    rounds: int
    players: int  # honest ones


def plan_trials(
    profiles: Sequence[Profile],
    hours: float,
    seed: int,
    players: int | None = None,
    only_trial: int | None = None,
    modes: Sequence[str] = ("",),
) -> list[Plan]:
    """A long study fills its trials with more players, who then share the cost of ticks."""
    shares = len(profiles) * (len(modes) if only_trial is None else 1)
    player_rounds = hours * HOUR_MS / (shares * ROUND_MS)
    rounds = max(math.ceil(player_rounds / (players or MOST_PLAYERS)), 1)
    players = players or max(math.ceil(player_rounds / rounds), FEWEST_PLAYERS)
    if only_trial is None:
        starts = range(0, rounds, ROUNDS_PER_TRIAL)
        lengths = dict(
            enumerate(min(ROUNDS_PER_TRIAL, rounds - at) for at in starts for _ in modes)
        )
    else:
        lengths = {only_trial: rounds}
    return [
        Plan(profile, seed, number, modes[number % len(modes)], length, players)
        for number, length in lengths.items()
        for profile in profiles
    ]


def hours_of(plan: Plan) -> float:
    """The hours for which `plan_trials` gives this plan again. Rounded down, as that rounds up."""
    return (plan.rounds * plan.players * ROUND_MS - 1) * 100 // HOUR_MS / 100
