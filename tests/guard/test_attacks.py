"""Blows, spells, and all animated actions together."""

import pytest

from m2sim.protocol import CLASSIC, CM, SM, Message, frame
from m2sim.protocol.records import Ability
from tests.gate.wire import reasons
from tests.guard.rig import OWN_ID, Rig, said, steps_ahead

MIXED = CM.HIT, CM.LONGHIT, CM.HEAVYHIT
REFUSAL = b"#+FAIL/1!"


def tell(player, level, speed=0):
    ability = Message(SM.ABILITY, body=CLASSIC.encode(Ability(level).pack()))
    player.hear(frame(CLASSIC.pack(ability)) + said(SM.CHARSTATUSCHANGED, OWN_ID, series=speed))


def enter(attack_mode, level=1, speed=0, mode="kick"):
    rig = Rig(mode, f"guard.attack_mode={attack_mode}")
    player = rig.enter()
    tell(player, level, speed)
    return rig, player


@pytest.mark.parametrize(
    ("level", "speed", "blow_ms"), [(1, 0, 1386), (20, 2, 1000), (60, 0, 1030), (60, 20, 600)]
)
def test_the_time_between_blows_is_the_stock_clients(level, speed, blow_ms):
    rig, ann = enter("kick", level, speed)
    ann.go(100, blow_ms, MIXED)
    assert ann.times() == [5000 + blow_ms * number for number in range(100)]
    assert not rig.offences
    ann.go(100, blow_ms * 9 // 10, MIXED)
    assert reasons(ann.client.written.replace(b"#+GOOD/1!", b"")) == ["blows"]


def test_pace_holds_blows_of_any_kind_to_one_clock():
    rig, eve = enter("pace")
    eve.go(100, 400, MIXED)
    assert steps_ahead(eve.times(), 1386 / 1.03) <= 5
    assert {(it.reason, it.outcome) for it in rig.offences} == {("blows", "paced")}


@pytest.mark.parametrize("kinds", [MIXED, (CM.SPELL,), (CM.HIT, CM.TURN, CM.SPELL)])
def test_no_blow_gets_anyone_kicked_or_held_while_attacks_are_only_reported(kinds):
    rig, eve = enter("report")
    eve.go(100, 100, kinds)
    assert eve.times() == [5000 + 100 * number for number in range(100)]
    assert {it.outcome for it in rig.offences} == {"reported"}


def test_a_blow_between_two_runs_is_not_free():
    rig, eve = enter("report")
    for _ in range(10):
        eve.go(3, 600, [CM.RUN])
        eve.go(1, 0, [CM.HIT])
    assert [it.reason for it in rig.offences] == ["actions"]


def test_until_the_server_tells_a_speed_the_fastest_is_allowed():
    rig = Rig("kick", "guard.attack_mode=kick")
    rig.enter().go(50, 600, MIXED)
    assert not rig.offences


def test_a_slower_pace_counts_only_once_the_client_has_surely_heard():
    rig, ann = enter("report", 60, 20)
    ann.wait(6000)
    tell(ann, 1)
    ann.go(40, 600, MIXED)
    assert not rig.offences
    ann.go(40, 600, MIXED)
    assert [it.reason for it in rig.offences] == ["blows"]


def test_a_held_button_that_repeats_a_refused_turn_is_honest():
    rig, ann = enter("kick")
    for _ in range(200):
        ann.send(ann.frame(CM.TURN))
        rig.wait(20)
        ann.hear(REFUSAL)
        rig.wait(30)
    assert ann.times() == [5000 + 50 * number for number in range(200)]
    assert not rig.offences


def test_refusals_that_the_client_hears_late_cut_later_animations_short():
    rig, ann = enter("kick")
    ann.hear(REFUSAL * 6 + b"*")
    rig.wait(5000)
    ann.send(b"*")
    for _ in range(7):
        ann.send(ann.frame(CM.TURN))
        rig.wait(50)
    assert not rig.offences


def test_warrior_skills_and_butchering_take_no_time_from_a_runner():
    rig, ann = enter("kick")
    for _ in range(50):
        for message in Message(CM.SPELL, 3, tag=26), Message(CM.BUTCH), Message(CM.RUN):
            ann.count += 1
            ann.send(frame(CLASSIC.pack(message), ann.count % 9 + 1))
        rig.wait(600)
    assert (rig.offences, ann.server.log[-1][0]) == ([], 5000 + 49 * 600)
