"""Many trials, and the report that adds them up. It depends only on the experiment and plans."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from m2sim.anticheat.evidence import Evidence
from m2sim.lab.profiles import outside_promise
from m2sim.lab.tally import Tally
from m2sim.lab.trial import ROUND_MS, Experiment, Plan
from m2sim.lab.workers import Workers, in_this_process
from m2sim.settings.lab import Profile

HOUR_MS = 3_600_000
ROUNDS_PER_TRIAL = 4
FEWEST_PLAYERS, MOST_PLAYERS = 8, 32  # honest ones in a trial, unless the user says
MAX_PROBLEMS = 50
CONFIDENCE = 0.95


class Row(NamedTuple):
    profile: str
    behaviour: str
    honest: bool
    player_hours: float
    moves: int
    kicks: int
    rollbacks_per_1000: float
    cheaters: int
    caught: int
    median_catch_s: float | None
    longest_catch_s: float | None
    steps_gained: float


class Problem(NamedTuple):
    plan: Plan
    text: str
    evidence: Evidence | None  # of an honest kick. A broken invariant has none

    def __str__(self) -> str:
        plan = self.plan
        return f"seed {plan.seed}, profile {plan.profile.name}, trial {plan.number}, {self.text}"


class Catch(NamedTuple):
    """How one cheat fared over all profiles."""

    cheaters: int
    caught: int
    median_catch_s: float | None  # of those caught


class Report(NamedTuple):
    seed: int
    player_hours: float  # of honest players only
    honest_kicks: int
    kicks_per_hour_at_most: float | None  # with 95% confidence, where there were none
    broken_invariants: int
    outside_promise: dict[str, str]  # why, by profile
    problems: list[Problem]
    rows: list[Row]
    cheats: dict[str, Catch]


def plan_trials(
    profiles: Sequence[Profile],
    hours: float,
    seed: int,
    players: int | None = None,
    only_trial: int | None = None,
) -> list[Plan]:
    """A long study fills its trials with more players, who then share the cost of ticks."""
    player_rounds = hours * HOUR_MS / (len(profiles) * ROUND_MS)
    rounds = max(math.ceil(player_rounds / (players or MOST_PLAYERS)), 1)
    players = players or max(math.ceil(player_rounds / rounds), FEWEST_PLAYERS)
    if only_trial is not None:
        return [Plan(profile, seed, only_trial, rounds, players) for profile in profiles]
    return [
        Plan(profile, seed, number, min(ROUNDS_PER_TRIAL, rounds - first), players)
        for number, first in enumerate(range(0, rounds, ROUNDS_PER_TRIAL))
        for profile in profiles
    ]


def hours_of(plan: Plan) -> float:
    """The hours for which `plan_trials` gives this plan again. Rounded down, as that rounds up."""
    return (plan.rounds * plan.players * ROUND_MS - 1) * 100 // HOUR_MS / 100


def run_study(
    experiment: Experiment,
    plans: Sequence[Plan],
    workers: Workers = in_this_process,
    on_trial: Callable[[], None] = lambda: None,
) -> Report:
    outcomes = {}
    for index, outcome in workers(experiment, plans):
        outcomes[index] = outcome
        on_trial()
    tallies: dict[tuple[str, str], Tally] = {}
    problems: list[Problem] = []
    for index, plan in enumerate(plans):
        outcome = outcomes[index]
        for behaviour, tally in outcome.tallies.items():
            tallies.setdefault((plan.profile.name, behaviour), Tally(tally.is_honest)).add(tally)
        problems += [
            Problem(plan, f"at {kick.at_ms} ms: {kick.player}: {kick.rule}", kick)
            for kick in outcome.honest_kicks
        ]
        problems += [Problem(plan, text, None) for text in outcome.broken]
    honest = {key: tally for key, tally in tallies.items() if tally.is_honest}
    hours = sum(tally.played_ms for tally in honest.values()) / HOUR_MS
    kicks = sum(tally.kicks for tally in honest.values())
    reasons = {}
    for profile in dict.fromkeys(plan.profile for plan in plans):
        delays_ms = [it.longest_delay_ms for key, it in honest.items() if key[0] == profile.name]
        reasons[profile.name] = outside_promise(profile, experiment.settings, max(delays_ms))
    return Report(
        seed=plans[0].seed,
        player_hours=round(hours, 2),
        honest_kicks=kicks,
        kicks_per_hour_at_most=_upper_bound(hours) if hours and not kicks else None,
        broken_invariants=sum(len(outcome.broken) for outcome in outcomes.values()),
        outside_promise={name: reason for name, reason in reasons.items() if reason},
        problems=problems[:MAX_PROBLEMS],
        rows=[_row(*key, tally) for key, tally in tallies.items()],
        cheats=_catches(tallies),
    )


def _upper_bound(hours: float) -> float:
    """The Poisson rate at which so many hours would pass without a kick only once in 20 times."""
    return float(f"{-math.log(1 - CONFIDENCE) / hours:.3g}")


def _catches(tallies: dict[tuple[str, str], Tally]) -> dict[str, Catch]:
    totals: dict[str, Tally] = defaultdict(lambda: Tally(is_honest=False))
    for (_, behaviour), tally in tallies.items():
        if not tally.is_honest:
            totals[behaviour].add(tally)
    return {
        name: Catch(total.cheaters, len(total.catch_times_ms), _median_catch_s(total))
        for name, total in totals.items()
    }


def _median_catch_s(tally: Tally) -> float | None:
    times_ms = tally.catch_times_ms
    return round(statistics.median(times_ms) / 1000, 1) if times_ms else None


def _row(profile: str, behaviour: str, tally: Tally) -> Row:
    times_ms = tally.catch_times_ms
    return Row(
        profile=profile,
        behaviour=behaviour,
        honest=tally.is_honest,
        player_hours=round(tally.played_ms / HOUR_MS, 3),
        moves=tally.moves,
        kicks=tally.kicks,
        rollbacks_per_1000=round(1000 * tally.rollbacks / max(tally.moves, 1), 1),
        cheaters=tally.cheaters,
        caught=len(times_ms),
        median_catch_s=_median_catch_s(tally),
        longest_catch_s=round(max(times_ms) / 1000, 1) if times_ms else None,
        steps_gained=round(tally.steps_gained, 1),
    )
