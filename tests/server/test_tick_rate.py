import pytest

from m2sim.server.tick_rate import TickRate
from m2sim.settings.model import Settings


def run(tick_rate, players, late_ms, start_ms=0):
    now_ms = start_ms
    for _ in range(200):
        tick_rate.on_tick(now_ms, players)
        now_ms += tick_rate.tick_ms + late_ms
    return tick_rate.tick_ms, tick_rate.broadcast_ms


@pytest.mark.parametrize(
    ("players", "late_ms", "expected"),
    [
        (10, 0, (20, 50)),
        (10, 15, (20, 50)),
        (3000, 1, (5, 50)),
        (3000, 2, (5, 100)),
        (3000, 99, (5, 150)),
    ],
)
def test_news_waits_longer_only_while_a_crowds_ticks_run_late(players, late_ms, expected):
    assert run(TickRate(Settings().m2), players, late_ms) == expected


def test_it_recovers_when_the_overload_ends():
    tick_rate = TickRate(Settings().m2)
    run(tick_rate, 3000, 99)
    assert run(tick_rate, 3000, 0, start_ms=100_000) == (5, 50)
