"""One guarded connection: who plays on it, what becomes of each read, and how it ends.

A read from the client is cut into frames (`client_stream`), its actions are put on the clocks
(`judge`), and what may pass goes on to the server (`pacer`). The server's output has reached the
client before we see it, and tells us who plays (`phases`) and how fast they may act (`told`).

With either mode above `report`, the server reads nothing that we have not judged: only whole and
plain frames pass, and anything else closes the connection.
"""

from collections.abc import Callable

from m2sim.anticheat.budget import FullBudget
from m2sim.anticheat.evidence import Evidence
from m2sim.dismissal import Dismissal
from m2sim.guard.accusing import Accuser, outcome_of, without_echoes
from m2sim.guard.actions import Action
from m2sim.guard.characters import Character
from m2sim.guard.client_stream import PROBE, ClientStream
from m2sim.guard.ends import Ends
from m2sim.guard.judge import Judge
from m2sim.guard.names import STOCK_NAME_BYTES, character_key, name_as_read, shown_name, text_of
from m2sim.guard.offences import Offence, Reason
from m2sim.guard.pacer import ACK_WAIT_MS, Pacer
from m2sim.guard.phases import ENDED, IN_GAME, TRANSITIONS, Cue, Phase
from m2sim.guard.probes import Probes
from m2sim.guard.server_stream import ServerStream
from m2sim.guard.shared import Shared
from m2sim.protocol import SM, Ack, Message, frame
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.relay.clock import LATE_MS
from m2sim.relay.refusals import Refusal

NAME_WAIT_MS = 2000  # from SM_LOGON, for the server to show the player's name
MYSTERY_FRAMES = 30  # for each action: more than a player's chat and items come to

_STAR, _CONFIRMED = PROBE[0], Phase.CONFIRMED  # every move meets these


