import pytest

from m2sim.lab import host, plans, trial
from m2sim.lab.guard_host import GuardHost
from m2sim.lab.m2_host import M2Host


@pytest.fixture
def only_cheats(monkeypatch):
    """only_cheats("flood") leaves the others out of this test's trials, which saves time."""

    def keep(*names):
        for kind in M2Host, GuardHost:
            monkeypatch.setattr(
                kind, "cheats", {n: c for n, c in kind.cheats.items() if n in names}
            )

    return keep


@pytest.fixture
def short_rounds(monkeypatch):
    """short_rounds(20) makes each round of this test's trials last 20 s."""

    def shorten(seconds):
        for module in plans, host, trial:
            monkeypatch.setattr(module, "ROUND_MS", seconds * 1000)

    return shorten
