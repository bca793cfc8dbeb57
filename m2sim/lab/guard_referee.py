"""Keeps the score at the guard: what the server took of each player, and when it was let through.

Only the stand-in can say what a frame was, and it may read long after the guard wrote, or read two
connections of one player in either order. So each frame gets a line in the player's ledger as the
guard writes it, the stand-in fills that in, and the ledgers are added up when the trial is over.
"""

import zlib
from collections import defaultdict, deque
from dataclasses import dataclass

from m2sim.lab.clock import Clock
from m2sim.lab.referee import FAST_CLOCK, MAX_STEPS_AHEAD, Referee
from m2sim.lab.stand_in import Header, Login
from m2sim.lab.stand_in_m2 import StandInM2, is_skill
from m2sim.lab.stock import ANIMATIONS_MS, BLOWS_MS, MOVES, TURN_MS
from m2sim.protocol import CM

HORSELESS_STEPS = 1.5

_OWN_REFUSAL = b"#+FAIL/!"  # the server's acks have a tick, and the guard's have none


@dataclass(slots=True)
class _Line:
    at_ms: int
    steps: float = 0
    blow_ms: int = 0  # each of these is what an honest client would have had to wait
    spell_ms: int = 0
    animation_ms: int = 0  # below 0 for a refusal, which cuts an animation short


class GuardReferee(Referee):
    def __init__(self, clock: Clock, step_ms: int, *, is_paced: bool, paces_attacks: bool) -> None:
        super().__init__(clock, step_ms, is_paced=is_paced)
        self._paces_attacks = paces_attacks
        self.ledgers: dict[str, list[_Line]] = defaultdict(list)  # by the player's name

    def add_up(self) -> None:
        for name, lines in self.ledgers.items():
            for line in lines:
                if line.steps:
                    self.count_steps(name, line.steps, line.at_ms)
            if any(line.blow_ms or line.spell_ms for line in lines):
                self._check_attacks(name, lines)
        self.ledgers.clear()

    def _check_attacks(self, name: str, lines: list[_Line]) -> None:
        blow_ms, spell_ms = max(it.blow_ms for it in lines), max(it.spell_ms for it in lines)
        clocks = {
            "blows": (blow_ms, [(it.at_ms, it.blow_ms) for it in lines]),
            "spells": (spell_ms, [(it.at_ms, it.spell_ms) for it in lines]),
            "actions": (ANIMATIONS_MS[CM.RUN], [(it.at_ms, it.animation_ms) for it in lines]),
        }
        tally = self.tallies[name]
        for unit, (unit_ms, costs) in clocks.items():
            lead_ms, at_ms = _longest_lead(costs)
            ahead = lead_ms / unit_ms if unit_ms else 0
            tally.blows_ahead = max(tally.blows_ahead, ahead)
            if self._paces_attacks and ahead > MAX_STEPS_AHEAD + 1e-9:
                self.fail(f"{name} got {ahead:.2f} {unit} ahead of a fast clock", at_ms)


def _longest_lead(costs: list[tuple[int, int]]) -> tuple[float, int]:
    """From each action's time and cost: the most ms ahead of a fast clock, and when that was."""
    longest, lead_ms, last_ms = (0.0, 0), 0.0, 0
    for at_ms, cost_ms in costs:
        lead_ms = max(max(lead_ms - (at_ms - last_ms) * FAST_CLOCK, 0) + cost_ms, 0)
        longest, last_ms = max(longest, (lead_ms, at_ms)), at_ms
    return longest


class Tap:
    """Watches one connection on both sides of the guard."""

    def __init__(
        self,
        referee: GuardReferee,
        clock: Clock,
        name: str,
        *,
        is_honest: bool,
        must_not_wait: bool,
    ) -> None:
        self._referee = referee
        self._clock = clock
        self._name = name
        self._is_honest = is_honest
        self._must_not_wait = must_not_wait
        self._ledger = referee.ledgers[name]
        self._unread: deque[_Line] = deque()  # by the stand-in
        self._unfinished_answer = b""
        self._unpassed_bytes = self._sent_sum = self._passed_sum = self._sent_ms = 0

    def client_sent(self, data: bytes) -> None:
        if not self._unpassed_bytes:
            self._sent_ms = self._clock.now_ms
        self._unpassed_bytes += len(data)
        self._sent_sum = zlib.crc32(data, self._sent_sum)

    def guard_passed(self, data: bytes) -> None:
        now_ms = self._clock.now_ms
        self._unpassed_bytes -= len(data)
        self._passed_sum = zlib.crc32(data, self._passed_sum)
        if self._is_honest and not self._unpassed_bytes and self._passed_sum != self._sent_sum:
            self._referee.fail(f"{self._name}: the guard changed a byte")
        if self._must_not_wait and now_ms > self._sent_ms:
            self._must_not_wait = False  # say it once
            self._referee.fail(f"{self._name} was slowed by {now_ms - self._sent_ms} ms")
        for _ in range(data.count(b"!")):
            self._ledger.append(line := _Line(now_ms))
            self._unread.append(line)

    def server_took(self, message: Login | Header | None, m2: StandInM2) -> None:
        """Call it for each `!`, with what the frame was to the server."""
        line = self._unread.popleft()
        if not (m2.is_playing and isinstance(message, Header)):
            return
        kind = message.ident
        if kind in MOVES:
            line.steps = HORSELESS_STEPS if kind == CM.HORSERUN and not m2.has_had_horse else 1
        elif kind in BLOWS_MS or kind == CM.SPELL:
            self._referee.tallies[self._name].moves += 1  # since refusals count for these too
        if self._is_honest:  # their fitness changes, and they learn of it late
            return
        if kind in BLOWS_MS:
            line.blow_ms = m2.fitness.blow_ms()
        elif kind == CM.SPELL:
            line.spell_ms = m2.fitness.spell_ms
        if (line.steps or line.blow_ms or line.spell_ms) and not is_skill(message):
            line.animation_ms = ANIMATIONS_MS[kind]

    def server_said(self, data: bytes) -> None:
        if not self._is_honest:
            heard = self._unfinished_answer + data.replace(b"*", b"")
            whole, _, self._unfinished_answer = heard.rpartition(b"!")
            if count := whole.count(b"#+FAIL"):
                self._ledger.append(_Line(self._clock.now_ms, animation_ms=-count * TURN_MS))

    def guard_answered(self, data: bytes) -> None:
        for _ in range(data.count(_OWN_REFUSAL)):
            self._referee.count_move(self._name, accepted=False)
