"""One connection's actions on the clocks of its character.

| Clock    | Its mode      | What an action costs on it                                    |
| moves    | `mode`        | A step. A horse run on foot is paced as a step and a half     |
| blows    | `attack_mode` | The time from blow to blow that the server has told           |
| spells   | `attack_mode` | The time from spell to spell that the server has told         |
| animated | `attack_mode` | The least time of its animation, which a refusal gives back   |

The last one is there because a client plays one animation at a time, so a blow between two runs is
not free. Actions are counted when they arrive, and paced when they leave. The paces run in `report`
mode too, without holding anything, so that an operator can see whom they would hold.
"""

from collections import deque

from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.guard.actions import ANIMATED, BLOWS, HORSE_RUN, LONGEST_ANIMATION_MS, MOVES, Action
from m2sim.guard.characters import Character
from m2sim.guard.counts import GAP_BIN_MS, LONGEST_GAP_MS, GuardCounts
from m2sim.guard.offences import Reason
from m2sim.guard.told import ENTRY_MS, Told
from m2sim.relay.clock import TICK_MS
from m2sim.settings.guard import GuardSettings

REMEMBERED_ACTIONS = 16  # that were passed on, for a refund or for a late charge
MOST_CUT_MS = 32 * LONGEST_ANIMATION_MS
REASONS: tuple[Reason, ...] = "speed", "blows", "spells", "actions"  # by clock


