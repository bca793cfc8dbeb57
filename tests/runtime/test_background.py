"""Logging and writing that no player waits for."""

import logging
import threading

import pytest

from m2sim.runtime import background, logs

log = logging.getLogger("gate.test")


def test_a_writer_that_hangs_holds_nobody_up_and_its_queue_is_bounded(monkeypatch, caplog):
    monkeypatch.setattr(background, "MAX_WAITING", 3)
    began, may_go, written = threading.Event(), threading.Event(), []

    def write(item):
        began.set()
        may_go.wait()
        written.append(item)

    writer = background.Background(write, "numbers")
    for number in range(10):
        writer.put(number)
        began.wait()
    may_go.set()
    assert (writer.finish(), written) == (True, [0, 1, 2, 3])
    assert caplog.messages == ["left out 6 numbers, because writing them was too slow"]


def test_the_log_file_rotates_and_only_its_owner_reads_it(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LOG_FILE_BYTES", 100)
    with logs.logging_in_background(tmp_path / "log", "text"):
        for number in range(20):
            log.warning("快腿 %d\nforged", number)
    files = sorted(tmp_path.iterdir())
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * (1 + logs.OLD_LOG_FILES)
    assert files[0].read_text("utf-8").endswith("快腿 19\\nforged\n")


def test_a_full_disk_is_reported_once(tmp_path, caplog):
    if not (full := tmp_path.joinpath("/dev/full")).exists():
        pytest.skip("no /dev/full")
    with logs.logging_in_background(full, "text"):
        for _ in range(5):
            log.warning("a line")
    assert sum("cannot write /dev/full" in message for message in caplog.messages) == 1
