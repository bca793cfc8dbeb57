"""The speed rule: each cheat stands beside the honest behaviour that looks most like it."""

import pytest

from m2sim.definitions import PackRules, Place, Portal
from tests.world.drawn import FIELD, simulate, verdicts


def pace(sim, player, gap_ms, total_ms):
    """Walk to and fro until kicked, and give the time that took; None if never."""
    started_ms = sim.now_ms
    while (elapsed_ms := sim.now_ms - started_ms) < total_ms:
        player.walk(2 if player.cell[0] < 30 else 6)
        if not player.is_playing:
            return elapsed_ms
        sim.advance(gap_ms)
    return None


def accepted(sim, player):
    return verdicts(sim, player).count("accepted")


@pytest.mark.parametrize(
    ("idle_ms", "gap_ms", "within_ms"),
    [(0, 300, 10_000), (60_000, 300, 15_000), (0, 545, 60_000), (60_000, 545, 200_000)],
)
def test_a_fast_clock_is_kicked_in_time(idle_ms, gap_ms, within_ms):
    sim = simulate()
    ann = sim.join("ann")
    sim.advance(idle_ms)
    assert pace(sim, ann, gap_ms, within_ms) is not None
    assert verdicts(sim, ann)[-1] == "kick:speed"


@pytest.mark.parametrize("drain_gap_ms", [0, 100, 301, 350, 450, 550, 590])
@pytest.mark.parametrize("stall_ms", [3000, 10_000])
def test_a_stall_that_drains_at_any_rate_is_no_kick(stall_ms, drain_gap_ms):
    sim = simulate()
    ann = sim.join("ann")
    pace(sim, ann, 600, 6000)
    sim.advance(stall_ms)
    for _ in range(stall_ms // (600 - drain_gap_ms)):
        ann.walk(2 if ann.cell[0] < 30 else 6)
        sim.advance(drain_gap_ms)
    assert pace(sim, ann, 600, 30_000) is None


def hop(gap_ms, moves, *, waits_for_answers):
    """Every step to the right is onto a portal, which leads to the same start on the other map."""
    portals = [Portal(Place(a, (2, 1)), Place(b, (1, 1))) for a, b in ("ab", "ba")]
    sim = simulate({"a": FIELD, "b": FIELD}, portals=portals)
    ann = sim.join("ann")
    for number in range(moves):
        if ann.is_playing:
            ann.send_move(2, 1)
            sim.advance(gap_ms)
        while waits_for_answers and ann.is_playing and len(verdicts(sim, ann)) <= number:
            sim.advance(50)
    return sim, ann


@pytest.mark.parametrize("waits_for_answers", [True, False])
def test_a_portal_every_500_ms_is_not_kicked_but_is_paced_as_a_full_step(waits_for_answers):
    sim, ann = hop(500, 240, waits_for_answers=waits_for_answers)
    assert ann.is_playing
    assert sim.now_ms / 600 < accepted(sim, ann) <= 5 + sim.now_ms * 1.03 / 600


def test_a_portal_every_300_ms_is_kicked():
    sim, ann = hop(300, 15, waits_for_answers=False)
    assert verdicts(sim, ann)[-1] == "kick:speed"


def test_time_spent_offline_pays_for_nothing():
    sim = simulate()
    sim.join("ann").leave()
    sim.advance(30_000)
    assert pace(sim, sim.join("ann"), 300, 3000) is not None


def test_a_player_who_stalls_on_purpose_gains_no_distance():
    sim = simulate()
    ann = sim.join("ann")
    for _ in range(10):
        sim.advance(9000)
        pace(sim, ann, 280, 15 * 280)
    assert 0 < accepted(sim, ann) < sim.now_ms / 600


def test_with_kicking_off_a_speeder_gains_five_steps_at_most_and_recovers_on_slowing():
    sim = simulate(FIELD, {"anticheat.kick": False})
    ann = sim.join("ann")
    pace(sim, ann, 100, 60_000)
    assert "speed" in verdicts(sim, ann)
    assert accepted(sim, ann) <= 5 + 60_000 * 1.03 / 600
    sim.advance(2000)
    pace(sim, ann, 600, 6000)
    assert verdicts(sim, ann)[-10:] == ["accepted"] * 10


def test_a_pack_that_wants_slow_steps_paces_the_stock_rate_but_does_not_kick_it():
    sim = simulate(rules=PackRules(walk_ms=1000, run_ms=1000))
    ann = sim.join("ann")
    assert pace(sim, ann, 600, 120_000) is None
    assert 110 < accepted(sim, ann) <= 5 + 120 * 1.03


@pytest.mark.parametrize(("settings", "kicked"), [({}, True), ({"movement.step_ms": 400}, False)])
def test_a_pack_cannot_allow_quicker_steps_but_our_settings_can(settings, kicked):
    sim = simulate(FIELD, settings, rules=PackRules(walk_ms=400))
    assert (pace(sim, sim.join("ann"), 400, 30_000) is not None) == kicked
