"""The speed rule through the wire: bad links, frozen processes and reconnections."""

import pytest

from m2sim.lab.site import SimulatedClient
from m2sim.protocol import CM, Message
from m2sim.settings.lab import Profile
from m2sim.terrain.directions import ahead
from m2sim.world.commands import Relocate
from tests.world.scene import FIELD, Scene

BAD_LINK = Profile("bad", round_trip_ms=500, jitter_ms=200, split_share=0.3)


def pace(scene, client, gap_ms, total_ms, run=False):
    """Walk to and fro until kicked, and give the time that took; None if never."""
    started_ms = scene.clock.now_ms
    while (elapsed_ms := scene.clock.now_ms - started_ms) < total_ms:
        if not client.state.is_playing:
            return elapsed_ms
        x, y = client.state.cell
        client.state.move((x + (1 + run) * (1 if x < 30 else -1), y), run=run)
        scene.run(gap_ms)
    return None


def test_a_clock_1_percent_fast_on_a_bad_link_is_never_kicked():
    scene = Scene()
    ann = scene.join(profile=BAD_LINK)
    assert pace(scene, ann, 594, 600_000) is None


def test_a_flood_of_40_moves_is_kicked_even_after_idling():
    scene = Scene()
    ann = scene.join()
    scene.run(60_000)
    for x in range(2, 42):
        ann.state.move((x, 1), run=False)
    scene.run(100)
    assert scene.kicks(ann) == ["kick:speed"]
    assert "speed" in ann.state.dismissal
    assert not ann.is_connected


@pytest.mark.parametrize("stall_ms", [1000, 3000, 10_000])
def test_a_stall_then_everything_at_once_is_no_kick_and_leaves_no_backlog(stall_ms):
    scene = Scene()
    ann = scene.join(profile=BAD_LINK)
    for _ in range(5):
        ann.up.stall(stall_ms)
        ann.down.stall(stall_ms)
        assert pace(scene, ann, 600, stall_ms + 1200) is None
    pace(scene, ann, 600, 9000)
    assert len(ann.state.unanswered) <= 2


@pytest.mark.parametrize("frozen", ["gate", "m2"])
@pytest.mark.parametrize("frozen_ms", [2000, 16_000, 170_000])
def test_moves_that_piled_up_in_our_own_freeze_are_at_worst_rolled_back(frozen, frozen_ms):
    scene = Scene()
    ann = scene.join()
    pace(scene, ann, 600, 3000)
    getattr(scene, frozen).freeze(frozen_ms)
    assert pace(scene, ann, 600, frozen_ms + 30_000) is None
    assert scene.verdicts(ann)[-10:] == ["accepted"] * 10
    assert not ann.state.unanswered


@pytest.mark.parametrize("frozen", ["gate", "m2"])
def test_a_freeze_of_an_hour_kicks_nobody_where_the_link_is_allowed_to_last(frozen):
    scene = Scene(FIELD, "m2.link_timeout_ms=4000000", "gate.link_timeout_ms=4000000")
    ann = scene.join()
    getattr(scene, frozen).freeze(3_600_000)
    assert pace(scene, ann, 600, 3_630_000) is None
    assert not ann.state.unanswered


def test_a_freeze_does_not_shelter_a_cheat_for_long():
    scene = Scene()
    ann = scene.join()
    scene.m2.freeze(60_000)
    scene.run(60_100)
    assert pace(scene, ann, 300, 40_000) is not None


def test_reconnecting_does_not_shed_the_lead():
    scene = Scene()
    for _ in range(4):
        ann = SimulatedClient(scene, "ann")
        scene.run(20)
        pace(scene, ann, 250, 750)
        ann.hang_up()
    assert "kick:speed" in scene.kicks(ann)


@pytest.mark.parametrize("run", [False, True])
def test_slow_ground_at_300_ms_round_trip_is_paced_and_never_accused(run):
    scene = Scene("\n".join(["....." + "S" * 20 + "." * 35] * 3))
    ann = scene.join(profile=Profile("far", round_trip_ms=300))
    crossed_ms = None
    for _ in range(200):
        assert pace(scene, ann, 600, 600, run) is None
        if crossed_ms is None and scene.player(ann).cell[0] >= 25:
            crossed_ms = scene.clock.now_ms
    assert crossed_ms >= 20 // (1 + run) * 1200


def test_ten_minutes_of_circling_with_a_turn_at_every_step_is_no_violation():
    scene = Scene()
    ann = scene.join(at=(30, 30))
    for step in range(1000):
        run, direction = step // 8 % 2 == 1, step % 8
        ann.state.act(CM.TURN, ann.state.cell, direction)
        ann.state.move(ahead(ann.state.cell, direction, 1 + run), run=run)
        scene.run(600)
    assert set(scene.verdicts(ann)) == {"accepted"}


def test_running_among_other_messages_in_one_byte_segments_is_no_kick():
    scene = Scene()
    ann = scene.join()
    unsent = bytearray()
    ann.state._send = unsent.extend
    for step in range(25):
        ann.state.move((3 + 2 * step, 1), run=True)
        for _ in range(6):
            ann.state.send(Message(CM.QUERYUSERNAME, ann.state.id, 1, 1))
            ann.state.send(Message(CM.QUERYBAGITEMS))
            ann.state.send(Message(1001))  # picking up, which we do not know
        ann.state.say("hello")
        scene.run(600 - len(unsent))
        while unsent:
            ann.up.write(bytes([unsent.pop(0)]))
            scene.run(1)
    assert scene.verdicts(ann) == ["accepted"] * 25


def test_a_player_relocated_twice_during_a_long_freeze_may_step_from_the_first_place():
    scene = Scene()
    ann = scene.join()
    scene.gate.freeze(60_000)
    for cell in ((10, 40), (50, 50)):
        scene.submit(Relocate(ann.state.id, "a", *cell))
    pace(scene, ann, 600, 60_600)
    assert scene.ask(ann, 11, 40) == "stale"
