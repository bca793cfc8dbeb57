"""From a broken rule to an offence: its outcome, its figures, and whether it is news.

One offence covers a minute, so that a cheat cannot fill the record. Within that minute it is
reported again only if it has clearly become worse.
"""

from m2sim.anticheat.evidence import Evidence
from m2sim.guard.actions import ANIMATED, MOVES
from m2sim.guard.characters import Character, Cover
from m2sim.guard.figures import Timed, fastest_stretch, on_clock
from m2sim.guard.judge import REASONS
from m2sim.guard.offences import Fault, Offence, Outcome, Reason
from m2sim.settings.guard import GuardSettings
from m2sim.settings.model import Settings

OFFENCE_MS = 60_000
KICK_OFFENCE_MS = 10_000  # likewise for one who is kicked and dials again at once
LOOK_AGAIN_MS = 5000
WORSE, WORSE_AGAIN = 1.2, 1.05  # the first figure is from few actions, and so is rough
HORSE_SPEED = 1.5  # 3 cells for a run's 2

_OUTCOMES: dict[str, Outcome] = {"report": "reported", "pace": "paced", "kick": "kicked"}


def outcome_of(reason: Reason, settings: GuardSettings) -> Outcome:
    match reason:
        case "speed":
            return _OUTCOMES[settings.mode]
        case "horse" if settings.mode == "report":
            return "reported"
        case "horse":
            return "refused" if settings.refuse_horseless else "paced"
        case "unreadable":
            return "reported" if settings.only_reports() else "kicked"
    return _OUTCOMES[settings.attack_mode]


def without_echoes(broken: list[Reason], settings: GuardSettings) -> list[Reason]:
    """Whoever outruns one clock outruns that of all actions too. That is no second offence,
    unless its mode goes further."""
    order = list(_OUTCOMES.values()).index
    first, is_timed = broken[0], broken[0] in REASONS[:ANIMATED]
    if is_timed and order(outcome_of(first, settings)) >= order(outcome_of("actions", settings)):
        return [reason for reason in broken if reason != "actions"]
    return broken


class Accuser:
    """For one offence by this character, now."""

    def __init__(self, character: Character, settings: Settings, now_ms: int) -> None:
        self._character, self._settings, self._now_ms = character, settings, now_ms

    def accuse(
        self, reason: Reason, *, confirmed: bool, fault: Fault | None = None
    ) -> tuple[Offence | None, bool]:
        """The offence, and whether it is news. One that is no news is made only for a kick."""
        now_ms, covers = self._now_ms, self._character.covers
        outcome = outcome_of(reason, self._settings.guard)
        cover = covers.get((reason, outcome))
        if not cover or now_ms >= cover.until_ms:
            offence = self._offence(reason, outcome, confirmed, fault)
            until_ms = now_ms + (KICK_OFFENCE_MS if outcome == "kicked" else OFFENCE_MS)
            worse_speed = (offence.speed or 0) * WORSE
            covers[reason, outcome] = Cover(until_ms, now_ms + LOOK_AGAIN_MS, worse_speed)
            if reason in REASONS:
                self._character.tally("mode" if reason == "speed" else "attack_mode").offences += 1
            return offence, True
        if outcome == "kicked":
            return self._offence(reason, outcome, confirmed, fault), False
        if reason in REASONS and now_ms >= cover.next_look_ms:
            cover.next_look_ms = now_ms + LOOK_AGAIN_MS
            credit_ms = self._settings.anticheat.max_credit_ms
            stretch = fastest_stretch(self._timed(REASONS.index(reason)), credit_ms)
            if stretch.gain_ms > credit_ms and stretch.speed > cover.worse_speed:
                cover.worse_speed = stretch.speed * WORSE_AGAIN
                return self._offence(reason, outcome, confirmed, fault), True
        return None, False

    def _timed(self, clock: int) -> list[Timed]:
        return on_clock(self._character.recent, clock, self._settings.guard.step_ms)

    def _offence(
        self, reason: Reason, outcome: Outcome, confirmed: bool, fault: Fault | None
    ) -> Offence:
        it, rules = self._character, self._settings.anticheat
        word = fault.name.lower() if fault else ""
        offence = Offence(reason, it.name, it.account, it.address, confirmed, None, 0, 0, outcome)
        clock, figures = ANIMATED, {word: 1} if word else {}
        if reason == "horse":
            clock, seconds = MOVES, self._settings.guard.step_ms / 1000
            offence = offence._replace(speed=HORSE_SPEED, steps=1, seconds=seconds)
        elif reason in REASONS:
            timed = self._timed(clock := REASONS.index(reason))
            stretch, (_, cost_ms, lead_ms) = fastest_stretch(timed, rules.max_credit_ms), timed[-1]
            seconds = stretch.took_ms / 1000
            offence = offence._replace(speed=stretch.speed, steps=stretch.actions, seconds=seconds)
            figures = {
                "lead_ms": lead_ms,
                "limit_ms": it.budget.speed.limit_ms(0 if clock == MOVES else cost_ms),
                "credit_ms": 0,
                "max_credit_ms": rules.max_credit_ms,
                "step_ms": cost_ms,
                "count": stretch.actions,
                "span_ms": stretch.took_ms,
                "allowed_ms": stretch.allowed_ms,
            }
        offence = offence._replace(fault=word)
        evidence = self.evidence(reason, offence.rule("en"), outcome == "kicked", clock, figures)
        return offence._replace(evidence=evidence)

    def evidence(
        self,
        reason: str,
        rule: str,
        kicked: bool = True,
        clock: int = ANIMATED,
        figures: dict[str, int] | None = None,
    ) -> Evidence:
        moves = self._timed(MOVES)
        cell = moves[-1].action.cell() if moves else (0, 0)
        return Evidence(
            at_ms=self._now_ms,
            player=self._character.name,
            reason=reason,
            kicked=kicked,
            map="",
            cell=cell,
            target=cell,
            rule=rule,
            figures=figures or {},
            recent=[it.as_past() for it in self._timed(clock)],
            sketch=[],
        )
