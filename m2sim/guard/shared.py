"""What a session needs of the guard: the settings, the characters, and somewhere to report."""

from collections.abc import Callable
from itertools import count
from typing import Generic, TypeVar

from m2sim.dismissal import Dismissal
from m2sim.guard.characters import Characters
from m2sim.guard.counts import GuardCounts
from m2sim.guard.offences import Fault, Offence
from m2sim.relay.refusals import log
from m2sim.runtime.log_limit import LogLimit
from m2sim.settings.model import Settings

CallAt = Callable[[int, Callable[[int], None]], object]
Session = TypeVar("Session")


class Shared(Generic[Session]):
    """`on_offence` hears of each offence that is logged.

    `call_at(at_ms, call)` should run `call(now_ms)` then. Without it, held frames leave only one
    at each tick. `find_ban` and `is_exempt` take a name, an account and an address.
    """

    def __init__(
        self,
        settings: Settings,
        on_offence: Callable[[Offence], None] = lambda offence: None,
        call_at: CallAt = lambda at_ms, call: None,
    ) -> None:
        self.settings = settings
        self.on_offence, self.call_at = on_offence, call_at
        self.find_ban: Callable[[str, str, str], Dismissal | None] = lambda *_: None
        self.is_exempt: Callable[[str, str, str], bool] = lambda *_: False
        self.counts = GuardCounts()
        self.characters = Characters()
        self.sessions: dict[Session, None] = {}  # an ordered set, so that runs are repeatable
        self.busy: dict[Session, None] = {}  # those of them that need `tick`
        self.session_ids = count(1)
        self.ticked_ms = 0
        self._log_limit = LogLimit(log)  # for the lines that a stranger can cause

    def report(self, offence: Offence, now_ms: int) -> None:
        self.counts.offences[offence.reason] += 1
        kind = "unreadable clients" if offence.confirmed else "offences under unconfirmed logins"
        if offence.is_proved() or self._log_limit.allows(kind, now_ms):
            log.warning("offence, %s", offence.sentence(), extra={"fields": offence.fields()})
            self.on_offence(offence)

    def report_stranger(self, address: str, fault: Fault, now_ms: int) -> None:
        """It has sent what is not plain, and is not in the game."""
        if self.settings.guard.only_reports():
            if self._log_limit.allows("connections passed on unjudged", now_ms):
                log.info("passing %s on unjudged: %s", address, fault.value.en)
        elif self._log_limit.allows("closed, unreadable", now_ms):
            log.warning(
                "closed %s, unreadable: %s. If that is your players' own client, set guard.mode"
                " and guard.attack_mode to report.",
                address,
                fault.value.en,
            )
