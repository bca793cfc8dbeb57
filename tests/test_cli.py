import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from m2sim.cli import COMMANDS
from m2sim.formats.drawing import write_world


def run(*arguments, **options):
    command = [sys.executable, "-m", "m2sim", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    assert name in cli("--help").out
    assert cli(name, "-h").out.startswith(f"Usage: m2sim {name}")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["serv"], "no command 'serv'"),
        (["bot", "127.0.0..1:7200"], "no such host"),
        (["serve", "--port=99999"], "--port"),
        (["check", __file__], "is a file"),
        (["map", "diff", "nope", "maps"], "nope: No such file"),
    ],
)
def test_a_mistake_is_named(cli, arguments, words):
    outcome = cli(*arguments)
    assert outcome.code == 2
    assert words in outcome.err


def test_a_file_given_for_the_data_folder_is_named():
    assert "is a file" in run("serve", "--port=0", "--data", __file__).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_is_one_error():
    with Path("/dev/full").open("w") as full:
        result = run("config", stdout=full)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_a_chinese_name_is_escaped_where_the_output_cannot_hold_it(tmp_path):
    environ = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    added = run(
        "account",
        "add",
        "传奇",
        "--data",
        tmp_path,
        input="secret\n",
        env=environ,
        stdout=subprocess.PIPE,
    )
    listed = run("account", "list", "--data", tmp_path, env=environ, stdout=subprocess.PIPE)
    assert (added.returncode, listed.returncode) == (0, 0)
    assert r"\u4f20\u5947" in listed.stdout


def test_the_labs_cheats_outpace_a_pack_that_allows_quick_walks(cli, tmp_path):
    world = write_world(" ".join(["P" + "." * 39] * 40), tmp_path)
    (world / "!Setup.txt").write_text("[Setup]\nWalkIntervalTime=500\nRunIntervalTime=630\n")
    report = json.loads(cli("lab", "--hours=0", "--profile=lan", "--world", world, "--json").out)
    caught = {row["behaviour"]: row["caught"] for row in report["rows"]}
    assert (caught["speed_1.1x"], report["honest_kicks"]) == (1, 0)
