"""How fast a player was, for people to read. No verdict depends on it.

We see only when actions arrive, and a stall makes those behind it look as fast as you like. So the
figure is for a stretch that ends at the latest action and does not start inside such a pile. The
best is the shortest one that gained more than any lag could explain. Failing that, we take the one
that gained the most.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from m2sim.anticheat.evidence import PastAction
from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.guard.actions import ANIMATED, MOVES, Action

PILED_MS = 60  # actions this close together have probably waited somewhere

_SHORTEST_STRETCH_MS = 100  # so that actions which arrive together have a finite speed


class Timed(NamedTuple):
    """An action as one clock saw it."""

    action: Action
    cost_ms: int
    lead_ms: int  # below 0 it is credit

    def as_past(self) -> PastAction:
        it, leads_ms = self.action, (max(self.lead_ms, 0), max(-self.lead_ms, 0))
        return PastAction(it.arrived_ms, it.kind.verb, *it.cell(), it.verdict, *leads_ms)


class Stretch(NamedTuple):
    actions: int
    allowed_ms: int  # what an honest client takes for them
    took_ms: int

    @property
    def gain_ms(self) -> int:
        return self.allowed_ms - self.took_ms

    @property
    def speed(self) -> float:
        return round(self.allowed_ms / max(self.took_ms, _SHORTEST_STRETCH_MS), 2)


def on_clock(recent: Iterable[Action], clock: int, step_ms: int) -> list[Timed]:
    if clock == ANIMATED:
        return [Timed(it, it.animated_ms, it.animated_lead_ms) for it in recent if it.animated_ms]
    own = (it for it in recent if it.kind.clock == clock)
    return [Timed(it, step_ms if clock == MOVES else it.cost_ms, it.lead_ms) for it in own]


def fastest_stretch(timed: list[Timed], max_credit_ms: int) -> Stretch:
    stretches: list[Stretch] = []  # the shortest first
    whole = Stretch(0, 0, 0)
    for later, first in pairwise(reversed(timed)):
        took_ms = timed[-1].action.arrived_ms - first.action.arrived_ms
        whole = Stretch(whole.actions + 1, whole.allowed_ms + first.cost_ms, took_ms)
        if (
            first.lead_ms > max(later.lead_ms + first.cost_ms, 2 * STOCK_STEP_MS)
            and whole.gain_ms > 0
        ):
            # Well ahead before a silence, and further ahead since: that silence was a stall.
            stretches = [it for it in stretches if it.gain_ms > max_credit_ms]
        if later.action.arrived_ms - first.action.arrived_ms >= PILED_MS and whole.gain_ms > 0:
            stretches.append(whole)
    certain = (it for it in stretches if it.gain_ms > max_credit_ms)
    return next(certain, None) or max(stretches, key=lambda it: it.gain_ms, default=whole)
