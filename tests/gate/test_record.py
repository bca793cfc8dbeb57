"""The guard's record file."""

import json
import os

import pytest

from gate import reporting
from m2sim.guard import Offence

OFFENCE = Offence("speed", "Bob", "bob", "203.0.113.9", True, 2.0, 6, 1.8, "reported")


@pytest.fixture
def path(tmp_path):
    umask = os.umask(0o022)
    yield tmp_path / "offences.jsonl"
    os.umask(umask)


def test_only_its_owner_can_read_the_record_or_the_one_that_follows_it(path, monkeypatch):
    record = reporting.Record(path)
    with monkeypatch.context() as patch:
        patch.setattr(reporting, "MAX_RECORD_BYTES", 1)
        record.add(OFFENCE)
    record.add(OFFENCE)
    assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600, 0o600]


def test_a_failed_write_is_logged_once_and_its_torn_line_spoils_no_other(path, caplog):
    record = reporting.Record(path)
    path.unlink()
    path.mkdir()
    for _ in range(3):
        record.add(OFFENCE)
    assert [message.startswith(f"cannot write {path}") for message in caplog.messages] == [True]
    path.rmdir()
    path.write_text('{"time": "20')
    record.add(OFFENCE)
    assert json.loads(path.read_text().splitlines()[1])["character"] == "Bob"


def test_names_are_readable_but_cannot_steer_a_terminal(path):
    reporting.Record(path).add(OFFENCE._replace(character="快腿\x1b\x9b"))
    assert '"快腿\\u001b\\u009b"' in path.read_text("utf-8")


def test_unproved_offences_cannot_wash_out_the_real_ones(path, monkeypatch):
    monkeypatch.setattr(reporting, "MAX_RECORD_BYTES", 4000)
    record = reporting.Record(path)
    record.add(OFFENCE)
    for _ in range(100):
        record.add(OFFENCE._replace(character="Forged", confirmed=False))
        record.add(OFFENCE._replace(character="Odd", reason="unreadable"))
    assert list(path.parent.iterdir()) == [path]
    assert json.loads(path.read_text().splitlines()[0])["character"] == "Bob"
