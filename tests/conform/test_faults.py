"""`m2sim conform` against a small server that is right, and against each fault planted in it."""

import asyncio
import itertools
import json
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import async_solipsism
import pytest

from m2sim.bundled import DEFAULT_WORLD
from m2sim.client import connection
from m2sim.conform import player, run, stage, timing
from m2sim.runtime import process
from tests.conform.small_server import World, write_world


@pytest.fixture
def conform(cli, monkeypatch, tmp_path):
    """conform(faults, *arguments) runs the command in virtual time, on sockets in memory."""
    drift_s = itertools.count(0, 1e-8)  # or a wait that is too short for the loop would never end
    clock = SimpleNamespace(monotonic=lambda: asyncio.get_running_loop().time() + next(drift_s))
    for module in connection, player, run, stage, timing:
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.chdir(tmp_path)
    folder = write_world(tmp_path / "world")

    def conform(faults, *arguments):
        async def beside_the_server(coroutine):
            loop = asyncio.get_running_loop()
            server = await loop.create_server(World(*faults).connection, "127.0.0.1", 7200)
            try:
                return await coroutine
            finally:
                server.close()
                await asyncio.sleep(1)

        def run_virtually(coroutine):
            with asyncio.Runner(loop_factory=async_solipsism.EventLoop) as runner:
                return runner.run(beside_the_server(coroutine))

        monkeypatch.setattr(process, "run", run_virtually)
        return cli("conform", "127.0.0.1:7200", "--world", folder, *arguments)

    return conform


def results(outcome, wanted):
    assert outcome.out, outcome.err
    return {it["name"] for it in json.loads(outcome.out)["checks"] if it["result"] == wanted}


@pytest.mark.parametrize("habit", ["", "kicks jumps", "steps towards jumps"])
def test_a_server_that_is_right_passes_every_check_in_under_3_minutes(conform, habit):
    outcome = conform([habit], "--json")
    assert (outcome.code, results(outcome, "pass")) == (0, set(run.CHECKS)), outcome.err
    assert sum(it["seconds"] for it in json.loads(outcome.out)["checks"]) < 180


@pytest.mark.parametrize(
    ("fault", "failing"),
    [
        ("no walls", "walls run_over_wall corners doors"),
        ("runs jump walls", "run_over_wall"),
        ("cuts corners", "corners"),
        ("stacking", "stacking"),
        ("runs through players", "run_through_player"),
        ("teleports", "jumps"),
        ("no broadcasts", "broadcasts"),
        ("wrong cells in broadcasts", "broadcasts"),
        ("refuses everything", "moves"),
        ("no speed limit", "speed"),
        ("lax speed limit", "speed"),
        ("kicks for lag", "stall"),
        ("wrong cell in SM_MOVEFAIL", "true_position"),
        ("answers twice", "answers"),
        ("ignores turns", "answers"),
        ("refusals overtake", "answers"),
        ("no doors", "doors"),
        ("doors stay shut", "doors"),
        ("no portals", "portals"),
    ],
)
def test_each_fault_fails_its_own_check_and_no_other(conform, fault, failing):
    outcome = conform([fault], "--json")
    assert (outcome.code, results(outcome, "fail")) == (1, set(failing.split())), outcome.err


def test_a_server_that_refuses_everything_passes_nothing(conform):
    outcome = conform(["refuses everything"], "--json")
    assert results(outcome, "pass") == set()
    assert "lets nobody walk" in json.loads(outcome.out)["checks"][-1]["reason"]


@pytest.mark.parametrize(
    ("fault", "setting", "skipped"),
    [
        ("no SM_MOVEFAIL", "movement.step_ms=600", "true_position"),
        ("cuts corners", "movement.corner_cutting=true", "corners"),
        ("runs through players", 'movement.run_through=["players"]', "run_through_player"),
    ],
)
def test_what_the_world_allows_or_the_server_hides_is_skipped(conform, fault, setting, skipped):
    outcome = conform([fault], "--json", "--set", setting)
    assert (outcome.code, results(outcome, "skipped")) == (0, {skipped}), outcome.err


def test_a_failure_shows_its_rule_and_its_exchange_in_text_and_junit(conform):
    conform([], "--check=walls", "--junit=j.xml")  # which the next run replaces
    checks = "--check=stall", "--check=walls", "--check=corners", "--junit=j.xml"
    outcome = conform(["kicks for lag", "cuts corners"], *checks)
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert lines[0] == "pass walls A walk or a run into a wall is refused."
    assert lines[2].endswith("was accepted, though it cuts a wall's corner")
    assert "> CM_WALK x=" in lines[3]
    assert "< ACK good=True" in lines[4]
    assert lines[-1] == "1 passed, 2 failed, 0 skipped."
    assert "\x1b" not in outcome.out
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert "Out you go" in suite.find("testcase[@name='stall']/failure").text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--check=wall"], "there is no 'wall'"),
        (["--login=ann/secret"], "ACCOUNT/PASSWORD/CHARACTER"),
        (["--login=ann/secret/Ann"], "give it twice"),
        (["--dialect=mir3"], "protocol.dialect"),
        (["--junit=no/such/folder.xml"], "no/such/folder.xml"),
        (["--junit=notes.txt"], "did not write this file"),
        (["--world", DEFAULT_WORLD], "the map 'hall', which the world lacks"),
    ],
)
def test_a_mistake_gets_one_message(conform, arguments, named):
    Path("notes.txt").write_text("Run m2sim conform tomorrow.")
    outcome = conform([], *arguments)
    assert (outcome.code, named in outcome.err, outcome.out) == (2, True, "")
