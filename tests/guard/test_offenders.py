"""`m2sim offenders` on records, logs and recordings."""

import json
from pathlib import Path

import pytest

from m2sim.cli import main
from m2sim.protocol.recording import Segment
from tests.gate.wire import login, walk

OFFENCE = {
    "time": "2026-03-01T20:15:00+08:00",
    "reason": "speed",
    "character": "快腿",
    "account": "fast",
    "address": "203.0.113.9",
    "confirmed": True,
    "speed": 1.5,
    "steps": 9,
    "seconds": 3.6,
    "outcome": "reported",
}


def offenders(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["offenders", "--json", *map(str, arguments)])
    out, errors = capsys.readouterr()
    return stop.value.code, out and json.loads(out)["offenders"], errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_log_reads_like_a_record_and_a_torn_line_is_named(tmp_path, capsys, encoding):
    forged = OFFENCE | {"confirmed": False, "speed": 9}
    lines = [{"logger": "gate", "message": "guarding"}, forged, forged, OFFENCE]
    text = "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines) + '\r\n{"ti'
    (log := tmp_path / "log").write_bytes(text.encode(encoding))
    code, rows, errors = offenders(capsys, log)
    assert [(it["character"], it["confirmed"], it["offences"]) for it in rows] == [
        ("快腿", True, 1),
        ("快腿", False, 2),
    ]
    assert (code, "the first is 8" in errors) == (0, True)


def test_a_recording_is_judged_under_the_settings_given(tmp_path, capsys):
    sent = [login("Ann"), *map(walk, range(40))]
    segments = [Segment(n * 0.4, 1, 7200, "c2s", data) for n, data in enumerate(sent)]
    (file := tmp_path / "traffic").write_text("\n".join(it.to_line() for it in segments))
    [row] = offenders(capsys, file)[1]
    assert (row["character"], row["top_speed"]) == ("Ann", 1.5)
    assert offenders(capsys, file, "--set=guard.step_ms=400")[1] == []


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (None, "cannot read"),
        (b"12:00:00 WARNING gate: offence, speed", "line 1: this is not a guard's record"),
        (b'{"t": 1, "conn": 1}', "line 1 of the recording"),
        (b"\xff\xfe\x00", "not a guard's record"),
        (b"[" * 100_000, "not a guard's record"),
    ],
    ids=["missing", "text log", "recording", "binary", "nested"],
)
def test_a_file_that_is_neither_gets_one_line(tmp_path, capsys, content, named):
    if content:
        (tmp_path / "file").write_bytes(content)
    code, _, errors = offenders(capsys, tmp_path / "file")
    assert (code, errors.count("\n"), named in errors) == (2, 1, True)


RECORDED_CHEATS = {
    "alternate-hit-kinds": ("Hitkin86a", "blows"),
    "alternate-hit-longhit": ("Hitlon87a", "blows"),
    "alternate-walk-run": ("Alt83a", "speed"),
    "bypass-broken-header": ("Stale92a", "unreadable"),
    "bypass-decoy-dialect": ("Dialpi90ar", "speed"),
    "bypass-padded-login": ("Padpil91a", "speed"),
    "clock-1.25x": ("R12581a", "speed"),
    "decoy-name": ("Name93a", "speed"),
    "horse-on-foot": ("Horse84a", "horse"),
}


def test_each_recorded_cheat_is_named_and_nobody_else(shared, capsys):
    for path in (shared / "data/captures").glob("*.jsonl"):
        rows = offenders(capsys, path)[1]
        if cheat := RECORDED_CHEATS.get(path.stem.removeprefix("script_delphi-m2_")):
            assert [(it["character"], cheat[1] in it["reasons"]) for it in rows] == [
                (cheat[0], True)
            ]
        else:
            assert rows == [], path.name


@pytest.mark.parametrize(("version", "reason"), [(1, "horse"), (2, "blows")])
def test_a_record_of_each_version_reads_whole(capsys, version, reason):
    code, rows, errors = offenders(capsys, Path(__file__).with_name(f"version-{version}.jsonl"))
    assert [(it["character"], it["reasons"], it["addresses"]) for it in rows] == [
        ("快腿", {"speed": 1, reason: 1}, ["203.0.113.9"])
    ]
    assert (code, errors) == (0, "")


def test_a_data_folder_stands_for_its_record_and_the_older_part(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("m2gate-data")).mkdir()
    for name in "offences.jsonl", "offences.jsonl.1":
        (folder / name).write_text(json.dumps(OFFENCE))
    for arguments in [folder], []:
        assert [it["offences"] for it in offenders(capsys, *arguments)[1]] == [2]
