"""The latest verdicts, in the form that other people's tests read."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from m2sim.terrain import Cell
from m2sim.world.commands import Command
from m2sim.world.events import Accused, Answered, Event

MAX_VERDICTS = 100_000  # beyond this the oldest are dropped


class VerdictRecord(NamedTuple):
    player: str
    target: Cell
    reason: str  # "accepted", or the reason for a rollback or kick, such as "blocked"
    kicked: bool


class VerdictLog:
    def __init__(self) -> None:
        self.latest: deque[VerdictRecord] = deque(maxlen=MAX_VERDICTS)

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        self.latest.extend(filter(None, map(record_of, events)))


def record_of(event: Event) -> VerdictRecord | None:
    if isinstance(event, Answered):
        return VerdictRecord(event.name, event.target, event.verdict.value, kicked=False)
    if isinstance(event, Accused) and (evidence := event.evidence).kicked:
        return VerdictRecord(evidence.player, evidence.target, evidence.reason, kicked=True)
    return None
