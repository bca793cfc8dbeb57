"""Many trials, and the report that adds them up. It depends only on the experiment and plans."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from m2sim.lab.host import Experiment
from m2sim.lab.plans import HOUR_MS, Plan
from m2sim.lab.profiles import outside_promise
from m2sim.lab.referee import Accusation, Tally
from m2sim.lab.workers import Workers, in_this_process

MAX_PROBLEMS = 50
CONFIDENCE = 0.95


class Row(NamedTuple):
    group: str  # a profile at M2, and a mode at the guard
    behaviour: str
    honest: bool
    players: int
    player_hours: float
    moves: int
    refused: int
    kicks: int
    accused: int
    rollbacks_per_1000: float
    cheaters: int
    caught: int
    median_catch_s: float | None
    longest_catch_s: float | None
    steps_gained: float
    steps_ahead: float
    blows_ahead: float


class Problem(NamedTuple):
    plan: Plan
    text: str
    accusation: Accusation | None  # of an honest player. A broken invariant has none

    def __str__(self) -> str:
        plan = self.plan
        where = f"profile {plan.profile.name}" + (f", mode {plan.mode}" if plan.mode else "")
        return f"seed {plan.seed}, {where}, trial {plan.number}, {self.text}"


class Catch(NamedTuple):
    """How one cheat fared over all trials."""

    cheaters: int
    caught: int
    median_catch_s: float | None  # of those caught


class Report(NamedTuple):
    seed: int
    player_hours: float  # of honest players only
    honest_kicks: int
    honest_accused: int  # players
    kicks_per_hour_at_most: float | None  # with 95% confidence, where there were none
    broken_invariants: int
    most_steps_ahead: float  # of a clock that runs 3% fast, where players are paced
    most_blows_ahead: float  # or spells, or animated actions of all kinds. Only the guard has it
    outside_promise: dict[str, str]  # why, by profile
    problems: list[Problem]
    rows_by: str  # "profile" or "mode"
    rows: list[Row]
    cheats: dict[str, Catch]


def run_study(
    experiment: Experiment,
    plans: Sequence[Plan],
    workers: Workers = in_this_process,
    on_trial: Callable[[], None] = lambda: None,
) -> Report:
    results = {}
    for index, result in workers(experiment, plans):
        results[index] = result
        on_trial()
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)  # by group and behaviour
    delays_ms = dict.fromkeys((plan.profile for plan in plans), 0)
    problems: list[Problem] = []
    for index, plan in enumerate(plans):
        result = results[index]
        for behaviour, tally in result.tallies.items():
            tallies[plan.mode or plan.profile.name, behaviour].add(tally)
        delays_ms[plan.profile] = max(delays_ms[plan.profile], result.longest_delay_ms)
        for at_ms, it in result.false_accusations:
            problems.append(Problem(plan, f"at {at_ms} ms: {it.player}: {it.sentence}", it))
        problems += [Problem(plan, text, None) for text in result.broken]
    rows = [_row(*key, tally) for key, tally in tallies.items()]
    hours = sum(tally.played_ms for tally in tallies.values() if tally.is_honest) / HOUR_MS
    kicks = sum(row.kicks for row in rows if row.honest)
    is_guard = bool(plans[0].mode)
    reasons = {
        profile.name: outside_promise(profile, experiment.settings, ms, has_link=not is_guard)
        for profile, ms in delays_ms.items()
    }
    paced = [row for row in rows if not (is_guard and row.group == "report")]
    return Report(
        seed=plans[0].seed,
        player_hours=round(hours, 2),
        honest_kicks=kicks,
        honest_accused=sum(row.accused for row in rows if row.honest),
        kicks_per_hour_at_most=_upper_bound(hours) if hours and not kicks else None,
        broken_invariants=sum(len(result.broken) for result in results.values()),
        most_steps_ahead=max((row.steps_ahead for row in paced), default=0),
        most_blows_ahead=max((row.blows_ahead for row in paced), default=0),
        outside_promise={name: reason for name, reason in reasons.items() if reason},
        problems=problems[:MAX_PROBLEMS],
        rows_by="mode" if is_guard else "profile",
        rows=rows,
        cheats=_catches(tallies),
    )


def _upper_bound(hours: float) -> float:
    """The Poisson rate at which so many hours would pass without a kick only once in 20 times."""
    return float(f"{-math.log(1 - CONFIDENCE) / hours:.3g}")


def _catches(tallies: dict[tuple[str, str], Tally]) -> dict[str, Catch]:
    totals: dict[str, Tally] = defaultdict(Tally)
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


def _row(group: str, behaviour: str, tally: Tally) -> Row:
    times_ms = tally.catch_times_ms
    return Row(
        group=group,
        behaviour=behaviour,
        honest=tally.is_honest,
        players=tally.players,
        player_hours=round(tally.played_ms / HOUR_MS, 3),
        moves=tally.moves,
        refused=tally.refused,
        kicks=tally.kicks,
        accused=tally.accused,
        rollbacks_per_1000=round(1000 * tally.refused / max(tally.moves, 1), 1),
        cheaters=tally.cheaters,
        caught=len(times_ms),
        median_catch_s=_median_catch_s(tally),
        longest_catch_s=round(max(times_ms) / 1000, 1) if times_ms else None,
        steps_gained=round(tally.steps_gained, 1),
        steps_ahead=round(tally.steps_ahead, 2),
        blows_ahead=round(tally.blows_ahead, 2),
    )
