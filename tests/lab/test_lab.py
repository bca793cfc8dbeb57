import json
import math
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from PIL import Image

from m2sim.anticheat.budget import Budget
from m2sim.anticheat.pacing import Pace
from m2sim.bundled import DEFAULT_WORLD
from m2sim.client.bots.behaviours import Bot
from m2sim.client.view import View
from m2sim.formats.world import load_world
from m2sim.lab.cheats import Jumper
from m2sim.lab.clock import Clock
from m2sim.lab.host import Experiment
from m2sim.lab.m2_host import M2Host
from m2sim.lab.network import Lag, Pipe
from m2sim.lab.plans import plan_trials
from m2sim.lab.profiles import PROFILES
from m2sim.lab.study import run_study
from m2sim.protocol import SM
from m2sim.server.links import GateLink
from m2sim.settings.lab import Profile
from m2sim.settings.model import Settings
from m2sim.terrain.directions import ahead
from m2sim.terrain.steps import exits_of
from m2sim.world.movement import step_batch
from m2sim.world.movement.predicted import PredictedPositions
from m2sim.world.movement.validation import validate_passage
from tests.world.drawn import FIELD
from tests.world.scene import Scene


def problems_on(profile, seed):
    experiment = Experiment(M2Host, load_world(DEFAULT_WORLD).definition, Settings())
    return map(str, run_study(experiment, plan_trials([PROFILES[profile]], 0, seed)).problems)


def test_a_slice_of_every_profile_kicks_nobody_honest(cli, tmp_path, only_cheats):
    only_cheats("speed_2x")
    outcome = cli("lab", "--seed=3", "--players=4", "--hours=0", "--json", "--plot", tmp_path / "a")
    report = json.loads(outcome.out)
    assert (outcome.code, report["honest_kicks"], report["problems"]) == (0, 0, [])
    assert report["player_hours"] > 1.7
    assert report["outside_promise"] == {}
    no_kick_by_chance = math.exp(-report["kicks_per_hour_at_most"] * report["player_hours"])
    assert no_kick_by_chance == pytest.approx(0.05, abs=0.001)
    rows = {(row["profile"], row["behaviour"]): row for row in report["rows"]}
    assert rows["worst", "by_the_clock"]["rollbacks_per_1000"] > 50  # the faults do bite
    assert len(Image.open(tmp_path / "a").getcolors(1 << 16)) > 6


def test_cheats_are_caught_in_the_promised_times(cli):
    outcome = cli("lab", "--profile=broadband", "--hours=0", "--json")
    rows = {row["behaviour"]: row for row in json.loads(outcome.out)["rows"]}
    assert outcome.code == 0
    promises = {"speed_2x": 10, "idle_then_sprint": 15, "speed_1.1x": 60, "flood": 1}
    for cheat, within_s in promises.items():
        assert rows[cheat]["longest_catch_s"] <= within_s
    assert rows["reconnect"]["caught"] == rows["teleport"]["caught"] == 1


def with_passage(monkeypatch, validate):
    monkeypatch.setattr(step_batch, "_take_steps", step_batch._take_steps.py_func)
    monkeypatch.setattr(step_batch, "validate_passage", validate)


