"""A stand-in for the original RunGate and M2, with the habits that could mislead a guard.

It has no map, since the guard has none. It keeps what the original does with time and acks: it
delays early moves by its shipped intervals, and its acks come late, out of turn, unasked or never.
It pushes and teleports players, gives and takes horses, and puts probes (`*`, which a client must
echo) in the middle of frames.
"""

from collections.abc import Callable
from random import Random

from m2sim.lab.clock import Clock
from m2sim.lab.network import Pipe
from m2sim.protocol import CLASSIC, CM, SM, Message, frame
from m2sim.protocol.messages import ENCODED_HEADER_BYTES

LOGIN_LINE = -1  # in place of an ident
MOVES = frozenset((CM.WALK, CM.RUN, CM.HORSERUN))
ACTIONS = MOVES | {CM.TURN, CM.HIT, CM.SPELL}
MOVE_INTERVAL_MS = 400  # as shipped
CHANGE_OF_KIND_MS = 320  # the original checks only this when the kind of action changes
ACK_MS = 22, 179  # as recorded
PROBE_BYTES = 512
MEAN_EVENT_MS = 8000
BLOCKED_SHARE, PORTAL_SHARE, LATE_SHARE, UNANSWERED_SHARE = 0.02, 0.02, 0.01, 0.001
GOLD_SHARE = 0.1  # of acks, which have another frame behind them in the same write

_LOOK = CLASSIC.encode(bytes(8))
_GOLD = frame(CLASSIC.pack(Message(SM.GAMEGOLDNAME, body=b"<</<<")))  # its body has a raw slash


class RunGateReader:
    """How the server reads one client's bytes. It shares no code with the guard's reading."""

    def __init__(self, on_damage: Callable[[str], None]) -> None:
        self._on_damage = on_damage
        self._unfinished = self._counter = b""
        self._has_login = False

    def feed(self, data: bytes) -> list[int]:
        """The ident of each frame that M2 gets."""
        *frames, self._unfinished = (self._unfinished + data.replace(b"*", b"")).split(b"!")
        idents = []
        for text in frames:
            counter, header = text[1:2], text[2 : 2 + ENCODED_HEADER_BYTES]
            if text.rfind(b"#") != 0 or len(header) < ENCODED_HEADER_BYTES:
                self._on_damage(f"the server got a bad frame: {text[:24]!r}")
            elif counter == self._counter:
                self._on_damage("a counter digit came twice, so a RunGate would drop the frame")
            else:
                ident = int.from_bytes(CLASSIC.decode(header)[4:6], "little")
                idents.append(ident if self._has_login else LOGIN_LINE)
                self._counter, self._has_login = counter, True
        return idents


class StandInServer:
    """One connection's share of it."""

    def __init__(
        self,
        clock: Clock,
        random: Random,
        to_guard: Pipe,
        on_damage: Callable[[str], None],
        *,
        gives_horses: bool,
        is_all_portals: bool,
    ) -> None:
        self._clock = clock
        self._random = random
        self._to_guard = to_guard
        self._gives_horses = gives_horses
        self._portal_share = 1 if is_all_portals else PORTAL_SHARE
        self._reader = RunGateReader(on_damage)
        self._id = random.randrange(2, 1 << 31)
        self._unprobed_bytes = 0
        self._is_playing = self._is_mounted = False
        self._last_kind = self._acted_ms = 0

    def receive(self, data: bytes) -> None:
        for ident in self._reader.feed(data):
            if self._is_playing:
                if ident in ACTIONS:
                    self._act(ident)
                elif ident == CM.BUTCH and self._random.random() < 0.5:
                    self._ack(good=self._random.random() < 0.5)
            elif ident == LOGIN_LINE:
                self._say(SM.SENDNOTICE, 2000)
            elif ident == CM.LOGINNOTICEOK:
                self._is_playing = True
                for entry in SM.NEWMAP, SM.LOGON, SM.FEATURECHANGED, SM.ABILITY:
                    self._say(entry, self._id)
                self._happen_later()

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
            done_ms = self._acted_ms + int(self._random.uniform(*ACK_MS)) + late_ms
            self._clock.at(done_ms, self._finish, kind)

    def _finish(self, kind: int) -> None:
        is_move, random = kind in MOVES, self._random.random
        is_blocked = is_move and random() < BLOCKED_SHARE
        self._ack(good=not is_blocked, then=_GOLD if random() < GOLD_SHARE else b"")
        if is_move and not is_blocked and random() < self._portal_share:
            self._change_map()

    def _happen_later(self) -> None:
        self._clock.after(1 + int(self._random.expovariate(1 / MEAN_EVENT_MS)), self._happen)

    def _happen(self) -> None:
        if not self._to_guard.is_open:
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
        self._to_guard.write(data)