class GuardSession:
    """Give it all that the client sends, and what the client has been sent: all of that while
    `hears_all`, and otherwise what is not `is_broadcast`. Call `close` when the connection ends.
    """

    __slots__ = (
        "_actor",
        "_deadline_ms",
        "_ends",
        "_farewell",
        "_guard",
        "_is_fault_reported",
        "_is_paused",
        "_is_strict",
        "_nameless",
        "_on_drained",
        "_probes",
        "_server",
        "_wake_ms",
        "address",
        "client",
        "has_entered",
        "hears_all",
        "id",
        "judge",
        "pacer",
        "phase",
        "upstream",
    )

    def __init__(
        self, guard: "Shared[GuardSession]", address: str, opened_ms: int, ends: Ends
    ) -> None:
        self.hears_all = True
        self.id, self.phase = next(guard.session_ids), Phase.OPENED
        self.has_entered = False  # the server talks to it as to a player, understood or not
        own = Character(FullBudget(guard.settings.anticheat, opened_ms), address=address)
        self.judge = Judge(guard.settings.guard, guard.counts, own)
        self.client = ClientStream(guard.settings.gate.max_frame_bytes)
        self._server = ServerStream()
        self.pacer = Pacer(ends, self.judge, self._server, guard.counts)
        self.address, self.upstream = address, ends.upstream
        self._guard, self._ends = guard, ends
        self._is_strict = not guard.settings.guard.only_reports()
        self._is_fault_reported = self._is_paused = False
        self._actor: int | None = None
        self._probes = Probes()
        self._nameless: list[Offence] | None = None  # while offences wait for the server's name
        self._farewell = b""
        self._deadline_ms = 0  # for that name, or for a gap in which to say farewell
        self._wake_ms = 0
        self._on_drained: Callable[[], None] | None = None
        guard.sessions[self] = None

    # Who plays

    def _advance(self, cue: Cue, now_ms: int) -> None:
        """Follow the table, and do what entering the new phase takes."""
        if (phase := TRANSITIONS[self.phase].get(cue)) is None:
            return
        was, self.phase, guard = self.phase, phase, self._guard
        login, own = self.client.login, self.judge.character
        match phase:
            case Phase.CLAIMED if login:
                guard.counts.judged_connections += 1
                own.name, own.account = text_of(login.name), text_of(login.account)
                self.judge.claimed = guard.characters.get(character_key(login.name))
            case Phase.UNREAD:
                guard.counts.unjudged_connections += was is Phase.OPENED
                own.name = own.account = ""
                self.judge.claimed = None
            case Phase.CONFIRMED if login and len(login.name) <= STOCK_NAME_BYTES:
                self._confirm(login.name, now_ms)
            case Phase.CONFIRMED:
                self._await_name(now_ms)
            case Phase.UNPROVED:
                guard.counts.unproved_players += 1
                self._is_fault_reported = False  # now it is an offence
                self._await_name(now_ms)

    def _confirm(self, name: bytes, now_ms: int) -> None:
        guard, own = self._guard, self.judge.character
        it = guard.characters.enter(character_key(name), guard.settings.anticheat, now_ms)
        it.name, it.account, it.address = text_of(name), own.account, own.address
        self.judge.confirm(it, now_ms)

    def _await_name(self, now_ms: int) -> None:
        self._nameless, self._deadline_ms = [], now_ms + NAME_WAIT_MS
        self._guard.busy[self] = None

    def _take_name(self, shown: bytes, now_ms: int) -> None:
        """The server has shown the player's name, or we wait no longer for it."""
        offences, self._nameless = self._nameless or [], None
        if self.phase is _CONFIRMED and self.client.login:
            self._confirm(name_as_read(self.client.login.name, shown), now_ms)
        elif shown:
            self.judge.character.name = text_of(shown)
        for offence in offences:
            self._guard.report(offence.naming(self.judge.character.name), now_ms)
        self._check_bans(self.judge.character.name, "", now_ms)
        self.review(now_ms)

    def _read_login(self, now_ms: int) -> None:
        """Bans go by whatever the client claims, since a false claim can hurt only the liar."""
        client, was = self.client, self.phase
        if client.login or client.fault:
            self._advance(Cue.PLAIN_LOGIN if client.login else Cue.OTHER_LOGIN, now_ms)
        self.judge.awaits_character = client.has_accepted_notice
        claims = [(text_of(it.name), text_of(it.account)) for it in client.claims]
        client.claims.clear()
        for name, account in claims or [("", "")] * (self.phase is not was):
            self._check_bans(name, account, now_ms)

    def _check_bans(self, name: str, account: str, now_ms: int) -> None:
        if dismissal := self._guard.find_ban(name, account, self.address):
            self.dismiss(dismissal, now_ms)

    def _enter_game(self, dialect: Dialect, now_ms: int) -> None:
        self.client.enter_game(dialect)
        if not self.client.login:
            self._advance(Cue.OTHER_LOGIN, now_ms)
        self._advance(Cue.LOGON, now_ms)
        self.judge.awaits_character = self.phase is _CONFIRMED and self._nameless is not None
        self.judge.enter_game(now_ms)
        self.review(now_ms)

    def review(self, now_ms: int) -> None:
        """Take up the guard's present settings and exemptions."""
        settings, judge, it = self._guard.settings, self.judge, self.judge.character
        judge.settings = settings.guard
        it.budget.follow(settings.anticheat)
        is_confirmed = self.phase is _CONFIRMED
        judge.is_exempt = is_confirmed and self._guard.is_exempt(it.name, it.account, self.address)
        was_strict = self._is_strict
        self._is_strict = not (settings.guard.only_reports() or judge.is_exempt)
        self._is_fault_reported &= was_strict or not self._is_strict
        self._report_fault(now_ms)
        self._listen(now_ms)

    def is_a_mystery(self) -> bool:
        """It seems to be a player, but we find next to no actions in what it sends."""
        understood, others = self.judge.understood, self.client.other_frames
        if self.client.fault and not understood:
            return self.has_entered or others >= MYSTERY_FRAMES // 6
        return others >= MYSTERY_FRAMES * (understood + 1)

    # What the client sends

    def from_client(self, data: bytes, now_ms: int, arrived_ms: int) -> None:
        """`arrived_ms` is earlier than `now_ms` if the read has waited in the gate's queue."""
        is_confirmed = self.phase is _CONFIRMED
        if not is_confirmed and self.phase in ENDED:
            return
        pieces = self.client.feed(data, arrived_ms, self._is_strict)
        if not is_confirmed or self.client.fault:
            if self.phase not in IN_GAME:
                self._read_login(now_ms)
            self._report_fault(now_ms)
            if self.phase in ENDED:
                return
        size = 0
        for piece, action in pieces:
            size += len(piece)
            if _STAR in piece and (probed_ms := self._probes.echoed(piece.count(PROBE))):
                self.judge.character.budget.entered(probed_ms)  # the silence before it was no lag
            if action and (broken := self.judge.count(action)):
                self._accuse(broken, action, now_ms)
                if self.phase in ENDED:
                    return
        if pieces and not self.pacer.put(pieces, size, now_ms):
            self._release(now_ms)

    def _report_fault(self, now_ms: int) -> None:
        fault = self.client.fault
        if not fault or self._is_fault_reported or self.judge.is_exempt or self.phase in ENDED:
            return
        self._is_fault_reported = True
        if self.phase in IN_GAME:
            self._accuse(["unreadable"], None, now_ms)
            return
        self._guard.report_stranger(self.address, fault, now_ms)
        if self._is_strict:
            self._kick(fault.farewell(self._guard.settings.protocol.language), now_ms)

    def _accuse(self, broken: list[Reason], action: Action | None, now_ms: int) -> None:
        settings, it = self._guard.settings, self.judge.character
        if "horse" in broken and self._probes.lag_behind(self.judge.told.dismounted_ms, now_ms):
            broken.remove("horse")  # it is paced all the same
            if not broken:
                return
        if action and "horse" in broken and outcome_of("horse", settings.guard) == "refused":
            action.verdict = "refused"
        confirmed, fault = (
            self.phase in IN_GAME and bool(it.name),
            None if action else self.client.fault,
        )
        for reason in without_echoes(broken, settings.guard):
            offence, is_news = Accuser(it, settings, now_ms).accuse(
                reason, confirmed=confirmed, fault=fault
            )
            if offence and is_news and self._nameless is not None:
                self._nameless.append(offence)
            elif offence and is_news:
                self._guard.report(offence, now_ms)
            if offence and offence.outcome == "kicked":
                self._kick(offence.farewell(settings.protocol.language), now_ms)
                return

    def evidence(self, reason: str, rule: str, now_ms: int) -> Evidence:
        """For a kick that somebody else has decided on."""
        return Accuser(self.judge.character, self._guard.settings, now_ms).evidence(reason, rule)

    # What the server sends

    def from_server(self, data: bytes, now_ms: int) -> None:
        server = self._server
        for said in server.feed(data):
            if self.phase in ENDED:
                return
            if isinstance(said, Ack):
                self.pacer.answered()
                if not said.good:
                    self.judge.refused_by_server(now_ms)
            elif server.dialect:
                self._take_message(said, server.dialect, now_ms)
        if not self.has_entered and (server.dialect or server.is_foreign):
            self.has_entered = True
            self._ends.entered_game()
            self._listen(now_ms)
        if _STAR in data:
            self._probes.sent(data.count(PROBE), now_ms)

    def _take_message(self, message: Message, dialect: Dialect, now_ms: int) -> None:
        is_own = message.recog == self._actor
        match message.ident:
            case SM.LOGON:
                self._actor = message.recog
                if self.phase not in IN_GAME:
                    self._enter_game(dialect, now_ms)
            case SM.CHANGEMAP:
                self.judge.character.budget.changed_map()
            case SM.USERNAME if is_own:
                if self._nameless is not None or not self.judge.character.name:
                    self._take_name(shown_name(dialect.decode(message.body)), now_ms)
            case _:
                stale_ms = self._guard.settings.anticheat.stale_ms
                self.judge.told.take(message, dialect, now_ms, stale_ms, is_own=is_own)

    def _listen(self, now_ms: int) -> None:
        """Acks matter only if we may have to refuse something, and reading them all is costly."""
        may_refuse = self._is_strict and (self.pacer.held or self.judge.settings.refuse_horseless)
        hears_all = bool(may_refuse) or not self.has_entered
        if hears_all and not self.hears_all:
            self.pacer.begin_counting_acks(now_ms)
        self.hears_all = hears_all

    # Holding and ending

    def tick(self, now_ms: int) -> None:
        if self.phase is Phase.KICKED:
            self._say_farewell(now_ms)
            return
        if self._nameless is not None and now_ms >= self._deadline_ms:
            self._take_name(b"", now_ms)
        self._release(now_ms)

    def _wake(self, now_ms: int) -> None:
        """After a freeze the tick must come first, so that what is held is not overdue."""
        if self in self._guard.busy and now_ms - self._guard.ticked_ms <= LATE_MS:
            self.tick(now_ms)

    def _release(self, now_ms: int) -> None:
        pacer, guard = self.pacer, self._guard
        self._listen(now_ms)
        due_ms = pacer.release(now_ms) if pacer.held else 0
        self._bound_backlog(now_ms)
        if self.phase in ENDED:
            return
        if pacer.held:
            guard.busy[self] = None
            if not now_ms < self._wake_ms <= due_ms:
                self._wake_ms = due_ms
                guard.call_at(due_ms, self._wake)
            return
        self._listen(now_ms)
        if self._nameless is None:
            guard.busy.pop(self, None)
        if call := self._on_drained:
            self._on_drained = None
            call()

    def _bound_backlog(self, now_ms: int) -> None:
        pacer, settings = self.pacer, self._guard.settings
        is_full = len(pacer.held) > settings.gate.max_burst_frames
        is_full |= pacer.held_bytes > settings.gate.max_queued_bytes
        if is_full and not self._is_paused and (self._is_strict or not self._ends.pause):
            self._kick(Refusal.FRAME_RATE.message(settings.protocol.language), now_ms)
        elif is_full != self._is_paused and self._ends.pause:
            self._is_paused = is_full
            self._ends.pause(is_full)

    def call_when_drained(self, call: Callable[[], None]) -> None:
        """Call it once nothing is held."""
        if self.pacer.held:
            self._on_drained = call
        else:
            call()

    def credit_freeze(self, now_ms: int, frozen_ms: int) -> None:
        """The client was not read for this long, through no fault of its own."""
        self.judge.credit_freeze(now_ms, frozen_ms)
        self.pacer.credit_freeze(frozen_ms)

    def dismiss(self, dismissal: Dismissal, now_ms: int) -> None:
        """Tell the player why, and hang up. It may have ended already."""
        self._kick(dismissal.words(self._guard.settings.protocol.language), now_ms)

    def _kick(self, text: str, now_ms: int) -> None:
        if self.phase in ENDED:
            return
        guard, login = self._guard, self.client.login
        usual = login.dialect if login else DIALECTS[guard.settings.protocol.dialect]
        payloads = (
            self._server.dialect.farewell(text) if self._server.dialect else usual.refusal(text)
        )
        self._farewell, self._deadline_ms = b"".join(map(frame, payloads)), now_ms + ACK_WAIT_MS
        self._advance(Cue.KICK, now_ms)
        guard.counts.kicks += 1
        guard.busy[self] = None
        self._say_farewell(now_ms)

    def _say_farewell(self, now_ms: int) -> None:
        """Never inside a frame of the server's."""
        if not self._server.unfinished:
            self._ends.to_client(self._farewell)
        elif now_ms < self._deadline_ms:
            return
        self.close()
        self._ends.hang_up()

    def close(self) -> None:
        """What it still holds is dropped."""
        self.phase = Phase.CLOSED
        self._guard.sessions.pop(self, None)
        self._guard.busy.pop(self, None)
        self.judge.character.leave()
        if self._nameless:
            self._take_name(b"", self._guard.ticked_ms)
