"""Many trials of the guard, over profiles and modes, and the report that adds them up."""

import math
import multiprocessing
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

from m2sim.lab.guard.clients import STYLES
from m2sim.lab.guard.trial import CHEAT_MS, GuardOutcome, GuardPlan, GuardTally, run_guard_trial
from m2sim.settings import Settings
from m2sim.settings.lab import Profile

MODES = "report", "pace", "kick"
HOUR_MS = 3_600_000
LONGEST_TRIAL_MS = 600_000
MOST_PLAYERS = 32
MAX_PROBLEMS = 50


class GuardRow(NamedTuple):
    mode: str
    behaviour: str
    honest: bool
    players: int
    accused: int
    moves: int
    refused: int
    median_catch_s: float | None
    steps_ahead: float


class GuardReport(NamedTuple):
    seed: int
    player_hours: float  # of honest players only, while connected
    honest_accused: int
    most_steps_ahead: float  # in pace and kick
    problems: list[str]
    rows: list[GuardRow]


def plan_guard_trials(profiles: Sequence[Profile], hours: float, seed: int) -> list[GuardPlan]:
    """The hours are shared equally between the profiles and the modes."""
    each_ms = hours * HOUR_MS / (len(profiles) * len(MODES))
    count = max(math.ceil(each_ms / (MOST_PLAYERS * LONGEST_TRIAL_MS)), 1)
    players = min(max(math.ceil(each_ms / count / CHEAT_MS), 2), MOST_PLAYERS)
    duration_ms = max(math.ceil(each_ms / count / players), CHEAT_MS)
    return [
        GuardPlan(profile, mode, seed, number, players, duration_ms)
        for number in range(count)
        for profile in profiles
        for mode in MODES
    ]


def run_guard_study(
    settings: Settings,
    plans: Sequence[GuardPlan],
    jobs: int = 1,
    on_trial: Callable[[], None] = lambda: None,
) -> GuardReport:
    tallies: dict[tuple[str, str], GuardTally] = defaultdict(GuardTally)
    problems: list[str] = []
    for plan, outcome in zip(plans, _outcomes(settings, plans, jobs), strict=True):
        for style, tally in outcome.tallies:
            tallies[plan.mode, style].add(tally)
        where = f"profile {plan.profile.name}, mode {plan.mode}, trial {plan.number}"
        problems += [f"{where}, {problem}" for problem in outcome.problems]
        on_trial()
    honest = [tally for (_, style), tally in tallies.items() if STYLES[style].is_honest]
    rows = [_row(*key, tally) for key, tally in tallies.items()]
    return GuardReport(
        seed=plans[0].seed,
        player_hours=round(sum(tally.played_ms for tally in honest) / HOUR_MS, 2),
        honest_accused=sum(tally.accused for tally in honest),
        most_steps_ahead=max((it.steps_ahead for it in rows if it.mode != "report"), default=0),
        problems=problems[:MAX_PROBLEMS],
        rows=rows,
    )


def _outcomes(settings: Settings, plans: Sequence[GuardPlan], jobs: int) -> Iterator[GuardOutcome]:
    run = partial(run_guard_trial, settings)
    if jobs == 1:
        yield from map(run, plans)
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(run, plans)


def _row(mode: str, style: str, tally: GuardTally) -> GuardRow:
    times_ms = tally.catch_times_ms
    return GuardRow(
        mode=mode,
        behaviour=style,
        honest=STYLES[style].is_honest,
        players=tally.players,
        accused=tally.accused,
        moves=tally.moves,
        refused=tally.refused,
        median_catch_s=round(statistics.median(times_ms) / 1000, 1) if times_ms else None,
        steps_ahead=round(tally.steps_ahead, 2),
    )
