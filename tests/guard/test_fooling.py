"""A cheat who knows of the guard can neither get past it nor turn it against others."""

from itertools import pairwise

import pytest

from m2sim.dismissal import KICKED, Dismissal
from m2sim.guard.session import NAME_WAIT_MS
from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, Message, frame
from m2sim.protocol.records import cell_recog
from tests.gate.wire import login, reasons
from tests.guard.rig import FAIL, OWN_ID, LinkRig, Rig, said, steps_ahead

both_places = pytest.mark.parametrize("place", [Rig, LinkRig], ids=["proxy", "link"])
strict = pytest.mark.parametrize("setting", ["guard.mode=pace", "guard.attack_mode=pace"])
NOTICE_OK = frame(CLASSIC.pack(Message(CM.LOGINNOTICEOK)), 2)


def line(text, dialect=CLASSIC):
    return frame(dialect.encode_text(text), 8)


def shown(name):
    return frame(CLASSIC.pack(Message(SM.USERNAME, OWN_ID, body=CLASSIC.encode_text(name))))


odd_openings = pytest.mark.parametrize(
    "opening",
    [
        line("**a/b", OPENMIR2) + login("Eve"),
        line("**" + "/" * 200 + "Eve/Eve/2/120040918/9"),
        line("**bob/Bob") + login("Eve"),
        line("**Bob/Bob/2/120040918/9") + login("Eve"),
    ],
    ids=["other dialect", "padded", "short decoy", "two logins"],
)


@strict
@odd_openings
def test_above_report_an_odd_login_is_closed_before_the_server_reads_it(setting, opening):
    eve = Rig("report", setting).connect()
    eve.send(opening)
    assert (reasons(eve.client.written), eve.server.written) == (["unreadable"], b"")


@odd_openings
def test_in_report_an_odd_login_is_charged_to_the_name_that_the_server_shows(opening):
    rig = Rig("report")
    bob, eve = rig.enter("Bob"), rig.connect()
    eve.send(opening)
    eve.hear(said(SM.LOGON, OWN_ID) + shown("Eve\\Guild"))
    eve.go(20, 100)
    bob.go(10, 600)
    assert eve.server.written == eve.sent
    assert [(it.reason, it.character, it.account) for it in rig.offences] == [
        ("unreadable", "Eve", ""),
        ("speed", "Eve", ""),
    ]


def test_without_the_servers_word_an_odd_login_names_nobody():
    rig = Rig("report")
    eve = rig.connect()
    eve.send(line("**bob/Bob") + login("Eve"))
    eve.hear(said(SM.LOGON, OWN_ID))
    rig.wait(NAME_WAIT_MS + 100)
    assert [(it.reason, it.character, it.confirmed) for it in rig.offences] == [
        ("unreadable", "", False)
    ]


def test_a_backslash_inside_a_chinese_character_does_not_end_the_name():
    rig = Rig("report")
    eve = rig.connect()
    eve.send(line("**a/b"))
    eve.hear(said(SM.LOGON, OWN_ID) + shown("誠實\\行会"))
    assert b"\\" in "誠".encode("gbk")
    assert [it.character for it in rig.offences] == ["誠實"]


@strict
@both_places
@pytest.mark.parametrize(
    "bend",
    [
        lambda move: move[:9] + b"0" * 9 + b"!",
        lambda move: move[:12] + b"!",
        lambda move: b"#x" + move[2:],
        lambda move: move[:8] + b"*" + move[8:],
        lambda move: b"noise" + move,
    ],
    ids=["broken header", "short", "no counter", "probe inside", "noise"],
)
def test_above_report_a_frame_that_is_not_plain_closes_the_connection(place, setting, bend):
    rig = place("report", setting)
    eve = rig.enter()
    eve.send(bend(eve.frame(CM.HORSERUN)))
    assert (reasons(eve.client.written), eve.count_passed()) == (["unreadable"], 0)
    assert [(it.reason, it.outcome) for it in rig.offences] == [("unreadable", "kicked")]


