"""Accusing a player of speed. Nothing here slows anyone; that is `pacing`.

Every move that arrives adds most of a step to a *lead*, which time drains. A lead above the limit
means that the client's clock is fast. Lag must not look like that, and lag has a shape: silence,
then a burst. So silence earns *credit*, which pays only for moves that arrive in a burst and soon
expires. A client that is steadily fast is never silent, and one that saves up runs out.
"""

from collections import deque

from m2sim.settings.rules import AnticheatSettings

STOCK_STEP_MS = 600  # the pace of the stock client, whatever a server asks for
COST_PERCENT = 97  # forgives a clock that is up to 3% fast
FREEZE_CREDIT_LIFE_MS = 25_000  # outlasts a network stall that begins as our own freeze ends


class SpeedCheck:
    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        self._rules = rules
        self.last_move_ms = now_ms
        self._lead_ms = 0
        self._credits: deque[list[int]] = deque()  # [earned at, amount], oldest first
        self.credit_ms = 0
        self._freeze_credit_ms = 0
        self._freeze_ended_ms = 0

    def lead_ms(self, now_ms: int) -> int:
        return max(self._lead_ms - (now_ms - self.last_move_ms), 0)

    def count_move(self, now_ms: int, step_ms: int) -> int:
        """Account for a move that arrives now, and return the lead that it leaves."""
        # A server that wants slower steps than the stock client takes must pace it, not kick it.
        step_ms = min(step_ms, STOCK_STEP_MS)
        gap_ms = now_ms - self.last_move_ms
        self._earn(now_ms, gap_ms - self._lead_ms)
        owed_ms = step_ms * COST_PERCENT // 100
        if 2 * gap_ms <= step_ms:
            owed_ms = self._pay(owed_ms)
        owed_ms = self._pay_from_freeze(now_ms, owed_ms)
        lead_ms = self.lead_ms(now_ms) + owed_ms
        # The cap lets an offender who is not kicked recover as soon as they slow down.
        self._lead_ms = min(lead_ms, self._rules.max_lead_ms)
        self.last_move_ms = now_ms
        return lead_ms

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """The time that we stood still is owed to the player in full, however long it was."""
        self._freeze_credit_ms = self._freeze_credit_at(now_ms) + frozen_ms
        self._freeze_ended_ms = now_ms

    def _earn(self, now_ms: int, silence_ms: int) -> None:
        credits = self._credits
        while credits and now_ms - credits[0][0] > self._rules.credit_life_ms:
            self.credit_ms -= credits.popleft()[1]
        if silence_ms > 0:
            credits.append([now_ms, silence_ms])
            self.credit_ms += silence_ms
        while (excess_ms := self.credit_ms - self._rules.max_credit_ms) > 0:
            self._spend(0, excess_ms)

    def _pay(self, owed_ms: int) -> int:
        # Newest first, or a fast client could keep its savings young by spending the old ones.
        while owed_ms and self._credits:
            owed_ms -= self._spend(-1, owed_ms)
        return owed_ms

    def _spend(self, index: int, wanted_ms: int) -> int:
        credit = self._credits[index]
        spent_ms = min(credit[1], wanted_ms)
        credit[1] -= spent_ms
        self.credit_ms -= spent_ms
        if not credit[1]:
            del self._credits[index]
        return spent_ms

    def _freeze_credit_at(self, now_ms: int) -> int:
        return (
            self._freeze_credit_ms if now_ms - self._freeze_ended_ms <= FREEZE_CREDIT_LIFE_MS else 0
        )

    def _pay_from_freeze(self, now_ms: int, owed_ms: int) -> int:
        paid_ms = min(self._freeze_credit_at(now_ms), owed_ms)
        self._freeze_credit_ms -= paid_ms
        return owed_ms - paid_ms
