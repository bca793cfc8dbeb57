"""Who is accused, held and kicked, with the guard as a proxy and on a link."""

import pytest

from m2sim.guard.pacer import ACK_WAIT_MS, MAX_HOLD_MS
from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM
from tests.gate.wire import login, reasons
from tests.guard.rig import FAIL, GOOD, OWN_ID, LinkRig, Rig, said, steps_ahead

both_places = pytest.mark.parametrize("place", [Rig, LinkRig], ids=["proxy", "link"])
ALTERNATING = CM.WALK, CM.RUN


@both_places
@pytest.mark.parametrize("mode", ["report", "pace", "kick"])
def test_an_honest_player_is_never_held(place, mode):
    rig = place(mode)
    ann = rig.enter()
    ann.go(40, 597, ALTERNATING)
    assert ann.times() == [5000 + 597 * number for number in range(40)]
    assert not rig.offences


@both_places
@pytest.mark.parametrize("gap_ms", [0, 350, 550])
def test_a_ten_second_stall_is_no_offence_however_it_drains(place, gap_ms):
    rig = place("kick")
    ann = rig.enter()
    ann.go(5, 600)
    ann.wait(10_000)
    ann.go(10_000 // (600 - gap_ms), gap_ms)
    ann.go(20, 600)
    assert not (rig.offences or ann.client.closed)


@both_places
def test_report_logs_one_line_a_minute_and_holds_nothing(place, caplog):
    rig = place("report")
    ann = rig.enter("Ann", "203.0.113.9")
    ann.go(210, 300)
    assert ann.times() == [5000 + 300 * number for number in range(210)]
    assert [offence.speed for offence in rig.offences] == [2, 2]
    assert caplog.messages[0] == (
        "offence, speed: character='Ann' account='Ann' address=203.0.113.9"
        " speed=2.00x (6 steps in 1.8 s), reported"
    )
    assert len(caplog.messages) == 2


@both_places
@pytest.mark.parametrize("kinds", [(CM.RUN,), ALTERNATING, (CM.WALK, CM.RUN, CM.HORSERUN)])
@pytest.mark.parametrize("gap_ms", [0, 100, 350])
def test_pace_gives_all_moves_one_budget_and_each_one_answer_in_order(place, kinds, gap_ms):
    rig = place("pace")
    ann = rig.enter()
    ann.go(60, gap_ms, kinds)
    ann.wait(MAX_HOLD_MS + 2 * ACK_WAIT_MS)
    assert steps_ahead(ann.times()) <= 5
    passed = {message.recog for _, message in ann.passed()}
    answers = b"".join(GOOD if number in passed else FAIL for number in range(1, 61))
    assert ann.client.written.endswith(answers)
    assert 13 <= len(passed) < 60
    assert rig.guard.counts.refused_moves == 60 - len(passed)
    assert ("speed", "paced") in [(it.reason, it.outcome) for it in rig.offences]


def test_a_refusal_waits_only_so_long_for_acks_that_never_come():
    rig = Rig("pace")
    ann = rig.enter()
    ann.send(b"".join(ann.frame() for _ in range(30)))
    rig.wait(MAX_HOLD_MS + ACK_WAIT_MS + 100)
    assert len(ann.passed()) + ann.client.written.count(FAIL) == 30


@both_places
def test_kick_tells_the_cheat_why_and_closes_only_them(place):
    rig = place("kick", "protocol.language=zh")
    ann, bob = rig.enter("Ann"), rig.enter("Bob")
    ann.go(10, 300)
    assert reasons(ann.client.written) == ["speed"]
    assert (
        CLASSIC.encode_text("已被踢出 (speed)：你的移动速度是游戏允许的 2.00 倍。")
        in ann.client.written
    )
    assert (ann.client.closed, bob.client.closed) == (True, False)
    assert [offence.outcome for offence in rig.offences] == ["kicked"]
    assert not rig.guard.busy


def test_a_cheat_who_dials_again_at_once_is_kicked_each_time_but_cannot_flood_the_record():
    rig = Rig("kick")
    for _ in range(150):
        cheat = rig.enter()
        cheat.go(10, gap_ms=10)
        assert cheat.client.closed
        cheat.leave()
    assert (rig.guard.counts.kicks, len(rig.offences)) == (150, 2)  # in 15 s


def test_each_connection_is_judged_and_told_in_its_own_dialect():
    rig = Rig("kick")
    for dialect in CLASSIC, OPENMIR2:
        player = rig.enter(f"玩家{dialect.name}", dialect=dialect)
        player.go(10, 0)
        assert reasons(player.client.written, dialect) == ["speed"]
    assert [offence.character for offence in rig.offences] == ["玩家classic", "玩家openmir2"]


@both_places
def test_reconnecting_from_anywhere_sheds_neither_the_lead_nor_the_pace(place):
    rig, times = place("pace"), []
    for number in range(20):
        ann = rig.enter(["Ann", "ANN"][number % 2], f"203.0.113.{number}")
        ann.go(2, 200)
        ann.leave()
        times += ann.times()
    assert steps_ahead(times) <= 5
    assert [offence.reason for offence in rig.offences] == ["speed"]


def test_moves_sent_before_the_servers_answer_draw_on_the_budget_too():
    rig, times = Rig("pace"), []
    for number in range(40):
        ann = rig.connect(f"203.0.113.{number}")
        ann.send(login("Ann") + ann.frame())
        ann.hear(said(SM.LOGON, OWN_ID))
        rig.wait(100)
        ann.leave()
        times += ann.times()
    assert len(times) > 5
    assert steps_ahead(times) <= 5


def test_a_forged_login_gets_nobody_else_accused_or_slowed():
    rig = Rig("kick")
    ann, forger = rig.enter("Ann"), rig.connect()
    forger.send(login("Ann"))
    forger.go(30, 0)
    ann.go(10, 600)
    assert ann.times() == [5000 + 600 * number for number in range(10)]
    assert (forger.client.closed, ann.client.closed) == (True, False)
    assert [offence.confirmed for offence in rig.offences] == [False]


def test_forged_logins_cannot_fill_the_log_or_the_record(caplog):
    rig = Rig("report")
    for number in range(50):
        forger = rig.connect()
        forger.send(login(f"name\n{number}"))
        forger.go(5, 0)
    rig.wait(10_000)
    assert (len(rig.offences), rig.guard.counts.offences["speed"]) == (20, 50)
    assert caplog.messages[20:] == ["30 more not logged: offences under unconfirmed logins"]
    assert "\n" not in caplog.messages[0]


@pytest.mark.parametrize(
    "disguise",
    [
        lambda move: b"noise" + move,
        lambda move: b"#x" + move[2:],
        lambda move: b"#" + move[2:],
        lambda move: move[:8] + b"*" + move[8:],
        lambda move: move[:2] + bytes(c + 64 for c in move[2:-1]) + b"!",
        lambda move: move[:-1] + b"#\0" * 300 + b"!",
        lambda move: b"#!!" + move,
    ],
    ids=["noise", "letter", "no counter", "probe", "wrapped", "body", "empty frames"],
)
def test_no_spelling_of_a_move_that_a_rungate_takes_escapes(disguise):
    rig = Rig("report")
    ann = rig.connect()
    ann.send(b"junk!" + login())
    ann.hear(said(SM.LOGON, OWN_ID))
    for _ in range(10):
        ann.send(disguise(ann.frame()))
        rig.wait(100)
    rig.wait(1000)
    ann.leave()
    assert rig.guard.counts.moves == 10
    assert [it.reason for it in rig.offences] == ["unreadable", "speed"]
    assert ann.server.written == ann.sent


@pytest.mark.parametrize(("probes", "echo", "offences"), [(1, b"*", 1), (1, b"", 0), (0, b"*", 0)])
def test_a_sprint_after_idling_is_not_lag_if_a_probe_was_echoed(probes, echo, offences):
    rig = Rig("report")
    ann = rig.enter()
    rig.wait(10_000)
    ann.hear(GOOD + b"*" * probes)
    ann.send(echo + ann.frame())
    ann.go(10, 300)
    assert len(rig.offences) == offences


def test_two_probes_in_one_read_of_ours_may_get_two_echoes():
    rig = Rig("kick")
    ann = rig.enter()
    ann.hear(b"*" + GOOD + b"*")
    rig.wait(9000)
    ann.hear(b"*")
    ann.send(b"**" + b"".join(ann.frame() for _ in range(14)))
    assert not rig.offences


def test_moves_that_lagged_behind_an_echo_are_still_excused():
    rig = Rig("kick")
    ann = rig.enter()
    ann.hear(b"*")
    rig.wait(5000)
    ann.hear(b"*")
    rig.wait(5000)
    ann.send(b"".join(b"*" + b"".join(ann.frame() for _ in range(8)) for _ in range(2)))
    assert not rig.offences


def hop(player, moves, gap_ms):
    """Each move takes the player through a portal, and the next one waits for that."""
    for _ in range(moves):
        player.go(1, gap_ms)
        while player.count_passed() < player.count and not player.client.closed:
            player.wait(10)
        player.hear(said(SM.CHANGEMAP, OWN_ID))


@both_places
@pytest.mark.parametrize("step_ms", [600, 900])
def test_a_portal_every_500_ms_is_no_offence(place, step_ms):
    rig = place("report", f"guard.step_ms={step_ms}")
    hop(rig.enter(), 240, 500)
    assert not rig.offences


@both_places
def test_a_portal_every_500_ms_is_not_kicked_but_is_paced_as_a_full_step(place):
    rig = place("kick")
    hop(ann := rig.enter(), 240, 500)
    assert not (rig.offences or ann.client.closed)
    assert 4 < steps_ahead(ann.times()) <= 5


@both_places
def test_a_portal_every_300_ms_is_kicked(place):
    ann = place("kick").enter()
    for _ in range(15):
        ann.go(1, 300)
        ann.hear(said(SM.CHANGEMAP, OWN_ID))
    assert reasons(ann.client.written) == ["speed"]


def test_many_teleports_shorten_only_one_step():
    rig = Rig("report")
    ann = rig.enter()
    for _ in range(15):
        ann.go(1, 300)
        ann.hear(said(SM.CHANGEMAP, OWN_ID) * 5)
    assert rig.offences


@both_places
def test_the_guards_own_freeze_is_excused(place):
    rig = place("kick")
    ann = rig.enter()
    rig.now += 90_000
    ann.send(b"".join(ann.frame() for _ in range(150)))
    assert (rig.guard.counts.moves, rig.offences) == (150, [])


def test_a_client_is_not_read_while_the_server_reads_nothing_and_that_time_is_excused():
    rig = Rig("kick")
    ann = rig.enter()
    rig.gate.server_full(ann.tunnel, True, rig.now)
    rig.wait(90_000)
    assert ann.client.is_paused
    rig.gate.server_full(ann.tunnel, False, rig.now)
    ann.send(b"".join(ann.frame() for _ in range(150)))
    assert (ann.client.is_paused, rig.guard.counts.moves, rig.offences) == (False, 150, [])


def test_time_in_which_m2_read_nothing_from_the_link_is_excused():
    rig = LinkRig("kick")
    ann = rig.enter()
    rig.m2.unread = 5 << 20
    rig.wait(90_000)
    rig.m2.unread = 0
    rig.wait(100)
    ann.send(b"".join(ann.frame() for _ in range(150)))
    assert (rig.guard.counts.moves, rig.offences) == (150, [])


def test_a_slower_or_quicker_step_is_honoured():
    slow, quick = Rig("pace", "guard.step_ms=900"), Rig("kick", "guard.step_ms=400")
    (ann := slow.enter()).go(40, 600)
    quick.enter().go(60, 400)
    assert steps_ahead(ann.times(), 900 / 1.03) <= 5
    assert not (slow.offences or quick.offences or quick.guard.counts.held_moves)


@both_places
@pytest.mark.parametrize(
    ("mode", "refuse", "outcome"),
    [("report", True, "reported"), ("kick", False, "paced"), ("pace", True, "refused")],
)
def test_only_the_players_own_horse_lets_them_ride(place, mode, refuse, outcome):
    rig = place(mode, f"guard.refuse_horseless={str(refuse).lower()}")
    ann = rig.enter()
    ann.hear(said(SM.FEATURECHANGED, OWN_ID, series=1))
    ann.go(3, 600, [CM.HORSERUN])
    ann.hear(said(SM.FEATURECHANGED, OWN_ID, series=0x0500))
    ann.wait(20_000)
    ann.go(1, 6000, [CM.HORSERUN])  # it may not have heard yet
    assert not rig.offences

    ann.hear(said(SM.FEATURECHANGED, OWN_ID + 1, series=1))
    ann.go(2, 600, [CM.HORSERUN])
    assert [(it.reason, it.outcome) for it in rig.offences] == [("horse", outcome)]
    refused = 2 * (outcome == "refused")
    assert (len(ann.passed()), ann.client.written.count(FAIL)) == (6 - refused, refused)


@pytest.mark.parametrize(
    ("had_horse", "echo", "wait_ms", "reasons"),
    [
        (True, b"", 60_000, []),
        (True, b"*", 60_000, ["horse"]),
        (True, b"", 300_000, ["horse"]),
        (False, b"", 60_000, ["horse"]),
    ],
)
def test_a_rider_whose_echo_is_late_may_not_have_heard_of_the_dismount(
    had_horse, echo, wait_ms, reasons
):
    rig = Rig("kick")
    ann = rig.enter()
    ann.hear(said(SM.FEATURECHANGED, OWN_ID, series=had_horse))
    ann.hear(said(SM.FEATURECHANGED, OWN_ID))
    ann.wait(1000)
    ann.hear(b"*")
    ann.wait(wait_ms)
    ann.send(echo + ann.frame(CM.HORSERUN))
    assert [it.reason for it in rig.offences] == reasons


@pytest.mark.parametrize("pause_ms", [500, 15_000])
def test_a_horse_run_cannot_be_smuggled_through_in_pieces(pause_ms):
    rig = Rig("pace", "guard.refuse_horseless=true")
    ann = rig.enter()
    ann.send(ann.frame(CM.HORSERUN)[:-1])
    rig.wait(pause_ms)
    ann.send(b"!")
    assert ann.server.written.count(b"!") == 1  # the login line
    assert [offence.outcome for offence in rig.offences] == ["refused"]
