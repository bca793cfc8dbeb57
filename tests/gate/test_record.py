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
