"""The latest verdicts, in the form that other people's tests read."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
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
    """It sees every move of a busy server, so it keeps the events and makes records when asked."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_VERDICTS)
        self._count = 0  # with those that were dropped

    @property
    def latest(self) -> list[VerdictRecord]:
        return self.after(0, MAX_VERDICTS)[0]

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        verdicts = [
            event
            for event in events
            if type(event) is Answered or (type(event) is Accused and event.evidence.kicked)
        ]
        self._events += verdicts
        self._count += len(verdicts)

    def after(self, count: int, limit: int) -> tuple[list[VerdictRecord], int]:
        """Up to `limit` verdicts that follow the first `count`, and the `count` to ask for next."""
        dropped = self._count - len(self._events)
        start = min(max(count, dropped), self._count) - dropped
        records = list(filter(None, map(record_of, islice(self._events, start, start + limit))))
        return records, dropped + start + len(records)


def record_of(event: Event) -> VerdictRecord | None:
    if isinstance(event, Answered):
        return VerdictRecord(event.name, event.target, event.verdict.value, kicked=False)
    if isinstance(event, Accused) and (evidence := event.evidence).kicked:
        return VerdictRecord(evidence.player, evidence.target, evidence.reason, kicked=True)
    return None
