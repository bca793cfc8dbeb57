"""What all guarded connections share."""

from collections import Counter
from collections.abc import Callable

from m2sim.guard.budgets import Budgets
from m2sim.guard.offences import Offence
from m2sim.guard.session import GuardCounts, GuardSession
from m2sim.guard.streams import broadcast_filter
from m2sim.relay.refusals import LINES_PER_PERIOD, LOG_PERIOD_MS, log
from m2sim.settings import Settings


class Guard:
    """Call `tick` every TICK_MS. `on_offence` hears of each offence that is logged."""

    def __init__(
        self, settings: Settings, on_offence: Callable[[Offence], None] = lambda offence: None
    ) -> None:
        self.settings = settings
        self.counts = GuardCounts()
        # No session needs to hear of a read from the server that passes this.
        self.is_broadcast = broadcast_filter(with_answers=settings.guard.mode != "report")
        self.budgets = Budgets(settings.anticheat)
        self.unconfirmed_budgets = Budgets(settings.anticheat)
        self.busy: dict[GuardSession, None] = {}  # ordered sets, so that runs are repeatable
        self._sessions: dict[GuardSession, None] = {}
        self._on_offence = on_offence
        self._lines: Counter[str] = Counter()  # this period's, of kinds that anyone can cause
        self._period_ends_ms = 0

    def open(
        self,
        address: str,
        opened_ms: int,
        to_server: Callable[[bytes], object],
        to_client: Callable[[bytes], object],
        hang_up: Callable[[], object],
    ) -> GuardSession:
        session = GuardSession(self, address, opened_ms, to_server, to_client, hang_up)
        self._sessions[session] = None
        return session

    def close(self, session: GuardSession) -> None:
        """What it still holds is dropped."""
        del self._sessions[session]
        self.busy.pop(session, None)

    def tick(self, now_ms: int, frozen_ms: int = 0) -> None:
        if frozen_ms:
            self.excuse(now_ms, frozen_ms)
        for session in list(self.busy):
            if session in self.busy:
                session.tick(now_ms)
        if now_ms >= self._period_ends_ms:
            for kind, count in self._lines.items():
                if count > LINES_PER_PERIOD:
                    log.warning("%d more %s", count - LINES_PER_PERIOD, kind)
            self._lines.clear()
            self._period_ends_ms = now_ms + LOG_PERIOD_MS

    def excuse(self, now_ms: int, frozen_ms: int) -> None:
        """No client was read for this long."""
        for session in self._sessions:
            session.excuse(now_ms, frozen_ms)

    def report(self, offence: Offence) -> None:
        self.counts.offences[offence.reason] += 1
        if offence.confirmed or self._may_log("offences under logins that were not accepted"):
            log.warning("offence, %s", offence.sentence(), extra={"fields": offence._asdict()})
            self._on_offence(offence)

    def report_unjudged(self, address: str) -> None:
        self.counts.unjudged_connections += 1
        if self._may_log("connections passed on unjudged"):
            log.info("passing %s on unjudged: it did not begin with a login line", address)

    def _may_log(self, kind: str) -> bool:
        self._lines[kind] += 1
        return self._lines[kind] <= LINES_PER_PERIOD
