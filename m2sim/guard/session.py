"""One guarded connection: who plays on it, and the verdict on each move.

Moves are judged when they arrive, so holding them cannot make anyone look faster.

Anyone can send a login line with another player's name. So a connection draws on the character's
budget only once the server has answered that login. Until then it has one that belongs to the name
and the address together, and can get nobody else accused or slowed.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from m2sim.guard.budgets import Budget, Budgets
from m2sim.guard.offences import Offence, Outcome, Reason
from m2sim.guard.pacer import ACK_WAIT_MS, FRAMES_PER_RELEASE, REFUSED, Pacer, PacerCounts
from m2sim.guard.streams import MOVES, PROBE, ClientStream, Login, ServerStream
from m2sim.language import Text
from m2sim.protocol import CM, SM, frame
from m2sim.protocol.messages import HEADER
from m2sim.relay.refusals import Refusal
from m2sim.settings import Settings

OFFENCE_MS = 60_000  # an offence covers this long, so that one cheat cannot fill the log
KICK_OFFENCE_MS = 10_000  # likewise for one who is kicked and dials again at once
MAP_CHANGE_MS = 100  # by which a change of map can cut the stock client's step short
MAX_PROBES = 64  # that await their echo

_WHOLE_FRAME_MS = 1000  # only a whole frame can be refused, so the start of one waits this long
_SHORTEST_STRETCH_MS = 100  # so that moves which arrive together have a finite speed
_HORSERUN = CM.HORSERUN.value
_STAR, _PLUS = PROBE[0], ord("+")
_SPEED_OUTCOMES: dict[str, Outcome] = {"report": "reported", "pace": "paced", "kick": "kicked"}
_KICKED = {
    "speed": Text(
        "Kicked (speed): you moved {speed:.2f} times as fast as the game allows.",
        "已被踢出 (speed)：你的移动速度是游戏允许的 {speed:.2f} 倍。",
    ),
    "horse": Text("Kicked (horse): you have no horse to ride.", "已被踢出 (horse)：你没有坐骑。"),
}


@dataclass(slots=True)
class GuardCounts(PacerCounts):
    moves: int = 0
    judged_connections: int = 0
    unjudged_connections: int = 0
    kicks: int = 0
    offences: dict[Reason, int] = field(default_factory=lambda: {"speed": 0, "horse": 0})


class SessionOwner(Protocol):
    settings: Settings
    counts: GuardCounts
    budgets: Budgets  # by character
    unconfirmed_budgets: Budgets  # by character and address
    busy: dict["GuardSession", None]  # those that need `tick`

    def report(self, offence: Offence) -> None: ...

    def report_unjudged(self, address: str) -> None: ...


class GuardSession:
    """Give it all that the client sends, and tell it of all that the client has been sent.

    It passes the former to `to_server`. `to_client` gets what it says itself, and `hang_up` is
    called when it ends the connection.
    """

    # Set by the login line
    _login: Login
    _budget: Budget

    def __init__(
        self,
        guard: SessionOwner,
        address: str,
        opened_ms: int,
        to_server: Callable[[bytes], object],
        to_client: Callable[[bytes], object],
        hang_up: Callable[[], object],
    ) -> None:
        self.to_server, self.to_client, self._hang_up = to_server, to_client, hang_up
        self._guard = guard
        self._address = address
        self._opened_ms = opened_ms
        self._settings = settings = guard.settings.guard
        self._rules = guard.settings.anticheat
        self._client = ClientStream()
        self._server: ServerStream | None = None  # from the login line on
        self._pacer = None if settings.mode == "report" else Pacer(self, guard.counts)
        self._refuses_horseless = settings.refuse_horseless and self._pacer is not None
        self._is_unjudged = self._is_confirmed = self._has_changed_map = False
        self._unconfirmed_moves = 0
        self._actor: int | None = None
        self._is_mounted = False
        self._may_ride_until_ms = -1  # the news of a dismount may be on its way
        self._probes_ms: deque[int] | None = deque()  # None once they prove to mean nothing
        self._farewell = ""  # set when it is kicked
        self._kicked_ms = 0
        self._on_drained: Callable[[], None] | None = None

    # What the client sends

    def from_client(self, data: bytes, now_ms: int) -> None:
        pacer = self._pacer
        if pacer is None:
            self.to_server(data)
        elif self._farewell:
            return
        was_behind = pacer and pacer.holds_a_frame()
        pieces = self._client.feed(data)
        if self._server is None:
            self._meet_player()
        for piece, kind in pieces:
            if _STAR in piece:
                self._take_echoes(piece.count(PROBE))
            if kind in MOVES:
                kind = self._judge(kind, now_ms)
            if self._farewell:
                return
            if pacer and len(pieces) == 1 and pacer.pass_at_once(piece, kind, now_ms):
                return
            if pacer:
                pacer.put(piece, kind, now_ms)
        if pacer and not was_behind:  # or else the next tick releases it, a few frames at a time
            self._release(pacer, now_ms, len(pacer.held))
        if pacer and pacer.held:
            self._guard.busy[self] = None
            self._check_backlog(pacer, now_ms)

    def _meet_player(self) -> None:
        if self._client.login:
            self._login = self._client.login
            self._server = ServerStream(self._login.dialect, with_answers=bool(self._pacer))
            key = self._login.key, self._address
            self._budget = self._guard.unconfirmed_budgets.open(key, self._opened_ms)
            self._guard.counts.judged_connections += 1
        elif self._client.is_foreign and not self._is_unjudged:
            self._is_unjudged = True
            self._guard.report_unjudged(self._address)

    def _take_echoes(self, count: int) -> None:
        """What follows the echo of a RunGate's probe was sent after that probe, however late it is.

        So the silence before the probe was no lag, and pays for no later move.
        """
        if not self._probes_ms or count > len(self._probes_ms):
            self._probes_ms = None  # this client sends them of its own accord
            return
        for _ in range(count):
            self._budget.speed.entered(self._probes_ms.popleft())

    def _judge(self, kind: int, now_ms: int) -> int:
        """Returns the kind as which the move goes to the pacer."""
        budget, step_ms = self._budget, self._settings.step_ms
        self._guard.counts.moves += 1
        budget.arrivals_ms.append(now_ms)
        if self._has_changed_map:
            step_ms, self._has_changed_map = max(step_ms - MAP_CHANGE_MS, 1), False
        if budget.speed.count_move(now_ms, step_ms) > self._rules.max_lead_ms:
            self._accuse("speed", _SPEED_OUTCOMES[self._settings.mode], now_ms)
        if kind != _HORSERUN or self._is_mounted or now_ms <= self._may_ride_until_ms:
            return kind
        if not (self._pacer and self._refuses_horseless):
            self._accuse("horse", "reported", now_ms)
            return kind
        # Once its start has been passed on, only the end of the connection can stop a frame.
        is_too_late = self._pacer.is_mid_frame and not self._pacer.holds_a_frame()
        self._accuse("horse", "kicked" if is_too_late else "refused", now_ms)
        return REFUSED

    def _accuse(self, reason: Reason, outcome: Outcome, now_ms: int) -> None:
        budget, step_ms = self._budget, self._settings.step_ms
        is_kick = outcome == "kicked"
        is_repeat = now_ms < budget.covered_until_ms.get((reason, outcome), now_ms)
        if self._farewell or (is_repeat and not is_kick):
            return
        steps, took_ms = budget.fastest_stretch(step_ms)
        speed = round(steps * step_ms / max(took_ms, _SHORTEST_STRETCH_MS), 2)
        if not is_repeat:
            covered_ms = KICK_OFFENCE_MS if is_kick else OFFENCE_MS
            budget.covered_until_ms[reason, outcome] = now_ms + covered_ms
            player = self._login.character, self._login.account, self._address, self._is_confirmed
            self._guard.report(Offence(reason, *player, speed, steps, took_ms / 1000, outcome))
        if is_kick:
            self._kick(_KICKED[reason](self._guard.settings.protocol.language, speed=speed), now_ms)

    # What the server sends

    def from_server(self, data: bytes, now_ms: int) -> None:
        if self._server is None:
            return
        for found in self._server.feed(data):
            if found[0] != _PLUS:
                self._take_message(found, now_ms)
            elif self._pacer:
                self._pacer.answered()
        if _STAR in data and self._probes_ms is not None and len(self._probes_ms) < MAX_PROBES:
            self._probes_ms.append(now_ms)

    def _take_message(self, header: bytes, now_ms: int) -> None:
        actor, ident, _, _, series = HEADER.unpack(self._login.dialect.decode(header))
        if ident == SM.FEATURECHANGED:
            if actor == self._actor:
                if self._is_mounted:
                    self._may_ride_until_ms = now_ms + self._rules.stale_ms
                self._is_mounted = bool(series & 0xFF)
        elif ident == SM.MOVEFAIL:
            if self._pacer:
                self._pacer.answered()
        elif ident == SM.SENDNOTICE:
            self._confirm(now_ms)
        else:
            self._confirm(now_ms)
            if self._actor is None:
                self._budget.speed.entered(now_ms)
            self._actor, self._has_changed_map = actor, ident == SM.CHANGEMAP

    def _confirm(self, now_ms: int) -> None:
        if not self._is_confirmed:
            self._is_confirmed = True
            self._budget = self._guard.budgets.open(self._login.key, now_ms)
            for _ in range(min(self._unconfirmed_moves, FRAMES_PER_RELEASE)):
                self._budget.pace.moved(now_ms, self._settings.step_ms, slowed=False)

    def may_interject(self) -> bool:
        return not (self._server and self._server.unfinished)

    # Holding and ending

    def try_move(self, now_ms: int) -> bool:
        if now_ms < self._budget.pace.ready_ms:
            return False
        if not self._is_confirmed:  # moves sent ahead of the server's answer count later too
            if (own := self._guard.budgets.find(self._login.key)) and now_ms < own.pace.ready_ms:
                return False
            self._unconfirmed_moves += 1
        self._budget.pace.moved(now_ms, self._settings.step_ms, slowed=False)
        return True

    def tick(self, now_ms: int) -> None:
        assert self._pacer
        if self._farewell:
            self._say_farewell(now_ms)
            return
        self._release(self._pacer, now_ms, FRAMES_PER_RELEASE)
        if not self._pacer.held:
            self._guard.busy.pop(self, None)
            if self._on_drained:
                self._on_drained()

    def call_when_drained(self, call: Callable[[], None]) -> None:
        """Call it once nothing is held."""
        if self in self._guard.busy:
            self._on_drained = call
        else:
            call()

    def excuse(self, now_ms: int, frozen_ms: int) -> None:
        """The client was not read for this long, through no fault of its own."""
        if self._server:
            self._budget.speed.credit_freeze(now_ms, frozen_ms)
        if self._may_ride_until_ms >= now_ms - frozen_ms:
            self._may_ride_until_ms += frozen_ms
        if self._pacer:
            self._pacer.excuse(frozen_ms)

    def _release(self, pacer: Pacer, now_ms: int, most_frames: int) -> None:
        wait_ms = _WHOLE_FRAME_MS if self._refuses_horseless and self._server else 0
        pacer.release(now_ms, most_frames, whole_frames_for_ms=wait_ms)

    def _check_backlog(self, pacer: Pacer, now_ms: int) -> None:
        limits, language = self._guard.settings.gate, self._guard.settings.protocol.language
        if len(pacer.held) > limits.max_burst_frames or pacer.held_bytes > limits.max_queued_bytes:
            self._kick(Refusal.FRAME_RATE.message(language), now_ms)

    def _kick(self, text: str, now_ms: int) -> None:
        self._farewell, self._kicked_ms = text, now_ms
        self._guard.counts.kicks += 1
        self._guard.busy[self] = None
        self._say_farewell(now_ms)

    def _say_farewell(self, now_ms: int) -> None:
        if self.may_interject():
            self.to_client(b"".join(map(frame, self._login.dialect.farewell(self._farewell))))
        elif now_ms - self._kicked_ms < ACK_WAIT_MS:
            return
        self._guard.busy.pop(self, None)
        self._hang_up()
