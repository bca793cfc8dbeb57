"""One guarded connection: who plays on it, and the verdict on each move. See `phases` first."""

import math
from collections import deque
from collections.abc import Callable

from m2sim.guard.characters import Character
from m2sim.guard.core import Guard
from m2sim.guard.offences import Offence, Outcome, Reason
from m2sim.guard.pacer import ACK_WAIT_MS, FRAMES_PER_RELEASE, REFUSED, Pacer, Write
from m2sim.guard.phases import ENDED, JUDGED, TRANSITIONS, Cue, Phase
from m2sim.guard.streams import MOVES, PROBE, ClientStream, Login, ServerStream
from m2sim.protocol import CM, SM, frame
from m2sim.protocol.messages import HEADER
from m2sim.relay.refusals import Refusal

OFFENCE_MS = 60_000  # an offence covers this long, so that one cheat cannot fill the log
KICK_OFFENCE_MS = 10_000  # likewise for one who is kicked and dials again at once
MAX_PROBES = 64  # that await their echo

_WHOLE_FRAME_MS = 1000  # only a whole frame can be refused, so the start of one waits this long
_SHORTEST_STRETCH_MS = 100  # so that moves which arrive together have a finite speed
_SPEED_OUTCOMES: dict[str, Outcome] = {"report": "reported", "pace": "paced", "kick": "kicked"}
# Every move meets these, and looking up an enum's member is slow.
_HORSERUN, _UNCONFIRMED, _STAR, _PLUS = CM.HORSERUN.value, Phase.UNCONFIRMED, PROBE[0], ord("+")


