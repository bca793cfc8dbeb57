"""What the lab does alike at both hosts, and what is particular to the guard."""

import json
import shlex
from pathlib import Path

import pytest
from PIL import Image

from m2sim.anticheat import budget, pacing
from m2sim.guard import GuardProxy
from m2sim.guard.session import GuardSession
from m2sim.protocol import CLASSIC, SM

at_both_hosts = pytest.mark.parametrize("host", [[], ["--guard"]], ids=["m2", "guard"])


@pytest.fixture
def lab(cli):
    def run(*arguments):
        outcome = cli("lab", "--hours=0", "--players=3", "--json", *arguments)
        return outcome.code, json.loads(outcome.out)

    return run


def accused(report, behaviour):
    return {row["accused"] for row in report["rows"] if row["behaviour"] == behaviour}


@at_both_hosts
@pytest.mark.parametrize(
    ("forgiven_ms", "honest", "cheat"), [(None, 0, {1}), (0, 1, {1}), (400, 0, {0})]
)
def test_a_portal_every_500_ms_is_honest_and_every_300_ms_is_not(
    lab, monkeypatch, only_cheats, short_rounds, host, forgiven_ms, honest, cheat
):
    """The other allowances show that both hoppers really do change maps at those paces."""
    only_cheats("fast_hopper")
    short_rounds(5 if forgiven_ms else 40)
    if forgiven_ms is not None:
        monkeypatch.setattr(budget, "MAP_CHANGE_MS", forgiven_ms)
    _, report = lab(*host, "--profile=lan")
    assert max(accused(report, "portal_hopper")) == honest  # late acks can hold it back
    assert accused(report, "fast_hopper") == cheat
    assert report["broken_invariants"] == 0


@at_both_hosts
def test_a_seed_gives_one_run_and_leaves_no_file(
    lab, monkeypatch, only_cheats, short_rounds, tmp_path, host
):
    only_cheats("reconnect")
    short_rounds(10)
    monkeypatch.chdir(tmp_path)
    record = "--set=guard.record_file=offences.jsonl"
    first, again, other = (lab(*host, record, "--profile=mobile", f"--seed={n}") for n in (1, 1, 2))
    assert first == again
    assert first[1]["rows"] != other[1]["rows"]
    assert list(tmp_path.iterdir()) == []


def test_the_guard_accuses_nobody_honest_and_pacing_holds_every_cheat(lab, only_cheats):
    only_cheats("alternating", "horseless", "speed_2x")
    code, report = lab("--guard", "--profile=broadband", "--set=guard.refuse_horseless=true")
    assert (code, report["honest_accused"], report["problems"]) == (0, 0, [])
    assert 4 < report["most_steps_ahead"] <= 5
    rows = {(row["mode"], row["behaviour"]): row for row in report["rows"]}
    assert rows["report", "alternating"]["steps_ahead"] > 30  # in the minute that it stays
    unpaced = [row for row in report["rows"] if row["mode"] == "report"]
    assert all(bool(row["accused"]) != row["honest"] for row in unpaced)
    assert rows["pace", "stock"]["refused"] == 0 < rows["pace", "horseless"]["refused"]


def test_the_lab_notices_a_guard_too_strict_and_a_pace_too_lax(lab, monkeypatch, only_cheats):
    only_cheats("speed_2x")
    monkeypatch.setattr(pacing, "BURST_STEPS", 7)
    code, report = lab("--guard", "--profile=worst", "--set=anticheat.max_credit_ms=0")
    assert (code, report["honest_accused"] > 0, report["most_steps_ahead"] > 5) == (1, True, True)
    assert report["broken_invariants"] > 0


