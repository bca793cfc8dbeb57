"""The lab with a user's own network, behaviour and threshold."""

import json
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from m2sim.lab.plans import hours_of, plan_trials
from m2sim.lab.profiles import PROFILES, outside_promise
from m2sim.settings.lab import Profile
from m2sim.settings.loading import load_settings
from m2sim.settings.model import Settings

TRAIN = "[lab.profiles.train]\nround_trip_ms = 400\njitter_ms = 150\nstall_ms = 25000\n"
HEAD = "from m2sim.lab import Behaviour\nclass Mine(Behaviour):\n"


@pytest.fixture(autouse=True)
def quick_trials(monkeypatch, only_cheats, short_rounds, tmp_path):
    short_rounds(60)
    only_cheats("idle_then_sprint")
    monkeypatch.chdir(tmp_path)


def test_a_kick_on_the_users_network_comes_with_a_command_that_explains_just_that_trial(cli):
    Path("my net.toml").write_text(TRAIN)
    first = cli("lab", "--config=my net.toml", "--profile=train", "--players=2", "--hours=0.2")
    assert first.code == 1
    assert "train is outside the promise: it delays data by up to 25350 ms" in first.out
    assert "confidence" not in first.out
    kicks = re.findall(r"trial 1, at (\d+) ms: (\S+):", first.err)
    again = cli(*shlex.split(first.err.splitlines()[-1].partition("m2sim ")[2]))
    explained = re.findall(r"'(\S+)' was kicked for speed, ([\d.]+) s into", again.out)
    assert explained == [(name, f"{int(at_ms) / 1000:.1f}") for at_ms, name in kicks] != []
    assert "P player" in again.out


@pytest.mark.parametrize("hours", [0, 2, 17.3, 100, 1005])
@pytest.mark.parametrize("players", [None, 1, 3])
@pytest.mark.parametrize("modes", [("",), ("report", "pace", "kick")], ids=["m2", "guard"])
def test_the_flags_of_a_rerun_give_the_same_plan(hours, players, modes):
    plans = plan_trials(list(PROFILES.values()), hours, 7, players, modes=modes)
    assert sum(plan.rounds * plan.players for plan in plans) / 60 >= hours
    for plan in (plans[0], plans[-1]):
        again = plan_trials([plan.profile], hours_of(plan), 7, plan.players, plan.number, modes)
        assert again == [plan]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"round_trip_ms": 500, "jitter_ms": 200, "stall_ms": 10_000, "drift": 0.01}, ""),
        ({"round_trip_ms": 3000}, ""),
        ({"round_trip_ms": 3000, "ramp_ms": 9000}, "10500 ms"),
        ({"drift": 0.05}, "5%"),
        ({"m2_freeze_ms": 200_000}, "dropped at 180000"),
    ],
)
def test_the_promise_covers_a_profile_or_says_why_not(fields, reason):
    said = outside_promise(Profile("mine", **fields), Settings())
    assert reason in said
    assert bool(said) == bool(reason)


def test_a_link_too_narrow_for_its_traffic_is_found_to_be_outside_the_promise(cli):
    narrow = "--set=lab.profiles.modem.up_bytes_per_s=20"
    outcome = cli("lab", narrow, "--profile=modem", "--players=2", "--hours=0", "--json")
    assert "it delays data" in json.loads(outcome.out)["outside_promise"]["modem"]


def test_set_changes_one_figure_of_a_profile_in_the_file():
    Path("my.toml").write_text(TRAIN)
    settings = load_settings(Path("my.toml"), ["lab.profiles.train.stall_ms=5"], {})
    assert settings.lab.profiles == {"train": Profile("train", 400, 150, stall_ms=5)}


def test_a_sweep_sets_honest_kicks_against_the_time_to_catch_a_cheat(cli):
    common = ("lab", "--profile=worst", "--players=4", "--hours=0")
    sweep = (*common, "--sweep=anticheat.max_credit_ms=2000, 12000")
    outcome = cli(*sweep, "--json", "--plot=sweep.png")
    strict, lax = json.loads(outcome.out)["sweep"]
    assert (outcome.code, strict["value"], lax["value"]) == (0, 2000, 12000)
    assert strict["honest_kicks"] > lax["honest_kicks"] == 0
    times_s = [each["cheats"]["idle_then_sprint"]["median_catch_s"] for each in (strict, lax)]
    assert times_s[0] < times_s[1]
    assert "--set anticheat.max_credit_ms=2000" in strict["rerun"][0]
    alone = cli(*common, "--set=anticheat.max_credit_ms=12000", "--json")
    assert {"value": 12000, **json.loads(alone.out)} == lax
    assert len(Image.open("sweep.png").getcolors(1 << 16)) > 3
    assert re.search(rf"honest kicks +{strict['honest_kicks']} +0", cli(*sweep).out)


