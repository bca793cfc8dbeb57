"""What all guarded connections share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from m2sim.guard.characters import Characters
from m2sim.guard.offences import Offence, Reason
from m2sim.guard.streams import broadcast_filter
from m2sim.relay.refusals import log
from m2sim.runtime.log_limit import LogLimit
from m2sim.settings.model import Settings


@dataclass(slots=True)
class GuardCounts:
    judged_connections: int = 0
    unjudged_connections: int = 0
    failed_dials: int = 0
    moves: int = 0
    held_moves: int = 0
    held_ms: int = 0
    refused_moves: int = 0
    kicks: int = 0
    offences: dict[Reason, int] = field(default_factory=lambda: {"speed": 0, "horse": 0})


class _Session(Protocol):
    def tick(self, now_ms: int) -> None: ...

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None: ...


class Guard:
    """Call `tick` every TICK_MS. `on_offence` hears of each offence that is logged."""

    def __init__(
        self, settings: Settings, on_offence: Callable[[Offence], None] = lambda offence: None
    ) -> None:
        self.settings = settings
        self.counts = GuardCounts()
        # No session needs to hear of a read from the server that passes this.
        self.is_broadcast = broadcast_filter(with_answers=settings.guard.mode != "report")
        self.characters = Characters(settings.anticheat)  # by name
        self.unconfirmed_characters = Characters(settings.anticheat)  # by name and address
        self.sessions: dict[_Session, None] = {}  # an ordered set, so that runs are repeatable
        self.busy: dict[_Session, None] = {}  # those of them that need `tick`
        self._on_offence = on_offence
        self._log_limit = LogLimit(log)  # for the lines that a stranger can cause

    def tick(self, now_ms: int, frozen_ms: int = 0) -> None:
        if frozen_ms:
            self.credit_freeze(now_ms, frozen_ms)
        for session in list(self.busy):
            if session in self.busy:
                session.tick(now_ms)
        self._log_limit.tick(now_ms)

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """No client was read for this long."""
        for session in self.sessions:
            session.credit_freeze(now_ms, frozen_ms)

    def report(self, offence: Offence, now_ms: int) -> None:
        self.counts.offences[offence.reason] += 1
        if offence.confirmed or self._log_limit.allows("offences under unconfirmed logins", now_ms):
            log.warning("offence, %s", offence.sentence(), extra={"fields": offence._asdict()})
            self._on_offence(offence)

    def report_unjudged(self, address: str, now_ms: int) -> None:
        self.counts.unjudged_connections += 1
        if self._log_limit.allows("connections passed on unjudged", now_ms):
            log.info("passing %s on unjudged: it did not begin with a login line", address)
