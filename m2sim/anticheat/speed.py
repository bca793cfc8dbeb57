"""Accusing a player of speed. Nothing here slows anyone; that is `pacing`.

An honest client sends its moves at least a step apart, but we see only when they arrive. A delay
that shrinks brings them closer together, all at once or over minutes, so no gap and no rate proves
anything. What a delay cannot do is deliver a move before it was sent.

So we keep one time: the earliest at which an honest client could have finished the moves that have
arrived. Each move adds a step to it. If that time lies in the future, the distance is the *lead*,
and a lead above the limit means a fast clock. If it lies in the past, the distance is *credit*:
moves that may still be on their way. Credit is capped at the longest delay that we excuse, or an
hour of standing still would pay for an hour of cheating.

Our own backlog is no fault of the player's network, so it is excused on top of that cap.
"""

from m2sim.settings.rules import AnticheatSettings

STOCK_STEP_MS = 600  # the pace of the stock client, whatever a server asks for
COST_PERCENT = 97  # forgives a clock that is up to 3% fast
FREEZE_CREDIT_LIFE_MS = 25_000  # outlasts a network stall that begins as our own freeze ends


class SpeedCheck:
    __slots__ = ("_earliest_ms", "_freezes", "_rules", "credit_ms", "last_move_ms")

    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        self._rules = rules
        self._earliest_ms = self.last_move_ms = now_ms
        self._freezes: list[tuple[int, int]] = []  # (began, ended), those still excused
        self.credit_ms = 0  # as the last move left it

    def lead_ms(self, now_ms: int) -> int:
        return max(self._earliest_ms - now_ms, 0)

    def entered(self, now_ms: int) -> None:
        """A new connection has no moves on their way, so it keeps the lead but not the credit."""
        self._earliest_ms = max(self._earliest_ms, now_ms)

    def count_move(self, now_ms: int, step_ms: int) -> int:
        """Account for a move that arrives now, and return the lead that it leaves."""
        # The move may have waited for us since then, and on its network for the cap before that.
        reached_us_ms = self._backlog_began_ms(now_ms) if self._freezes else now_ms
        sent_ms = max(self._earliest_ms, reached_us_ms - self._rules.max_credit_ms)
        # A server that wants slower steps than the stock client takes must pace it, not kick it.
        lead_ms = sent_ms + min(step_ms, STOCK_STEP_MS) * COST_PERCENT // 100 - now_ms
        # The cap lets an offender who is not kicked recover as soon as they slow down.
        self._earliest_ms = now_ms + min(lead_ms, self._rules.max_lead_ms)
        self.last_move_ms = now_ms
        self.credit_ms = max(-lead_ms, 0)
        return max(lead_ms, 0)

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """Moves that come soon may have waited for us this long, however long that is."""
        began_ms = now_ms - frozen_ms
        self._forget_freezes(began_ms)
        self._freezes.append((began_ms, now_ms))

    def _backlog_began_ms(self, now_ms: int) -> int:
        self._forget_freezes(now_ms)
        return min(self._freezes)[0] if self._freezes else now_ms

    def _forget_freezes(self, now_ms: int) -> None:
        while self._freezes and now_ms - self._freezes[0][1] > FREEZE_CREDIT_LIFE_MS:
            del self._freezes[0]
