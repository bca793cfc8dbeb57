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


class Freezes(list[tuple[int, int]]):
    """When each of our own freezes that is still excused began and ended."""

    __slots__ = ()

    def add(self, began_ms: int, ended_ms: int) -> None:
        self.backlog_began_ms(began_ms)
        self.append((began_ms, ended_ms))

    def backlog_began_ms(self, now_ms: int) -> int:
        """Since when what arrives now may have waited for us. Old freezes are forgotten."""
        while self and now_ms - self[0][1] > FREEZE_CREDIT_LIFE_MS:
            del self[0]
        return min(min(self)[0], now_ms) if self else now_ms


class SpeedCheck:
    """Times one kind of action. `lead_ms` and `credit_ms` are as the latest one left them."""

    __slots__ = ("_earliest_ms", "_freezes", "credit_ms", "lead_ms", "rules")

    def __init__(self, rules: AnticheatSettings, freezes: Freezes, now_ms: int) -> None:
        self.rules = rules
        self._freezes = freezes
        self._earliest_ms = now_ms
        self.lead_ms = self.credit_ms = 0

    def count(self, now_ms: int, cost_ms: int) -> bool:
        """An action arrives that takes an honest client `cost_ms`. True if it is over the limit."""
        # It may have waited for us, and on its network for as long as the cap before that.
        reached_us_ms = self._freezes.backlog_began_ms(now_ms) if self._freezes else now_ms
        sent_ms = reached_us_ms - self.rules.max_credit_ms
        if sent_ms < self._earliest_ms:  # `max` is slow, and every move comes this way
            sent_ms = self._earliest_ms
        lead_ms = sent_ms + cost_ms * COST_PERCENT // 100 - now_ms
        self.lead_ms, self.credit_ms = (lead_ms, 0) if lead_ms > 0 else (0, -lead_ms)
        limit_ms = self.rules.max_lead_ms
        if cost_ms > STOCK_STEP_MS:
            limit_ms = self.limit_ms(cost_ms)
        # Keeping no more than the limit lets an offender recover as soon as they slow down.
        self._earliest_ms = now_ms + (limit_ms if lead_ms > limit_ms else lead_ms)
        return lead_ms > limit_ms

    def limit_ms(self, cost_ms: int) -> int:
        """An honest action leads by its own time on arrival, so a long one gets more room."""
        return self.rules.max_lead_ms + max(cost_ms - STOCK_STEP_MS, 0)

    def forgive(self, now_ms: int, most_ms: int) -> int:
        """Take up to this much off the lead, which gives no credit. Returns how much that was."""
        forgiven_ms = min(self.lead_left_ms(now_ms), most_ms)
        self._earliest_ms -= forgiven_ms
        return forgiven_ms

    def lead_left_ms(self, now_ms: int) -> int:
        return max(self._earliest_ms - now_ms, 0)

    def drop_credit(self, now_ms: int) -> None:
        self._earliest_ms = max(self._earliest_ms, now_ms)
