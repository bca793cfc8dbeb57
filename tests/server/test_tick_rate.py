import pytest

from m2sim.server.tick_rate import TickRate
from m2sim.settings.model import Settings


def run(tick_rate, players, late_ms, gate_load, start_ms=0):
    now_ms = start_ms
    for _ in range(1000):
        tick_rate.on_tick(now_ms, players, gate_load)
        now_ms += tick_rate.tick_ms + late_ms
    return tick_rate.tick_ms, tick_rate.broadcast_ms


@pytest.mark.parametrize(
    ("players", "late_ms", "gate_load", "expected"),
    [
        (10, 15, 1, (20, 50)),
        (3000, 1, 0.8, (5, 50)),
        (3000, 2, 0.5, (5, 100)),
        (3000, 99, 0.5, (5, 150)),
        (3000, 0, 0.95, (5, 150)),
        (3000, 99, None, (5, 50)),
    ],
)
def test_news_waits_longer_only_while_a_crowds_gate_is_short_of_cpu(
    players, late_ms, gate_load, expected
):
    assert run(TickRate(Settings().m2), players, late_ms, gate_load) == expected


def test_it_recovers_when_the_overload_ends():
    tick_rate = TickRate(Settings().m2)
    run(tick_rate, 3000, 99, 1)
    assert run(tick_rate, 3000, 0, 0.5, start_ms=200_000) == (5, 50)