def no_middle_cell_check(monkeypatch):
    def lenient(exits, standing, bodies, run_through, origin, direction, length):
        x, y = ahead(origin, direction, length)
        is_free = 0 <= y < len(exits) and 0 <= x < len(exits[0]) and not standing[y, x]
        if length == 2 and is_free and standing[(y + origin[1]) // 2, (x + origin[0]) // 2] > 0:
            length, origin = 1, ahead(origin, direction)
        return validate_passage(exits, standing, bodies, run_through, origin, direction, length)

    with_passage(monkeypatch, lenient)
    monkeypatch.setattr(M2Host, "cheats", {f"jumper{n}": Jumper for n in range(8)})


def no_idle_credit(monkeypatch):
    count_move = Budget.count_move

    def forgetful(budget, now_ms, step_ms):
        budget.entered(now_ms)
        return count_move(budget, now_ms, step_ms)

    monkeypatch.setattr(Budget, "count_move", forgetful)


def credit_only_for_bursts(monkeypatch):
    """Takes lag to be silence and then a burst, so a backlog that drains slowly is not excused."""
    count_move, last_move_ms = Budget.count_move, {}

    def impatient(budget, now_ms, step_ms):
        if step_ms / 2 < now_ms - last_move_ms.get(budget, now_ms) < step_ms:
            budget.entered(now_ms)
        last_move_ms[budget] = now_ms
        return count_move(budget, now_ms, step_ms)

    monkeypatch.setattr(Budget, "count_move", impatient)


def no_probe(monkeypatch):
    monkeypatch.setattr(GateLink, "hear", lambda link, now_ms: setattr(link, "heard_ms", now_ms))


def no_stale_rule(monkeypatch):
    monkeypatch.setattr(PredictedPositions, "could_step_to", lambda *_, run: False)


def no_excuse_for_freezes(monkeypatch):
    monkeypatch.setattr(Budget, "credit_freeze", lambda *_: None)


def no_pacing(monkeypatch):
    monkeypatch.setattr(Pace, "moved", lambda *_, **__: None)


def no_vanishing(monkeypatch):
    apply = View.apply
    monkeypatch.setattr(
        View, "apply", lambda v, m: None if m.ident == SM.DISAPPEAR else apply(v, m)
    )


def no_walls(monkeypatch):
    def lenient(exits, *arguments):
        on_the_map = exits_of(np.zeros(exits.shape, bool), corner_cutting=True)
        return validate_passage(on_the_map, *arguments)

    with_passage(monkeypatch, lenient)


CHEATS_THAT_SHOW = {
    no_pacing: ["idle_then_sprint"],
    no_walls: ["wall_walk"],
}


@pytest.mark.parametrize(
    ("remove", "profile", "symptom"),
    [
        (no_middle_cell_check, "lan", "passed through"),
        (no_idle_credit, "worst", "ahead of the clock"),
        (credit_only_for_bursts, "slow_drain", "ahead of the clock"),
        (no_probe, "lagging_link", "ahead of the clock"),
        (no_stale_rule, "worst", "Lag cannot explain it"),
        (no_excuse_for_freezes, "frozen_gate", "ahead of the clock"),
        (no_pacing, "lan", "steps ahead of a fast clock"),
        (no_vanishing, "lan", "sees other actors"),
        (no_walls, "lan", "in a wall"),
    ],
)
def test_the_lab_fails_without_a_rule(
    monkeypatch, only_cheats, short_rounds, remove, profile, symptom
):
    only_cheats(*CHEATS_THAT_SHOW.get(remove, ()))
    short_rounds(30 if profile == "lan" else 90)
    remove(monkeypatch)
    # A slice this short does not always hold a long freeze.
    problems = (problem for seed in range(1, 20) for problem in problems_on(profile, seed))
    assert any(symptom in problem for problem in problems)


def test_the_network_splits_merges_and_stalls_but_keeps_every_byte_in_order():
    clock, segments = Clock(), []
    pipe = Pipe(clock, Random(1), PROFILES["worst"], segments.append, lambda: segments.append(b"!"))
    sent = [b"<%d>" % number for number in range(500)]
    for data in sent:
        pipe.write(data)
        clock.run(100)
    pipe.stall(10_000)
    pipe.write(b"late")
    pipe.close()
    clock.run(10_000)
    assert b"".join(segments) == b"".join(sent)
    assert any(b"><" in segment for segment in segments)
    assert not all(segment.endswith(b">") for segment in segments)
    clock.run(500)
    assert segments[-2:] == [b"late", b"!"]


def test_a_paused_pipe_fills_up_and_then_gives_all_that_came_before_its_end():
    clock, seen = Clock(), []
    pipe = Pipe(clock, Random(1), PROFILES["lan"], seen.append, lambda: seen.append("end"))
    pipe.limit(5, seen.append)
    for cause in "ab":
        pipe.pause(True, cause)
    for data in b"one", b"two":
        pipe.write(data)
        clock.run(10)
    pipe.close()
    pipe.pause(False, "a")
    clock.run(10)
    assert seen == [True]
    pipe.pause(False, "b")
    clock.run(10)
    assert seen == [True, False, b"onetwo", "end"]


def arrivals_ms(profile, seconds):
    """When each of a walker's moves arrives, sent 600 ms apart."""
    clock, random, times_ms = Clock(), Random(1), []
    up, down = (
        Pipe(clock, random, profile, on_data, print, profile.up_bytes_per_s)
        for on_data in (lambda data: times_ms.extend([clock.now_ms] * (len(data) // 20)), print)
    )
    Lag(clock, random, profile, up, down)
    for _ in range(seconds * 1000 // 600):
        up.write(bytes(20))
        clock.run(600)
    return times_ms


@pytest.mark.parametrize(
    ("fields", "has_stall", "has_burst"),
    [
        ({"stall_ms": 5000}, True, True),
        ({"stall_ms": 5000, "up_bytes_per_s": 50}, True, False),
        ({"ramp_ms": 5000}, False, True),
    ],
)
def test_a_delay_reaches_its_limit_in_the_shape_asked_for(fields, has_stall, has_burst):
    times_ms = arrivals_ms(Profile("p", 0, **fields), 600)
    gaps_ms = [later - earlier for earlier, later in pairwise(times_ms)]
    assert (max(gaps_ms) > 1200, min(gaps_ms) < 390) == (has_stall, has_burst)
    assert 4500 < max(at_ms - 600 * n for n, at_ms in enumerate(times_ms)) <= 5400


def test_a_slow_drain_brings_moves_only_a_little_early_and_never_slower_than_asked():
    times_ms = arrivals_ms(Profile("p", 0, stall_ms=5000, slowest_drain=1.5), 600)
    gaps_ms = [later - earlier for earlier, later in pairwise(times_ms)]
    assert sum(300 < gap_ms <= 400 for gap_ms in gaps_ms) > 10
    assert sum(401 < gap_ms < 600 for gap_ms in gaps_ms) < 25  # only as each drain ends


def test_an_overloaded_m2_makes_the_gate_hold_its_clients_back_and_nobody_is_kicked():
    scene = Scene(FIELD, "gate.max_link_backlog_bytes=200000")
    ann = scene.join()
    ann.bot = Bot(ann.state, Random(1))
    ann.poll()
    scene.run(10_000)
    scene.link_up.overload(90_000)
    while scene.link_up.get_write_buffer_size() <= 200_000:
        assert scene.link_up.is_behind
        scene.run(100)
    frames = scene.relay.stats().frames_up
    scene.run(2000)
    assert scene.relay.stats().frames_up == frames
    scene.run(400_000)
    assert len(ann.state.unanswered) <= 4
    assert scene.kicks(ann) == []
