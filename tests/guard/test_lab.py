import json

import pytest

from m2sim.anticheat import pacing
from m2sim.cli import main


def lab(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["lab", "--guard", "--hours=0", "--json", *arguments])
    return stop.value.code, json.loads(capsys.readouterr().out)


def test_nobody_honest_is_accused_and_pacing_holds_every_cheat(capsys):
    code, report = lab(capsys, "--profile=broadband", "--set=guard.refuse_horseless=true")
    assert (code, report["honest_accused"], report["problems"]) == (0, 0, [])
    assert 4 < report["most_steps_ahead"] <= 5
    unpaced = {row["behaviour"]: row for row in report["rows"] if row["mode"] == "report"}
    assert unpaced["alternating"]["steps_ahead"] > 50
    assert all(bool(row["accused"]) != row["honest"] for row in unpaced.values())


def test_the_lab_notices_a_rule_too_strict_and_a_pace_too_lax(capsys, monkeypatch):
    monkeypatch.setattr(pacing, "BURST_STEPS", 7)
    code, report = lab(capsys, "--profile=worst", "--set=anticheat.max_credit_ms=0")
    assert (code, report["honest_accused"] > 0, report["most_steps_ahead"] > 5) == (1, True, True)
