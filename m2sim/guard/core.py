"""The guard as its host sees it: time, and changes of settings, for all connections."""

from m2sim.guard.session import GuardSession
from m2sim.guard.shared import Shared
from m2sim.relay.refusals import PROBLEM_LOG_MS, log
from m2sim.settings.model import Settings

LOOK_MS = 2000  # how often we check that the clients are understood at all

_NOT_UNDERSTOOD = (
    "%d players, 0 moves understood: NOTHING IS GUARDED. Their client seems to have its own"
    " encoding or login line. Keep guard.mode and guard.attack_mode at report, since the other"
    " modes close what they cannot read. Check that the guard stands before the game gate, and"
    " see what the client sends with `m2sim proxy`."
)


class Guard(Shared[GuardSession]):
    """Call `tick` every TICK_MS."""

    _next_look_ms = _warned_ms = _warned_players = 0

    def tick(self, now_ms: int, frozen_ms: int = 0) -> None:
        # Several proxies may each report the same freeze.
        frozen_ms, self.ticked_ms = min(frozen_ms, now_ms - self.ticked_ms), now_ms
        if frozen_ms:
            self.credit_freeze(now_ms, frozen_ms)
        for session in list(self.busy):
            if session in self.busy:
                session.tick(now_ms)
        self._log_limit.tick(now_ms)
        if now_ms >= self._next_look_ms:
            self._next_look_ms = now_ms + LOOK_MS
            self._warn_if_nobody_is_understood(now_ms)

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """No client was read for this long."""
        for session in self.sessions:
            session.credit_freeze(now_ms, frozen_ms)

    def apply(self, settings: Settings, now_ms: int) -> None:
        """New modes, thresholds and exemptions, for those who are online too."""
        self.settings = settings
        for session in list(self.sessions):
            session.review(now_ms)

    def _warn_if_nobody_is_understood(self, now_ms: int) -> None:
        if any(it.judge.understood and not it.is_a_mystery() for it in self.sessions):
            return
        players = sum(it.is_a_mystery() for it in self.sessions)
        is_news = players >= 2 * self._warned_players or now_ms > self._warned_ms + PROBLEM_LOG_MS
        if players and is_news:
            self._warned_ms, self._warned_players = now_ms, players
            log.warning(_NOT_UNDERSTOOD, players)
