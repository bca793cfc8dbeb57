"""Many trials, and the report that adds them up. It depends only on its arguments."""

import logging
import math
import multiprocessing
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from m2sim.definitions import WorldDef
from m2sim.formats import load_world
from m2sim.lab.cheats import HONEST
from m2sim.lab.tally import Tally
from m2sim.lab.trial import HONEST_PLAYERS, ROUND_MS, Outcome, Plan, run_trial
from m2sim.settings import Settings
from m2sim.settings.lab import Profile

HOUR_MS = 3_600_000
ROUNDS_PER_TRIAL = 8
MAX_PROBLEMS = 50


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


class Report(NamedTuple):
    seed: int
    player_hours: float  # of honest players only
    honest_kicks: int
    broken_invariants: int
    problems: list[str]
    rows: list[Row]


def plan_trials(profiles: Sequence[Profile], hours: float, seed: int) -> list[Plan]:
    rounds = max(math.ceil(hours * HOUR_MS / (len(profiles) * HONEST_PLAYERS * ROUND_MS)), 1)
    return [
        Plan(profile, seed, number, min(ROUNDS_PER_TRIAL, rounds - first))
        for number, first in enumerate(range(0, rounds, ROUNDS_PER_TRIAL))
        for profile in profiles
    ]


def run_study(
    folder: Path,
    settings: Settings,
    plans: Sequence[Plan],
    jobs: int = 1,
    on_trial: Callable[[], None] = lambda: None,
) -> Report:
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    problems: list[str] = []
    broken = 0
    for plan, outcome in zip(plans, _outcomes(folder, settings, plans, jobs), strict=True):
        for behaviour, tally in outcome.tallies.items():
            tallies[plan.profile.name, behaviour].add(tally)
        where = f"seed {plan.seed}, profile {plan.profile.name}, trial {plan.number}"
        problems += [f"{where}, {problem}" for problem in outcome.honest_kicks + outcome.broken]
        broken += len(outcome.broken)
        on_trial()
    honest = [tally for (_, behaviour), tally in tallies.items() if behaviour in HONEST]
    return Report(
        seed=plans[0].seed,
        player_hours=round(sum(tally.played_ms for tally in honest) / HOUR_MS, 2),
        honest_kicks=sum(tally.kicks for tally in honest),
        broken_invariants=broken,
        problems=problems[:MAX_PROBLEMS],
        rows=[_row(*key, tally) for key, tally in tallies.items()],
    )


def _outcomes(
    folder: Path, settings: Settings, plans: Sequence[Plan], jobs: int
) -> Iterator[Outcome]:
    run = partial(_run, folder, settings)
    if jobs == 1:
        yield from map(run, plans)
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(run, plans)


def _run(folder: Path, settings: Settings, plan: Plan) -> Outcome:
    logging.disable(logging.WARNING)  # every simulated freeze would be logged
    try:
        return run_trial(
            _definition(folder, tuple(settings.world.slow_front_images), settings.world.encoding),
            settings,
            plan,
        )
    finally:
        logging.disable(logging.NOTSET)


@lru_cache(maxsize=1)
def _definition(folder: Path, slow_front_images: tuple[int, ...], encoding: str) -> WorldDef:
    return load_world(folder, slow_front_images, encoding=encoding).definition


def _row(profile: str, behaviour: str, tally: Tally) -> Row:
    times_s = [time_ms / 1000 for time_ms in tally.catch_times_ms]
    return Row(
        profile=profile,
        behaviour=behaviour,
        honest=behaviour in HONEST,
        player_hours=round(tally.played_ms / HOUR_MS, 3),
        moves=tally.moves,
        kicks=tally.kicks,
        rollbacks_per_1000=round(1000 * tally.rollbacks / max(tally.moves, 1), 1),
        cheaters=tally.cheaters,
        caught=len(times_s),
        median_catch_s=round(statistics.median(times_s), 1) if times_s else None,
        longest_catch_s=round(max(times_s), 1) if times_s else None,
        steps_gained=round(tally.steps_gained, 1),
    )