def test_the_manuals_cheat_is_caught_and_its_honest_client_is_not(cli, short_rounds):
    short_rounds(90)
    manual = (Path(__file__).parents[2] / "docs/lab.md").read_text()
    Path("mine.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    outcome = cli(
        "lab", "--behaviour=mine.py", "--profile=mobile", "--players=3", "--hours=0", "--json"
    )
    rows = {row["behaviour"]: row for row in json.loads(outcome.out)["rows"]}
    assert (outcome.code, rows["Sprinter"]["caught"], rows["MyClient"]["honest"]) == (0, 1, True)
    assert rows["MyClient"]["moves"] > 100


def test_a_client_that_calls_itself_honest_but_is_too_fast_fails_the_run(cli):
    body = " is_honest = True\n def play(self, now_ms):\n  self.wander()\n  return 400\n"
    Path("mine.py").write_text(HEAD + body)
    outcome = cli("lab", "--behaviour=mine.py:Mine", "--profile=lan", "--players=1", "--hours=0")
    assert outcome.code == 1
    assert "Mine-2: One move every 600 ms" in outcome.err
    assert "--behaviour mine.py:Mine" in outcome.err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", "mine.py, line 1: invalid syntax"),
        ("import absent_module", "mine.py, line 1: ModuleNotFoundError"),
        (HEAD + " def paly(self, now_ms): pass", "has no class that derives"),
        (HEAD + " def play(self, now_ms):\n  return 1 / 0", "mine.py, line 4: ZeroDivisionError"),
        (HEAD + " def play(self, now_ms):\n  self.send_move('a', 2)", "mine.py, line 4: TypeError"),
        (HEAD + " def play(self, now_ms):\n  self.wander()", "Mine.play returned None"),
        (HEAD + " def __init__(self, x): pass\n def play(self, t): pass", "mine.py: TypeError"),
        (HEAD.replace("Mine", "stock") + " def play(self, t): pass", "already a behaviour stock"),
    ],
)
def test_a_mistake_in_a_behaviour_is_named(cli, source, message):
    Path("mine.py").write_text(source)
    outcome = cli("lab", "--behaviour=mine.py", "--profile=lan")
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.parametrize(
    ("flag", "toml", "message"),
    [
        ("--profile=wifi", TRAIN, "there is no 'wifi'. Use one of lan, "),
        (
            "--seed=1",
            TRAIN + "stal_ms = 5",
            "my.toml: unknown setting 'lab.profiles.train.stal_ms'",
        ),
        ("--seed=1", TRAIN + "ramp_ms = -1", "my.toml: lab.profiles.train.ramp_ms cannot be -1"),
        ("--seed=1", TRAIN + "ramp_ms = true", "lab.profiles.train.ramp_ms cannot be True"),
        ("--seed=1", "[lab.profiles]\nstall_ms = 5", "must stand in a table [lab.profiles.NAME]"),
        ("--seed=1", "[lab.profiles.worst]", "a built-in profile has that name"),
        ("--sweep=anticheat.max_lead_ms", "", "write it as KEY=A,B,C"),
        ("--sweep=max_lead_ms=1,2", "", "Did you mean anticheat.max_lead_ms?"),
        ("--sweep=anticheat.max_lead_ms=900,x", "", "--sweep: anticheat.max_lead_ms cannot be 'x'"),
        ("--sweep=m2.tick_ms=10,20", "", "has no effect in the lab"),
        ("--guard --sweep=monsters.sight=1,2", "", "has no effect in the lab"),
        ("--guard --sweep=guard.mode=pace,kick", "", "tries every guard.mode"),
        ("--guard --world=.", "", "has no maps"),
        ("--behaviour=absent.py", "", "absent.py: No such file"),
        ("--plot=my.toml", "# mine", "my.toml"),
        ("--plot=absent/lab.png", "", "there is no folder absent"),
    ],
)
def test_a_mistake_in_the_question_is_named(cli, flag, toml, message):
    Path("my.toml").write_text(toml)
    outcome = cli("lab", "--config=my.toml", *flag.split())
    assert outcome.code == 2
    assert message in outcome.err