class Judge:
    __slots__ = (
        "_counts",
        "_cut_ms",
        "_cut_until_ms",
        "_early",
        "_latest_ms",
        "_passed",
        "awaits_character",
        "character",
        "claimed",
        "is_exempt",
        "settings",
        "told",
        "understood",
    )

    def __init__(self, settings: GuardSettings, counts: GuardCounts, own: Character) -> None:
        self.settings = settings
        self.character = own
        self.claimed: Character | None = None  # the one that an unconfirmed login names
        self.told = Told()
        self.is_exempt = False
        self.awaits_character = False
        self.understood = 0  # actions
        self._counts = counts
        self._cut_ms = self._cut_until_ms = 0  # see `cut_short`
        self._latest_ms: list[int | None] = [None, None]  # of a move, and of a blow
        self._passed: deque[Action] = deque(maxlen=REMEMBERED_ACTIONS)
        self._early: Action | None = None  # the latest that was tallied

    def confirm(self, character: Character, now_ms: int) -> None:
        """From now on it draws on this budget, which also pays for what has passed already."""
        self.character, self.claimed, self.awaits_character = character, None, False
        character.budget.entered(now_ms)
        for action in self._passed:
            if action.kind.clock is not None:
                character.budget.clocks[action.kind.clock].pace.moved(now_ms, action.cost_ms)

    def enter_game(self, now_ms: int) -> None:
        self.character.budget.entered(now_ms)
        self.told.entered_ms = now_ms

    def count(self, action: Action) -> list[Reason]:
        """Account for an action that has arrived. Returns the rules that it breaks."""
        kind, now_ms, budget = action.kind, action.arrived_ms, self.character.budget
        clock, least_ms = kind.clock, kind.least_ms
        broken: list[Reason] = []
        self.understood += 1
        self.character.recent.append(action)
        if clock == MOVES:
            self._counts.moves += 1
            self._count_gap(self._counts.move_gaps, MOVES, now_ms)
            action.cost_ms = step_ms = self.settings.step_ms
            least_ms = step_ms if step_ms < least_ms else least_ms
            if budget.count_move(now_ms, step_ms):
                broken.append("speed")
            if kind is HORSE_RUN and self.told.on_foot.at(now_ms):
                action.cost_ms = step_ms * 3 // 2
                broken.append("horse")
        elif clock is not None:
            self._counts.attacks += 1
            if clock == BLOWS:
                self._count_gap(self._counts.blow_gaps, BLOWS, now_ms)
            action.cost_ms = self._attack_ms(clock, now_ms)
            if budget.clocks[clock].speed.count(now_ms, action.cost_ms):
                broken.append(REASONS[clock])
        if clock is not None:
            speed = budget.clocks[clock].speed
            action.lead_ms = speed.lead_ms or -speed.credit_ms
        if least_ms:
            if self._cut_ms and now_ms <= self._cut_until_ms:
                self._cut_ms -= budget.actions.speed.forgive(now_ms, self._cut_ms)
            if budget.count_action(now_ms, least_ms):
                broken.append(REASONS[ANIMATED])
            speed, action.animated_ms = budget.actions.speed, least_ms
            action.animated_lead_ms = speed.lead_ms or -speed.credit_ms
        return [] if self.is_exempt else broken

    def _attack_ms(self, clock: int, now_ms: int) -> int:
        return (self.told.blow_ms if clock == BLOWS else self.told.spell_ms).at(now_ms)

    def _count_gap(self, histogram: list[int], clock: int, now_ms: int) -> None:
        latest_ms, self._latest_ms[clock] = self._latest_ms[clock], now_ms
        if latest_ms is not None and not self.claimed and self.character.account:
            gap_ms = now_ms - latest_ms
            histogram[gap_ms // GAP_BIN_MS if gap_ms < LONGEST_GAP_MS else -1] += 1

    def paces(self, action: Action) -> bool:
        """Whether the modes let us hold it."""
        moves_too = action.kind.clock == MOVES and self.settings.mode != "report"
        return not self.is_exempt and (moves_too or self.settings.attack_mode != "report")

    def hold_until(self, action: Action, now_ms: int) -> int:
        """When to ask again, or 0 if it passes now, in which case it has been charged."""
        if self.awaits_character and self.paces(action):
            # The server would keep it and run it on entry, and we do not yet know whom to charge.
            return now_ms + TICK_MS
        budget, clock, cost_ms = self.character.budget, action.kind.clock, action.cost_ms
        own_ms = animated_ms = 0
        if clock and action.arrived_ms <= self.told.entered_ms + ENTRY_MS:
            cost_ms = max(cost_ms, self._attack_ms(clock, now_ms))  # it was priced by a guess
        if clock is not None:
            unit_ms = self.settings.step_ms if clock == MOVES else cost_ms
            own_ms = budget.clocks[clock].pace.due_ms(cost_ms, unit_ms)
            if self.claimed:  # it keeps to that pace too, but spends none of it yet
                own_ms = max(
                    own_ms, self.claimed.budget.clocks[clock].pace.due_ms(cost_ms, unit_ms)
                )
        if action.animated_ms:
            animated_ms = budget.actions.pace.due_ms(action.animated_ms, STOCK_STEP_MS)
        if own_ms > now_ms or animated_ms > now_ms:
            dues_ms = (own_ms, animated_ms) if clock == MOVES else (0, max(own_ms, animated_ms))
            if due_ms := self._enforced_ms(action, *dues_ms, now_ms):
                return due_ms
        if clock is not None and own_ms <= now_ms:
            budget.clocks[clock].pace.moved(now_ms, cost_ms)
        if action.animated_ms:
            if animated_ms <= now_ms:
                budget.actions.pace.moved(now_ms, action.animated_ms)
            self._passed.append(action)
        return 0

    def _enforced_ms(self, action: Action, move_ms: int, attack_ms: int, now_ms: int) -> int:
        """Tally an early action. Returns when it is due under the modes that hold, or 0."""
        if self.is_exempt:
            return 0
        is_new, self._early, enforced_ms = action is not self._early, action, 0
        for setting, due_ms in ("mode", move_ms), ("attack_mode", attack_ms):
            if due_ms > now_ms:
                tally = self.character.tally(setting)
                tally.early += is_new
                tally.longest_wait_ms = max(tally.longest_wait_ms, due_ms - action.arrived_ms)
                if getattr(self.settings, setting) != "report":
                    enforced_ms = max(enforced_ms, due_ms)
        return enforced_ms

    def refused_by_server(self, now_ms: int) -> None:
        """With the button held, the client tries again 50 ms later."""
        self.cut_short(now_ms)
        if self._passed:
            self.character.budget.actions.pace.refund(self._passed.pop().animated_ms)

    def cut_short(self, now_ms: int) -> None:
        """A refusal ends whichever animation runs when the client hears of it.

        Lag hides from us which one that is. So the longest one's time is set aside, and pays for
        any lead until the client has surely heard.
        """
        cut_ms = self._cut_ms if now_ms <= self._cut_until_ms else 0
        self._cut_ms = min(cut_ms + LONGEST_ANIMATION_MS, MOST_CUT_MS)
        self._cut_until_ms = now_ms + self.character.budget.speed.rules.stale_ms

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        self.character.budget.credit_freeze(now_ms, frozen_ms)
        self.told.credit_freeze(now_ms, frozen_ms)
        self._cut_until_ms += frozen_ms
