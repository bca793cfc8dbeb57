"""The capacity targets, on real processes over loopback. About 11 minutes in all.

python -m benchmarks.capacity [link] [crowd] [ceiling] [scaling] [screen] [siege]
"""

import sys

from m2sim.bench.field import Field, Plots, side_for
from m2sim.bench.measure import cpu_ratio, measure_at_link, measure_bare_proxy, measure_server

P99_MS = 30
BROADCAST_MS = 150  # the longest that a send buffer waits under overload, by default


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


def holds(result):
    return result.timing.p99_ms <= P99_MS and not result.timing.dropped


def link():
    """M2 alone, journal on: 10,000 players and 50,000 monsters within 30 ms, broadcasts in time."""
    for players, monsters in (
        (1000, 5000),
        (4000, 20_000),
        (7000, 0),
        (8000, 40_000),
        (10_000, 50_000),
    ):
        result = measure_at_link(Plots(players, monsters), 20)
        timing = result.timing
        print(
            f"  {players:,} players, {monsters:,} monsters, {result.chasing:,} chasing: answers "
            f"p50 {timing.p50_ms} p99 {timing.p99_ms} max {timing.max_ms} ms, "
            f"{timing.dropped} dropped, {result.refused_share:.0%} refused\n"
            f"    broadcasts p50 {result.broadcast_p50_ms} p99 {result.broadcast_p99_ms} ms; M2 "
            f"{result.m2_cores} cores, {result.m2_us_per_move} us per move, {result.m2_mb} MB; "
            f"{result.messages_per_s:,} messages/s; journal {result.journal_kb_per_s} KB/s",
            flush=True,
        )
    # A step's broadcast waits in a send buffer after the step has been answered.
    return holds(result) and result.broadcast_p99_ms <= P99_MS + BROADCAST_MS


def crowd():
    """3,000 players and 5,000 monsters within 30 ms, and the gate within 1.25x of a bare proxy."""
    result = run(3000, 5000, 60)
    bare = measure_bare_proxy(result, 15)
    ratio = cpu_ratio(result, bare)
    print(f"  bare proxy: {bare.cores} cores at {bare.packets_per_s:,} packets/s; ratio {ratio}")
    return holds(result) and not bare.timing.dropped and ratio <= 1.25


def ceiling():
    """The most players, with 5 monsters to every 3, that stay within 30 ms."""
    most = 0
    for players in range(2500, 10_001, 500):
        if not holds(run(players, players * 5 // 3, 20)):
            break
        most = players
    print(f"  ceiling: {most:,} players")
    return most > 0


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
    return holds(run(300, 0, 30, siege=True))


def main():
    scenarios = {it.__name__: it for it in (link, crowd, ceiling, scaling, screen, siege)}
    missed = []
    for name in sys.argv[1:] or scenarios:
        print(f"{name}: {scenarios[name].__doc__}", flush=True)
        if not scenarios[name]():
            missed.append(name)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
