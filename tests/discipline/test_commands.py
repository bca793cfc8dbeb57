"""`m2sim ban` and the other commands, on either host's folder."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from m2sim.anticheat.evidence import Evidence, PastAction
from m2sim.storage.database import Database
from m2sim.storage.history import KickRecord

WITHOUT_NUMPY = (
    "import sys; sys.modules.update(numpy=None, numba=None); from m2sim.cli import main; main()"
)
# As 4aa3382 wrote it.
RECORD = (
    '{"time": "2026-03-08T21:02:00+08:00", "reason": "speed", "character": "\\u5feb\\u817f",'
    ' "account": "bob", "address": "203.0.113.9", "confirmed": true, "speed": 2.0, "steps": 6,'
    ' "seconds": 1.8, "outcome": "reported"}\n'
)


@pytest.fixture(autouse=True)
def guards_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recent = [PastAction(9_000_000 + ms, "horse run", 0, 0, "passed", ms, 0) for ms in (0, 300)]
    evidence = Evidence(9_000_300, "Bob", "speed", False, "", (0, 0), (0, 0), "No.", {}, recent, [])
    with closing(Database(Path("m2gate-data"))) as database:
        database.add_kicks([KickRecord(1, 1e9, 7, "bob", True, "203.0.113.9", "", evidence)], 9)


def test_the_guards_folder_is_the_default_only_where_m2_has_none(cli):
    assert cli("ban", "add", "--character", "Bob").code == 0
    assert cli("backup", "copy").code == cli("restore", "copy").code == 0
    assert "character Bob" in cli("ban", "list").out
    Database(Path("m2sim-data")).close()
    listed = cli("ban", "list")
    assert (listed.out, "--data m2gate-data" in listed.err) == ("No ban is in force.\n", True)


def test_an_offence_at_the_guard_is_explained_with_no_place(cli):
    first, _, rule, _, _, _, last = cli("explain", "Bob").out.splitlines()
    assert (first, rule) == ("'Bob' was accused, but not kicked, for speed.", "No.")
    assert " ".join(last.split()) == "0.30 s 300 ms horse run passed 300 ms 0 ms"


def test_an_address_typed_as_a_name_is_refused(cli):
    refused = cli("ban", "add", "--character", "192.0.2.7")
    assert (refused.code, "looks like an address" in refused.err) == (2, True)
    assert cli("ban", "list").out == "No ban is in force.\n"


def test_lifting_a_ban_names_the_one_that_still_holds_and_the_log_is_searched(cli):
    for address in "192.0.2.7", "192.0.2.*", "10.0.0.1":
        cli("ban", "add", "--address", address)
    assert cli("ban", "lift", "1").out.splitlines()[1:] == [
        "Ban 2 still holds: address 192.0.2.0/24"
    ]
    assert len(cli("ban", "log", "--search", "192.0.2.7").out.splitlines()) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("ban add --account bob", "account bob"),
        ("explain", "Bob"),
        ("offenders record", "快腿"),
        ("backup copy", "Copied"),
    ],
)
def test_they_run_without_numpy(command, said):
    Path("record").write_text(RECORD)
    arguments = [sys.executable, "-X", "utf8", "-c", WITHOUT_NUMPY, *command.split()]
    assert said in subprocess.check_output(arguments, encoding="utf-8")
