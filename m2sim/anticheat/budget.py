"""All that the speed rule keeps for one character, at our own M2 or at the guard.

A host keeps a budget for longer than a connection, so that reconnecting sheds nothing. It calls
`count_move` when a move arrives, holds the move until `pace.ready_ms`, and calls `pace.moved` once
the move has run. Moves are counted on arrival, so holding them cannot make anyone look faster.
"""

from m2sim.anticheat.pacing import Pace
from m2sim.anticheat.speed import STOCK_STEP_MS, Freezes, SpeedCheck
from m2sim.settings.rules import AnticheatSettings

MAP_CHANGE_MS = 100  # by which a change of map can cut the stock client's step short


class Budget:
    __slots__ = ("_freezes", "_has_changed_map", "pace", "speed")

    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        self._freezes = Freezes()
        self._has_changed_map = False
        self.speed = SpeedCheck(rules, self._freezes, now_ms)
        self.pace = Pace()

    def count_move(self, now_ms: int, step_ms: int) -> bool:
        """Account for a move that arrives now. True if it shows a fast clock."""
        # A server that wants slower steps than the stock client takes must pace it, not kick it.
        cost_ms = step_ms if step_ms < STOCK_STEP_MS else STOCK_STEP_MS
        if self._has_changed_map:
            cost_ms, self._has_changed_map = max(cost_ms - MAP_CHANGE_MS, 1), False
        return self.speed.count(now_ms, cost_ms)

    def changed_map(self) -> None:
        """By a portal or a teleport. The next move may come early, but is paced as a full step."""
        self._has_changed_map = True

    def entered(self, now_ms: int) -> None:
        """Nothing sent before `now_ms` is still on its way: the lead stays, and the credit goes."""
        self.speed.drop_credit(now_ms)

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """Moves that come soon may have waited for us this long, however long that is."""
        self._freezes.add(now_ms - frozen_ms, now_ms)


class Clock:
    """Times one kind of action: `speed` accuses, and `pace` slows down."""

    __slots__ = ("pace", "speed")

    def __init__(self, speed: SpeedCheck, pace: Pace) -> None:
        self.speed, self.pace = speed, pace


class FullBudget(Budget):
    """For a host that also times blows, spells, and all animated actions together."""

    __slots__ = ("_may_hurry", "actions", "clocks")

    def __init__(self, rules: AnticheatSettings, now_ms: int) -> None:
        super().__init__(rules, now_ms)
        blows, spells, self.actions = (
            Clock(SpeedCheck(rules, self._freezes, now_ms), Pace()) for _ in range(3)
        )
        self.clocks = Clock(self.speed, self.pace), blows, spells, self.actions
        self._may_hurry = False

    def count_action(self, now_ms: int, least_ms: int) -> bool:
        """As `count_move`, on the clock of all animated actions."""
        if self._may_hurry:
            least_ms, self._may_hurry = max(least_ms - MAP_CHANGE_MS, 1), False
        return self.actions.speed.count(now_ms, least_ms)

    def changed_map(self) -> None:
        self._has_changed_map = self._may_hurry = True

    def entered(self, now_ms: int) -> None:
        for clock in self.clocks:
            clock.speed.drop_credit(now_ms)

    def follow(self, rules: AnticheatSettings) -> None:
        for clock in self.clocks:
            clock.speed.rules = rules
