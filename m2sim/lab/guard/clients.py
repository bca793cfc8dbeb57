"""Clients as a guard sees them: what they send, and when. None has a map."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from m2sim.lab.clock import Clock
from m2sim.protocol import CLASSIC, CM, SM, Ack, FrameReader, Message, ProtocolError, frame

LOCK_MS = 10_000  # after which the stock client stops waiting for an ack
PAUSE_MS = 1000  # after a refusal or a push
PUSH_MS = 300  # for each cell
MAP_CHANGE_MS = 100  # by which it can shorten a step
ANIMATIONS_MS = {CM.TURN: 800, CM.HIT: 510, CM.SPELL: 600}


@dataclass(frozen=True)
class Style:
    is_honest: bool = False
    speed: float = 1
    waits: bool = False  # for each ack, as the stock client does
    moves: tuple[CM, ...] = ()  # in turn. Empty: as the stock client chooses
    burst: int = 1  # moves sent together
    idle_share: float = 0  # of actions, which are followed by up to 30 s of standing still
    moves_per_connection: int = 0  # 0: no limit


STYLES = {
    "stock": Style(is_honest=True, waits=True, idle_share=0.01),
    "by_the_clock": Style(is_honest=True, idle_share=0.002),
    "speed_1.1x": Style(speed=1.1),
    "speed_2x": Style(speed=2),
    "fast_stock": Style(speed=2, waits=True, idle_share=0.03),
    "alternating": Style(speed=600 / 350, waits=True, moves=(CM.WALK, CM.RUN)),
    "bursts": Style(speed=1.25, burst=5),
    "flood": Style(speed=10, burst=40, idle_share=1),
    "idle_then_sprint": Style(speed=3, idle_share=0.02),
    "reconnect": Style(speed=2, moves_per_connection=5),
    "horseless": Style(waits=True, moves=(CM.HORSERUN,)),
}


class StandInClient:
    """One connection. `write` is the way to the guard."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        name: str,
        style: Style,
        step_ms: float,
        write: Callable[[bytes], None],
        *,
        on_fault: Callable[[str], None],
        on_done: Callable[[], None],
    ) -> None:
        self._clock = clock
        self._random = random
        self._style = style
        self._step_ms = step_ms
        self._write = write
        self._on_fault = on_fault
        self._on_done = on_done
        self._reader = FrameReader(4096)
        self._counter = random.randrange(9)
        self._id: int | None = None
        self._is_mounted = self._may_cut_step = False
        self._free_ms = 0.0  # when the animation ends
        self._locked_until_ms = 0
        self.moves = self.refused_by_guard = 0
        self.first_move_ms: int | None = None
        self.is_open = True
        self._send(CLASSIC.encode_text(f"**{name}/{name}/2/120040918/9"))

    def receive(self, data: bytes) -> None:
        if not self.is_open:
            return
        if b"*" in data:
            self._write(b"*")  # one for each read, however many it holds
        for payload in self._reader.feed(data):
            if payload.startswith((b"+G", b"+FAIL")):
                self._take_ack(CLASSIC.unpack(payload))
            elif not payload.startswith(b"+") and payload != b"=DIG":
                try:
                    self._take_message(CLASSIC.unpack(payload[:16]))
                except ProtocolError as error:
                    self._on_fault(f"the client got a broken frame: {error}")
        if self._reader.error:
            self._on_fault(f"the client got a broken frame: {self._reader.error}")
            self._reader = FrameReader(4096)

    def _take_ack(self, ack: Message | Ack) -> None:
        assert isinstance(ack, Ack)
        self.refused_by_guard += not ack.tick
        if self._style.waits:
            self._locked_until_ms = 0
            if not ack.good:  # it drops the animation, and stands
                self._free_ms = self._clock.now_ms + self._scaled(PAUSE_MS)
            self._clock.at(int(self._free_ms) + 1, self._act)

    def _take_message(self, message: Message | Ack) -> None:
        assert isinstance(message, Message)
        now_ms, is_own = self._clock.now_ms, message.recog == self._id
        match message.ident:
            case SM.SENDNOTICE:
                self._clock.after(self._random.randint(0, 2000), self._say, CM.LOGINNOTICEOK)
            case SM.LOGON:
                self._id, self._free_ms = message.recog, now_ms
                self._clock.after(0, self._act)
            case SM.FEATURECHANGED if is_own:
                self._is_mounted = bool(message.series)
            case SM.BACKSTEP if is_own and self._style.waits:
                self._free_ms = max(self._free_ms, now_ms) + self._scaled(PUSH_MS)
                self._clock.at(int(self._free_ms) + 1, self._act)
            case SM.CHANGEMAP if self._may_cut_step and self._style.waits:
                self._may_cut_step = False
                self._free_ms -= self._scaled(MAP_CHANGE_MS)
                self._clock.at(int(self._free_ms) + 1, self._act)

    def _scaled(self, ms: float) -> float:
        return ms * self._step_ms / 600

    def _act(self) -> None:
        now_ms, style, random = self._clock.now_ms, self._style, self._random
        if not self.is_open or now_ms < self._free_ms:
            return
        if now_ms < self._locked_until_ms:
            return
        if self.moves >= style.moves_per_connection > 0:
            self._on_done()
            return
        if style.is_honest and style.waits and random.random() < 0.1:
            busy_ms = self._do_something_else()
        else:
            busy_ms = sum(self._move() for _ in range(style.burst))
        if random.random() < style.idle_share:
            busy_ms += random.randint(0, 30_000)
        self._free_ms = now_ms + busy_ms
        self._clock.at(int(self._free_ms) + 1, self._act)
        if style.waits:
            self._locked_until_ms = now_ms + LOCK_MS
            self._clock.at(self._locked_until_ms, self._act)

    def _move(self) -> float:
        usual = (CM.HORSERUN,) if self._is_mounted else (CM.RUN, CM.RUN, CM.WALK)
        kinds = self._style.moves or usual
        self._say(kinds[self.moves % len(kinds)])
        self.moves += 1
        self._may_cut_step = True
        if self.first_move_ms is None:
            self.first_move_ms = self._clock.now_ms
        return self._step_ms

    def _do_something_else(self) -> float:
        """A warrior's skill or a butcher's cut takes no lock, and its ack may end another's."""
        self._say(self._random.choice((CM.SPELL, CM.BUTCH, CM.QUERYUSERNAME)))
        action = self._random.choice(list(ANIMATIONS_MS))
        self._say(action)
        return self._scaled(ANIMATIONS_MS[action])

    def _say(self, ident: int) -> None:
        self._send(CLASSIC.header(ident, 0, 0, 0, 0))

    def _send(self, payload: bytes) -> None:
        if self.is_open:
            self._counter = self._counter % 9 + 1
            self._write(frame(payload, self._counter))