def test_unknown_kinds_repeated_counters_and_items_that_spell_a_login_are_plain():
    rig = Rig("kick")
    ann = rig.enter()
    for message in Message(9999), Message(CM.SAY), Message(1006, int.from_bytes(b"**a/", "little")):
        ann.send(b"*" + frame(CLASSIC.pack(message), 1))
    assert (ann.server.written, ann.client.closed, rig.offences) == (ann.sent, False, [])


def test_a_refused_login_spends_nothing_of_its_victims_even_after_a_notice():
    rig = Rig("kick")
    bob, stranger = rig.enter("Bob"), rig.connect()
    stranger.send(login("Bob"))
    stranger.hear(said(SM.SENDNOTICE))
    stranger.go(30, 0)
    bob.go(10, 600)
    assert bob.times() == [5000 + 600 * number for number in range(10)]
    assert [it.confirmed for it in rig.offences] == [False]


@pytest.mark.parametrize("names", [("無名", "烵名"), ("Ａ名", "ａ名"), ("A" * 14, "A" * 15)])
def test_namesakes_have_a_budget_each(names):
    rig = Rig("kick")
    players = [rig.enter(name) for name in names]
    for player, name in zip(players, names, strict=True):
        player.hear(shown(name))
    for _ in range(20):
        for player in players:
            player.send(player.frame())
        rig.wait(600)
    assert [it.count_passed() for it in players] == [20, 20]
    assert not (rig.offences or rig.guard.counts.held_moves)


def test_an_ending_that_the_server_cuts_off_a_name_buys_no_new_budget():
    rig, times = Rig("pace"), []
    for number in range(20):
        eve = rig.enter(f"BobbyFourteen1{number}")
        eve.hear(shown("BobbyFourteen1\\Guild"))
        eve.go(2, 200)
        eve.leave()
        times += eve.times()
    assert steps_ahead(times) <= 5
    assert [it.character for it in rig.offences] == ["BobbyFourteen1"]


def test_nor_does_it_dodge_a_ban():
    rig, ban = Rig("report"), Dismissal("banned", KICKED, reason="banned", rule="")
    rig.guard.find_ban = lambda name, account, address: ban if name == "BobbyFourteen1" else None
    eve = rig.enter("BobbyFourteen1x")
    eve.hear(shown("BobbyFourteen1"))
    assert eve.client.closed


def test_an_exemption_needs_the_servers_word():
    rig = Rig("kick")
    rig.guard.is_exempt = lambda name, account, address: name == "Boss"
    boss, liar = rig.enter("Boss"), rig.connect()
    liar.send(login("Boss"))
    for player in boss, liar:
        player.go(20, 100)
    assert (boss.count_passed(), boss.client.closed, liar.client.closed) == (20, False, True)


def test_what_is_sent_between_the_notice_and_the_entry_waits_for_its_owners_budget():
    rig = Rig("pace")
    eve = rig.connect()
    eve.send(login("Eve") + NOTICE_OK)
    eve.send(eve.frame())
    rig.wait(500)
    assert eve.count_passed() == 1  # the answer to the notice
    eve.hear(said(SM.LOGON, OWN_ID))
    rig.wait(100)
    assert eve.count_passed() == 2


def test_a_horse_run_on_foot_gains_nothing_on_a_runner():
    rig = Rig("kick")
    eve = rig.enter()
    eve.go(100, 600, [CM.HORSERUN])
    assert 3 * sum(at <= 65_000 for at in eve.times()) <= 2 * (103 + 5)  # cells in a minute
    assert {it.reason for it in rig.offences} == {"horse"}
    assert not eve.client.closed


# Harm of the guard's own making


def test_the_server_never_sees_a_jump_because_the_guard_refused_a_move():
    rig = Rig("pace")
    ann = rig.enter()

    def walk_to(x):
        ann.count += 1
        return frame(CLASSIC.pack(Message(CM.WALK, cell_recog(x, 7))), ann.count % 9 + 1)

    ann.send(b"".join(map(walk_to, range(1, 31))))
    for x in range(31, 61):  # it has not heard of the refusals yet
        ann.wait(600)
        ann.send(walk_to(x))
    ann.wait(2000)
    last = len(ann.passed())
    ann.send(walk_to(last + 1))
    assert [it.recog & 0xFFFF for _, it in ann.passed()] == list(range(1, last + 2))
    assert ann.client.written.count(FAIL) == 60 - last > 30