class GuardSession:
    """Give it all that the client sends, and tell it of all that the client has been sent.

    It passes the former to `to_server`. `to_client` gets what it says itself, and `hang_up` is
    called when it ends the connection. Call `close` when that has ended, for whatever reason.
    """

    # From UNCONFIRMED on
    _login: Login
    _server: ServerStream
    _character: Character
    # In KICKED
    _farewell: str
    _hang_up_ms: int

    def __init__(
        self,
        guard: Guard,
        address: str,
        opened_ms: int,
        to_server: Write,
        to_client: Write,
        hang_up: Callable[[], object],
    ) -> None:
        self.phase = Phase.OPENED
        self._to_server, self._to_client, self._hang_up = to_server, to_client, hang_up
        self._guard, self._address, self._opened_ms = guard, address, opened_ms
        self._settings = settings = guard.settings.guard
        self._client = ClientStream()
        pacer = Pacer(to_server, to_client, self._try_move, self._may_interject, guard.counts)
        self._pacer = None if settings.mode == "report" else pacer
        self._unconfirmed_moves = 0
        self._actor: int | None = None
        self._may_ride_until_ms: float = -1  # infinite while the server shows a horse
        self._probes_ms: deque[int] | None = deque()  # None if the client's echoes are not real
        self._on_drained: Callable[[], None] | None = None
        guard.sessions[self] = None

    def _advance(self, cue: Cue, now_ms: int) -> None:
        """Follow the table, and do what entering the new phase takes."""
        if (phase := TRANSITIONS[self.phase].get(cue)) is None:
            return
        self.phase, guard = phase, self._guard
        match phase:
            case Phase.UNJUDGED:
                guard.report_unjudged(self._address, now_ms)
            case Phase.UNCONFIRMED:
                guard.counts.judged_connections += 1
                self._server = ServerStream(self._login.dialect, with_answers=bool(self._pacer))
                key = self._login.key, self._address
                self._character = guard.unconfirmed_characters.open(key, self._opened_ms)
            case Phase.CONFIRMED:
                self._character = guard.characters.open(self._login.key, now_ms)
                for _ in range(min(self._unconfirmed_moves, FRAMES_PER_RELEASE)):
                    self._character.budget.pace.moved(now_ms, self._settings.step_ms)
            case Phase.PLAYING:
                self._character.budget.entered(now_ms)
            case Phase.KICKED:
                guard.counts.kicks += 1
                guard.busy[self] = None
                self._hang_up_ms = now_ms + ACK_WAIT_MS
                self._say_farewell(now_ms)

    def close(self) -> None:
        """What it still holds is dropped."""
        self.phase = Phase.CLOSED
        self._guard.sessions.pop(self, None)
        self._guard.busy.pop(self, None)

    # What the client sends

    def from_client(self, data: bytes, now_ms: int) -> None:
        if self.phase in ENDED:
            return
        if (pacer := self._pacer) is None:
            self._to_server(data)
        was_behind = pacer and pacer.holds_a_frame()
        pieces = self._client.feed(data)
        if self.phase not in JUDGED:
            if self._client.login:
                self._login = self._client.login
                self._advance(Cue.LOGIN_LINE, now_ms)
            elif self._client.is_foreign:
                self._advance(Cue.OTHER_BYTES, now_ms)
        for piece, kind in pieces:
            if _STAR in piece:
                self._take_echoes(piece.count(PROBE))
            if kind in MOVES and self.phase in JUDGED:
                kind = self._judge(kind, now_ms)
            if self.phase in ENDED:
                return
            if pacer and len(pieces) == 1 and pacer.try_pass(piece, kind, now_ms):
                return
            if pacer:
                pacer.put(piece, kind, now_ms)
        if pacer and not was_behind:  # or else the next tick releases it, a few frames at a time
            self._release(pacer, now_ms, len(pacer.held))
        if pacer and pacer.held and self.phase not in ENDED:
            self._guard.busy[self] = None
            self._check_backlog(pacer, now_ms)

    def _take_echoes(self, count: int) -> None:
        """What follows the echo of a RunGate's probe was sent after that probe, however late it is.

        So the silence before the probe was no lag, and pays for no later move.
        """
        if not self._probes_ms or count > len(self._probes_ms):
            self._probes_ms = None  # this client sends them of its own accord
            return
        for _ in range(count):
            self._character.budget.entered(self._probes_ms.popleft())

    def _judge(self, kind: int, now_ms: int) -> int:
        """Returns the kind as which the move goes to the pacer."""
        self._guard.counts.moves += 1
        self._character.arrivals_ms.append(now_ms)
        if self._character.budget.count_move(now_ms, self._settings.step_ms):
            self._accuse("speed", _SPEED_OUTCOMES[self._settings.mode], now_ms)
        if kind != _HORSERUN or now_ms <= self._may_ride_until_ms or self.phase in ENDED:
            return kind
        if not (self._pacer and self._settings.refuse_horseless):
            self._accuse("horse", "reported", now_ms)
            return kind
        # Once its start has been passed on, only the end of the connection can stop a frame.
        is_too_late = self._pacer.is_mid_frame and not self._pacer.holds_a_frame()
        self._accuse("horse", "kicked" if is_too_late else "refused", now_ms)
        return REFUSED

    def _accuse(self, reason: Reason, outcome: Outcome, now_ms: int) -> None:
        character, step_ms, is_kick = self._character, self._settings.step_ms, outcome == "kicked"
        is_repeat = now_ms < character.covered_until_ms.get((reason, outcome), now_ms)
        if is_repeat and not is_kick:
            return
        steps, took_ms = character.fastest_stretch(step_ms)
        speed = round(steps * step_ms / max(took_ms, _SHORTEST_STRETCH_MS), 2)
        who = self._login.character, self._login.account, self._address
        is_confirmed = self.phase is not _UNCONFIRMED
        offence = Offence(reason, *who, is_confirmed, speed, steps, took_ms / 1000, outcome)
        if not is_repeat:
            covered_ms = KICK_OFFENCE_MS if is_kick else OFFENCE_MS
            character.covered_until_ms[reason, outcome] = now_ms + covered_ms
            self._guard.report(offence, now_ms)
        if is_kick:
            self._kick(offence.farewell(self._guard.settings.protocol.language), now_ms)

    # What the server sends

    def from_server(self, data: bytes, now_ms: int) -> None:
        if self.phase not in JUDGED and self.phase is not Phase.KICKED:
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
        match ident:
            case SM.FEATURECHANGED if actor == self._actor:
                # After a dismount the client rides on until it hears, which lag can delay.
                heard_ms = now_ms + self._guard.settings.anticheat.stale_ms
                on_foot_ms = min(self._may_ride_until_ms, heard_ms)
                self._may_ride_until_ms = math.inf if series & 0xFF else on_foot_ms
            case SM.MOVEFAIL if self._pacer:
                self._pacer.answered()
            case SM.SENDNOTICE:
                self._advance(Cue.ACCEPTED, now_ms)
            case SM.NEWMAP | SM.LOGON | SM.CHANGEMAP:
                self._actor = actor
                self._advance(Cue.ACCEPTED, now_ms)
                self._advance(Cue.PLACED, now_ms)
                if ident == SM.CHANGEMAP:
                    self._character.budget.changed_map()

    def _may_interject(self) -> bool:
        return not self._server.unfinished

    # Holding and ending

    def _try_move(self, now_ms: int) -> bool:
        pace = self._character.budget.pace
        if now_ms < pace.ready_ms:
            return False
        if self.phase is _UNCONFIRMED:  # it keeps to the character's pace too, and is charged later
            named = self._guard.characters.find(self._login.key)
            if named and now_ms < named.budget.pace.ready_ms:
                return False
            self._unconfirmed_moves += 1
        pace.moved(now_ms, self._settings.step_ms)
        return True

    def tick(self, now_ms: int) -> None:
        assert self._pacer
        if self.phase is Phase.KICKED:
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

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """The client was not read for this long, through no fault of its own."""
        if self.phase in JUDGED:
            self._character.budget.credit_freeze(now_ms, frozen_ms)
        if self._may_ride_until_ms >= now_ms - frozen_ms:
            self._may_ride_until_ms += frozen_ms
        if self._pacer:
            self._pacer.credit_freeze(frozen_ms)

    def _release(self, pacer: Pacer, now_ms: int, most_frames: int) -> None:
        may_refuse = self._settings.refuse_horseless and self.phase in JUDGED
        pacer.release(now_ms, most_frames, whole_frames_for_ms=_WHOLE_FRAME_MS * may_refuse)

    def _check_backlog(self, pacer: Pacer, now_ms: int) -> None:
        limits, language = self._guard.settings.gate, self._guard.settings.protocol.language
        if len(pacer.held) > limits.max_burst_frames or pacer.held_bytes > limits.max_queued_bytes:
            self._kick(Refusal.FRAME_RATE.message(language), now_ms)

    def _kick(self, farewell: str, now_ms: int) -> None:
        self._farewell = farewell
        self._advance(Cue.KICK, now_ms)

    def _say_farewell(self, now_ms: int) -> None:
        if self._may_interject():
            self._to_client(b"".join(map(frame, self._login.dialect.farewell(self._farewell))))
        elif now_ms < self._hang_up_ms:
            return
        self.close()
        self._hang_up()
