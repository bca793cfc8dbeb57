"""A stand-in for the original RunGate and M2, with the habits that could mislead a guard.

It has no map, since the guard has none. It keeps what the original does with time and acks: it
delays early moves by its shipped intervals, and its acks come late, out of turn, unasked or never.
It pushes and teleports players, gives and takes horses, and puts probes in the middle of frames.
"""

from collections.abc import Callable
from random import Random

from m2sim.lab.clock import Clock
from m2sim.protocol import CLASSIC, CM, SM, FrameReader, Message, frame

MOVES = CM.WALK, CM.RUN, CM.HORSERUN
MOVE_INTERVAL_MS = 400  # as shipped
CHANGE_OF_KIND_MS = 320  # tested first, so alternating moves skip the interval
ACK_MS = 22, 179  # as recorded
PROBE_BYTES = 512
MEAN_EVENT_MS = 8000
BLOCKED_SHARE, PORTAL_SHARE, LATE_SHARE, UNANSWERED_SHARE = 0.02, 0.02, 0.01, 0.001

_LOOK = CLASSIC.encode(bytes(8))
_GOLD = frame(CLASSIC.pack(Message(SM.GAMEGOLDNAME, body=b"<</<<")))  # its body has a raw slash


class StandInServer:
    """One connection's share of it. `write` is the way to the guard."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        write: Callable[[bytes], None],
        on_fault: Callable[[str], None],
        *,
        gives_horses: bool,
    ) -> None:
        self._clock = clock
        self._random = random
        self._write = write
        self._on_fault = on_fault
        self._gives_horses = gives_horses
        self._reader = FrameReader(4096)
        self._id = random.randrange(1, 1 << 31)
        self._counter = 0
        self._expects_counter = False
        self._unprobed_bytes = 0
        self._has_login = self._is_playing = self._is_mounted = False
        self._last_kind = self._acted_ms = 0
        self.is_open = True

    def receive(self, data: bytes) -> None:
        self._check_counters(data)
        for payload in self._reader.feed(data):
            if not self._has_login:
                self._has_login = True
                self._say(SM.SENDNOTICE, 2000)
            else:
                self._handle(CLASSIC.unpack(payload)[0])
        if self._reader.error:
            self._on_fault(f"the server got a broken frame: {self._reader.error}")
            self._reader = FrameReader(4096)

    def _check_counters(self, data: bytes) -> None:
        starts = (b"#" * self._expects_counter + data).split(b"#")[1:]
        self._expects_counter = data.endswith(b"#")
        for start in filter(None, starts):
            if start[0] == self._counter:
                self._on_fault("a counter digit came twice, so a RunGate would drop the frame")
            self._counter = start[0]

    def _handle(self, ident: int) -> None:
        if not self._is_playing:
            if ident == CM.LOGINNOTICEOK:
                self._is_playing = True
                for entry in SM.NEWMAP, SM.LOGON, SM.FEATURECHANGED:
                    self._say(entry, self._id)
                self._happen_later()
        elif ident == CM.BUTCH:
            if self._random.random() < 0.5:
                self._ack(good=self._random.random() < 0.5)
        elif ident in (*MOVES, CM.TURN, CM.HIT, CM.SPELL):
            self._act(ident)

    def _act(self, kind: int) -> None:
        now_ms, chance = self._clock.now_ms, self._random.random()
        is_repeat = kind == self._last_kind
        if is_repeat and self._acted_ms > now_ms:  # one of this kind is waiting already
            self._ack(good=False)
            return
        gap_ms = MOVE_INTERVAL_MS if is_repeat else CHANGE_OF_KIND_MS
        self._last_kind, self._acted_ms = kind, max(now_ms, self._acted_ms + gap_ms)
        if chance >= UNANSWERED_SHARE:
            late_ms = self._random.randint(0, 3000) if chance < LATE_SHARE else 0
            done_ms = self._acted_ms + self._random.randint(*ACK_MS) + late_ms
            self._clock.at(done_ms, self._finish, kind)

    def _finish(self, kind: int) -> None:
        chance = self._random.random() if kind in MOVES else 0.5
        self._ack(good=chance >= BLOCKED_SHARE, then=_GOLD)
        if chance > 1 - PORTAL_SHARE:
            self._change_map()

    def _happen_later(self) -> None:
        self._clock.after(1 + int(self._random.expovariate(1 / MEAN_EVENT_MS)), self._happen)

    def _happen(self) -> None:
        if not self.is_open:
            return
        match self._random.choice(("push", "teleport", "horse", "skill", "crowd", "crowd")):
            case "push":
                for _ in range(self._random.randint(1, 3)):
                    self._say(SM.BACKSTEP, self._id)
            case "teleport":
                self._change_map()
                self._say(SM.SPACEMOVE_SHOW, self._id)
            case "horse" if self._gives_horses:
                self._is_mounted = not self._is_mounted
                self._say(SM.FEATURECHANGED, self._id, series=self._is_mounted)
            case "skill":
                self._send(self._random.choice((b"#+PWR!", b"#+FIR!", b"#+UFIR!", b"#=DIG!")))
            case _:
                rider = Message(SM.FEATURECHANGED, self._id - 1, series=self._random.randrange(2))
                walk = Message(SM.WALK, self._id - 1, body=_LOOK)
                self._send(frame(CLASSIC.pack(rider)) + frame(CLASSIC.pack(walk)) * 5)
        self._happen_later()

    def _change_map(self) -> None:
        self._say(SM.CLEAROBJECTS, 0)
        self._say(SM.CHANGEMAP, self._id)

    def _ack(self, *, good: bool, then: bytes = b"") -> None:
        self._send(frame(CLASSIC.ack(good, self._clock.now_ms + 1)) + then)

    def _say(self, ident: int, recog: int, series: int = 0) -> None:
        self._send(frame(CLASSIC.header(ident, recog, 0, 0, series)))

    def _send(self, data: bytes) -> None:
        self._unprobed_bytes += len(data)
        if self._unprobed_bytes >= PROBE_BYTES:
            self._unprobed_bytes, at = 0, self._random.randrange(len(data))
            data = data[:at] + b"*" + data[at:]
        self._write(data)