def test_a_sweep_of_the_guard_on_the_users_network_can_be_drawn_and_run_again(
    lab, cli, only_cheats, short_rounds, tmp_path
):
    only_cheats("speed_2x")
    short_rounds(60)
    train = "--set=lab.profiles.train={stall_ms=8000}", "--profile=train"
    sweep = "--sweep=anticheat.max_credit_ms=0,12000", "--plot", tmp_path / "sweep.png"
    code, answer = lab("--guard", *train, *sweep)
    strict, lax = answer["sweep"]
    assert (code, strict["value"], lax["value"]) == (0, 0, 12000)
    assert strict["honest_kicks"] > lax["honest_kicks"] == 0
    assert len(Image.open(tmp_path / "sweep.png").getcolors(1 << 16)) > 3
    command = shlex.split(strict["rerun"][-1])[1:]
    assert strict["problems"][-1] in cli(*command).out
    assert json.loads(cli(*command, "--json").out)["kicks"][0]["reason"] == "speed"


def test_the_users_own_cheat_meets_the_guard(lab, only_cheats, short_rounds, tmp_path):
    only_cheats()
    short_rounds(10)
    Path(mine := tmp_path / "mine.py").write_text(
        "from m2sim.lab import Behaviour\n"
        "class Mine(Behaviour):\n def play(self, now_ms):\n  self.wander()\n  return 200\n"
    )
    code, report = lab("--guard", "--profile=lan", "--behaviour", mine)
    assert (code, report["cheats"]["Mine"]["caught"]) == (0, 3)


def test_a_stalled_client_fills_up_and_catches_up_at_the_guard(lab, monkeypatch, only_cheats):
    def noting(proxy, client, is_full):
        reports.append(is_full)
        client_full(proxy, client, is_full)

    only_cheats()
    reports, client_full = [], GuardProxy.client_full
    monkeypatch.setattr(GuardProxy, "client_full", noting)
    assert lab("--guard", "--profile=lagging_link", "--players=8")[0] == 0
    assert set(reports) == {True, False}


def stalled_server_is_no_excuse(monkeypatch):
    def forgetful(proxy, tunnel, is_full, now_ms):
        tunnel.server_full_ms = now_ms
        server_full(proxy, tunnel, is_full, now_ms)

    server_full = GuardProxy.server_full
    monkeypatch.setattr(GuardProxy, "server_full", forgetful)


def horses_pass_for_broadcasts(monkeypatch):
    mount = CLASSIC.header(SM.FEATURECHANGED, 0, 0, 0, 1)[6:]
    monkeypatch.setattr("m2sim.guard.proxy.is_broadcast", lambda data: mount in data)


def turns_counter_5_into(digit):
    def miscounted(session, data, *times_ms):
        from_client(session, data.replace(b"#5", b"#" + digit), *times_ms)

    from_client = GuardSession.from_client
    return lambda monkeypatch: monkeypatch.setattr(GuardSession, "from_client", miscounted)


def interrupts_the_server(monkeypatch):
    def rude_reader(proxy, tunnel, clock_ms):
        read = server_reader(proxy, tunnel, clock_ms)
        return lambda data: (read(data), tunnel.client.peer.write(b"#+FAIL/!"))

    server_reader = GuardProxy.server_reader
    monkeypatch.setattr(GuardProxy, "server_reader", rude_reader)


@pytest.mark.parametrize(
    ("damage", "profile", "symptom"),
    [
        (stalled_server_is_no_excuse, "frozen_m2", "speed: character="),
        (horses_pass_for_broadcasts, "lan", "horse: character="),
        (turns_counter_5_into(b"0"), "lan", "the guard changed a byte"),
        (turns_counter_5_into(b"4"), "lan", "a counter digit came twice"),
        (interrupts_the_server, "mobile", "got a bad frame"),
    ],
)
def test_the_lab_fails_with_a_faulty_guard(lab, monkeypatch, only_cheats, damage, profile, symptom):
    only_cheats()
    damage(monkeypatch)
    reports = (lab("--guard", f"--profile={profile}", f"--seed={n}")[1] for n in range(1, 9))
    assert any(symptom in problem for report in reports for problem in report["problems"])
