"""The capacity targets, on real processes over loopback. About 90 minutes in all.

python -m benchmarks.capacity [FOLDER] [link] [walkers] [ceiling] [holds] [crowd] [scaling] ...

FOLDER is another checkout of m2sim, such as the last release. In `link`, `walkers` and `ceiling`
its server takes turns with this one's, under the same load generator.
"""

import os
import statistics
import sys
from pathlib import Path
from unittest import mock

from m2sim.bench.field import Field, Plots, side_for
from m2sim.bench.measure import cpu_ratio, measure_at_link, measure_bare_proxy, measure_server

P99_MS = 30
BROADCAST_P99_MS = HOLD_MS = 100
TURNS, SECONDS = 3, 20
VISITS_PER_S = 10

checkouts = {"this": Path(__file__).parents[1]}


def run(players, monsters, seconds, side=None, siege=False):
    field = Field(players, monsters, side or side_for(players, monsters, 20), siege)
    result = measure_server(field, seconds)
    timing = result.timing
    print(
        f"  {players:,} players, {monsters:,} monsters, {result.chasing:,} chasing, "
        f"{result.players_in_view} in view, {seconds} s: answers p50 {timing.p50_ms} p99 "
        f"{timing.p99_ms} max {timing.max_ms} ms, {timing.dropped} dropped, "
        f"{result.refused_share:.0%} refused\n"
        f"    cores: gate {result.gate_cores}, M2 {result.m2_cores}, generator "
        f"{timing.generator_cores}; per move: gate {result.gate_us_per_move} us, M2 "
        f"{result.m2_us_per_move} us; {result.packets_per_s:,} packets/s, "
        f"{result.messages_per_s:,} messages/s; tick {result.tick_mean_ms} ms; "
        f"broadcasts wait {result.news_wait_ms} ms; {result.gate_mb} + {result.m2_mb} MB",
        flush=True,
    )
    return result


def is_prompt(result):
    return result.timing.p99_ms <= P99_MS and not result.timing.dropped


def climb(ladder, measure, figures):
    """The most players that each checkout holds, and each row's medians. It stops at a miss."""
    most, rows, climbing = dict.fromkeys(checkouts, 0), {}, list(checkouts)
    print(f"  {'':6}{'players':>8}", *(f"{name:>17}" for name in ("p50_ms", "p99_ms", *figures)))
    for players in ladder:
        results = {name: [] for name in climbing}
        for name in climbing * TURNS:
            with mock.patch.dict(os.environ, PYTHONPATH=str(checkouts[name].resolve())):
                result = measure(players)
            results[name].append(result._asdict() | result.timing._asdict())
        for name, turns in results.items():
            row = rows[name, players] = {
                key: statistics.median(turn[key] for turn in turns)
                for key in ("p50_ms", "p99_ms", *figures)
            }
            dropped, p99s = sum(it["dropped"] for it in turns), [it["p99_ms"] for it in turns]
            cells = (f"{value:17,.2f}" for value in row.values())
            print(f"  {name:6}{players:8,}", *cells, f" p99s {p99s}, {dropped} dropped", flush=True)
            if row["p99_ms"] <= P99_MS and not dropped:
                most[name] = players
            else:
                climbing.remove(name)
    return most, rows


def gains(most, players, ratio):
    print("  most players:", most)
    return most["this"] >= (most["other"] * ratio if most.get("other") else players)


def at_link(monsters_each):
    return climb(
        (10_000, 12_500, 15_000, 20_000, 25_000, 30_000),
        lambda players: measure_at_link(Plots(players, monsters_each * players), SECONDS),
        ("broadcast_p50_ms", "broadcast_p99_ms", "m2_cores", "m2_us_per_move", "m2_mb"),
    )


def link():
    """M2 alone, five chasing monsters to a player: twice as many within 30 ms; prompt news."""
    most, rows = at_link(5)
    return gains(most, 20_000, 2) and rows["this", 10_000]["broadcast_p99_ms"] < BROADCAST_P99_MS


def walkers():
    """M2 alone, every step accepted: a third more players within 30 ms."""
    return gains(at_link(0)[0], 20_000, 4 / 3)


def ceiling():
    """Through the gate, with 5 monsters to 3 players: a quarter more players within 30 ms."""

    def measure(players):
        monsters = players * 5 // 3
        return measure_server(Field(players, monsters, side_for(players, monsters, 20)), SECONDS)

    figures = "news_wait_ms", "packets_per_s", "gate_cores", "m2_cores"
    return gains(climb((3000, 4000, 5000, 6000), measure, figures)[0], 5000, 1.25)


def holds():
    """No hold of 100 ms in 10 minutes, with 10,000 players who come and go, and 50,000 monsters."""
    # M2 has something to write in every tick, so a hold shows as a silence on the link.
    longest_ms = []
    for _ in range(int(os.environ.get("TURNS", TURNS))):
        result = measure_at_link(Plots(10_000, 50_000), 600, visits_per_s=VISITS_PER_S)
        longest_ms.append(result.longest_silence_ms)
        print(f"  held {longest_ms[-1]} ms, {result.timing}, {result.m2_mb} MB", flush=True)
    return statistics.median(longest_ms) < HOLD_MS


def crowd():
    """3,000 players and 5,000 monsters within 30 ms, and the gate within 1.25x of a bare proxy."""
    result = run(3000, 5000, 60)
    bare = measure_bare_proxy(result, 15)
    ratio = cpu_ratio(result, bare)
    print(f"  bare proxy: {bare.cores} cores at {bare.packets_per_s:,} packets/s; ratio {ratio}")
    return is_prompt(result) and not bare.timing.dropped and ratio <= 1.25


def scaling():
    """CPU per move grows at most 1.3x from 300 players to 3,000."""
    few, many = (run(players, 0, 20) for players in (300, 3000))
    growth = (many.gate_us_per_move + many.m2_us_per_move) / (
        few.gate_us_per_move + few.m2_us_per_move
    )
    print(f"  growth: {growth:.2f}x")
    return growth <= 1.3


def screen():
    """What 500 players on one screen of 25x25 cells cost."""
    return not run(500, 0, 20, side=25).timing.dropped


def siege():
    """200 monsters after a walled-in player leave 300 others within 30 ms."""
    return is_prompt(run(300, 0, 30, siege=True))


def main():
    every = link, walkers, ceiling, holds, crowd, scaling, screen, siege
    scenarios = {it.__name__: it for it in every}
    names, missed = sys.argv[1:], []
    if names and Path(names[0], "m2sim").is_dir():
        checkouts["other"] = Path(names.pop(0))
    if not set(names) <= scenarios.keys():
        sys.exit(__doc__)
    for name in names or scenarios:
        print(f"{name}: {scenarios[name].__doc__}", flush=True)
        if not scenarios[name]():
            missed.append(name)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