@pytest.mark.parametrize(("mode", "admitted"), [("report", 80), ("pace", 50)])
def test_in_report_a_net_cafe_is_not_limited(mode, admitted):
    rig, players = Rig(mode), 0
    for number in range(80):
        player = rig.connect("203.0.113.9")
        if not player.client.closed:
            player.send(login(f"Guest{number}"))
            player.hear(said(SM.LOGON, OWN_ID))
            players += 1
    assert players == admitted
    idle = [rig.connect("198.51.100.4") for _ in range(60)]
    assert sum(not it.client.closed for it in idle) == 50


@pytest.mark.parametrize("mode", ["report", "pace"])
@pytest.mark.parametrize("body_bytes", [0, 1500])
def test_no_flood_is_enough_in_100_ms_to_set_off_a_rungates_block(mode, body_bytes):
    rig = Rig(mode)
    eve = rig.enter()
    for number in range(30):
        eve.send(frame(CLASSIC.pack(Message(CM.SAY, body=b"<" * body_bytes)), number % 9 + 1))
    rig.wait(2000)
    log = eve.server.log
    reads = [b"".join(data for at, data in log if 0 <= at - start <= 100) for start, _ in log]
    assert max(read.count(b"!") for read in reads) <= 15
    assert max(map(len, reads)) <= 7000
    assert eve.server.written == eve.sent


def test_what_was_held_leaves_one_frame_to_a_write_and_10_ms_apart():
    rig = Rig("pace")
    ann = rig.enter()
    ann.send(ann.frame())
    for kind in CM.WALK, *[CM.SAY] * 5:
        ann.send(ann.frame(kind))
    rig.wait(1000)
    released = ann.server.log[2:]
    assert [data.count(b"!") for _, data in released] == [1] * 6
    assert min(later[0] - first[0] for first, later in pairwise(released)) >= 10


def test_a_flood_in_the_gates_read_queue_neither_delays_nor_accuses_anyone_else():
    rig = LinkRig("report")
    ann, flooders = rig.enter("Ann"), [rig.enter(f"Eve{n}") for n in range(20)]
    for _ in range(20):
        for eve in flooders:
            eve.send(b"!" * 60_000)
        ann.go(1, 600)
    assert ann.times() == [5000 + 600 * number for number in range(20)]
    assert "Ann" not in {it.character for it in rig.offences}


# What the operator is told


def test_clients_that_nobody_understands_are_told_of_loudly_and_never_locked_out(caplog):
    rig = Rig("report")
    players = [rig.connect("203.0.113.9") for _ in range(3)]
    for _ in range(20):
        for player in players:
            player.send(b"#1\x80\x81 its own encoding!")
            player.hear(b"#\x90\x91 and the server's!")
        rig.wait(600)
    loud = [it.message for it in caplog.records if it.levelname == "WARNING"]
    assert [message[:30] for message in loud] == ["3 players, 0 moves understood:"]
    assert not any(it.client.closed for it in players)


@pytest.mark.parametrize(
    ("stretches", "speed"),
    [([(10, 500), (1, 5000), (9, 0), (100, 500)], 1.2), ([(40, 500), (150, 200)], 3)],
    ids=["a stall is no speed", "it gets worse"],
)
def test_the_fastest_figure_is_the_clocks(stretches, speed):
    rig = Rig("report")
    eve = rig.enter()
    for moves, gap_ms in stretches:
        eve.go(moves, gap_ms)
    assert max(it.speed for it in rig.offences) == pytest.approx(speed, rel=0.05)


def test_a_horse_run_on_the_first_move_has_a_speed():
    rig = Rig("report")
    rig.enter().go(1, 600, [CM.HORSERUN])
    assert [(it.reason, it.speed) for it in rig.offences] == [("horse", 1.5)]
