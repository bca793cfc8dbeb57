"""A stand-in for the original M2, with the habits that could mislead a guard.

It has no map, since the guard has none. It keeps what the original does with time and acks: it
delays early actions by its shipped intervals, and its acks come late, out of turn, unasked or
never. It pushes, strikes and teleports players, changes their horse, level and speed, and puts
probes (`*`, which a client must echo) in the middle of frames.
"""

import re
from random import Random

from m2sim.lab.clock import Clock
from m2sim.lab.network import Pipe
from m2sim.lab.stand_in import Header, Login
from m2sim.lab.stock import ANIMATIONS_MS, BLOWS_MS, CHARGE, CONFIG_RECORD, MOVES, Fitness
from m2sim.protocol import CLASSIC, CM, SM, Message, frame
from m2sim.protocol.records import Ability

ACCOUNT, NAME_BYTES = b"guest", 14
REPEAT_MS = 400  # between actions of one kind, as shipped
CHANGE_OF_KIND_MS = 320  # the original checks only this when the kind of action changes
ACK_MS, ENTRY_MS = (2, 179), (20, 800)  # the longest are as recorded
PROBE_BYTES = 512
MEAN_EVENT_MS = 6000
LONGEST_LOST_MS = 8000  # for which a pushed client can be wrong about its cell
BLOCKED_SHARE, PORTAL_SHARE, LATE_SHARE, UNANSWERED_SHARE = 0.02, 0.02, 0.01, 0.001
GOLD_SHARE = 0.1  # of acks, which have another frame behind them in the same write

_CONFIGS = (900, 1100, 50), (500, 1400, 25), (300, 900, 60), (1300, 2000, 100)  # the first: shipped
_LEVELS, _SPEEDS = (1, 7, 22, 27, 60), (0, 0, 1, 3, 10, 0xFFFF)  # the client reads no sign
_EVENTS = "push", "teleport", "horse", "gear", "struck", "hint", "crowd", "crowd"
_HINTS = b"#+PWR!", b"#+FIR!", b"#+UFIR!", b"#=DIG!"
_LOOK = CLASSIC.encode(bytes(8))
_GOLD = frame(CLASSIC.pack(Message(SM.GAMEGOLDNAME, body=b"<</<<")))  # its body has a raw slash
_REFUSAL = b"".join(map(frame, CLASSIC.refusal("This login has expired.")))


def is_skill(header: Header) -> bool:
    """A warrior's, which has no animation."""
    return header.ident == CM.SPELL and 0 <= header.recog < 8 and not header.param | header.series


def character_of(name: bytes) -> bytes:
    """The database gets only a name's first bytes, and ignores the case of Latin letters."""
    letters = rb"(?s)([\x81-\xfe].)|[A-Z]"  # the second byte of a character is no letter
    return re.sub(letters, lambda found: found[1] or found[0].lower(), name[:NAME_BYTES])


class StandInM2:
    """One connection's share of it. Whoever dialled can log in as `character`, and as no other.

    Only with `has_luck` do the horse and `fitness` ever change.
    """

    def __init__(
        self,
        clock: Clock,
        random: Random,
        to_guard: Pipe,
        character: str,
        *,
        has_luck: bool,
        is_all_portals: bool,
    ) -> None:
        self._clock = clock
        self._random = random
        self._to_guard = to_guard
        self._name = character.encode("gbk")
        self._has_luck = has_luck
        self._portal_share = 1 if is_all_portals else PORTAL_SHARE
        self._id = random.randrange(2, 1 << 31)
        self._unprobed_bytes = 0
        self._is_admitted = self._is_mounted = False
        self._last_kind = self._acted_ms = self._lost_until_ms = 0
        self.is_playing = self.has_had_horse = False
        own = random if has_luck else Random(character)  # the same on each connection
        speed = own.choice(_SPEEDS) if has_luck else own.randrange(2)
        self.fitness = Fitness(*own.choice(_CONFIGS), own.choice(_LEVELS), speed)
        self._has_config = not has_luck or random.random() < 0.8

    def receive(self, message: Login | Header) -> None:
        if isinstance(message, Login):
            self._check_login(message)
        elif not self.is_playing:
            if self._is_admitted and message.ident == CM.LOGINNOTICEOK:
                # What comes from here on waits for the entry, and is then carried out.
                self.is_playing = True
                self._acted_ms = self._clock.now_ms + self._random.randint(*ENTRY_MS)
                self._clock.at(self._acted_ms, self._enter)
        elif is_skill(message):
            self._ack(good=self._random.random() < 0.9)
            if message.tag == CHARGE:
                self._say(SM.RUSH)
        elif message.ident in ANIMATIONS_MS:
            self._act(message.ident)
        elif message.ident == CM.BUTCH and self._random.random() < 0.5:
            self._ack(good=self._random.random() < 0.5)

    def _check_login(self, login: Login) -> None:
        is_own = character_of(login.character) == character_of(self._name)
        has_session = login.account.lower() == ACCOUNT and login.cert.lstrip(b"0") == b"2"
        self._is_admitted = is_own and has_session
        if self._is_admitted:
            self._say(SM.SENDNOTICE, recog=2000)
        elif login.cert:  # a line that it cannot read gets no answer
            self._send(_REFUSAL)

    def _enter(self) -> None:
        self._say(SM.NEWMAP)
        self._say(SM.LOGON)
        self._say(SM.FEATURECHANGED)
        self._tell_config()
        shown_name = self._name + self._random.choice((b"", b"\\", b"\\Guild"))
        self._say(SM.USERNAME, body=shown_name)
        self._tell_fitness()
        self._happen_later()

    def _act(self, kind: int) -> None:
        now_ms, chance = self._clock.now_ms, self._random.random()
        is_repeat = kind == self._last_kind
        is_waiting_already = is_repeat and self._acted_ms > now_ms
        is_misplaced = now_ms < self._lost_until_ms and (kind == CM.TURN or kind in BLOWS_MS)
        if is_waiting_already or is_misplaced:
            self._ack(good=False)
            return
        gap_ms = REPEAT_MS if is_repeat else CHANGE_OF_KIND_MS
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
        random = self._random
        match random.choice(_EVENTS):
            case "push":
                self._lost_until_ms = self._clock.now_ms + random.randrange(LONGEST_LOST_MS)
                for _ in range(random.randint(1, 3)):
                    self._say(SM.BACKSTEP)
            case "teleport":
                self._change_map()
                self._tell_config()
                self._say(SM.SPACEMOVE_SHOW)
            case "horse" if self._has_luck:
                self._is_mounted, self.has_had_horse = not self._is_mounted, True
                self._say(SM.FEATURECHANGED, series=self._is_mounted)
            case "gear" if self._has_luck:
                level, speed = random.choice(_LEVELS), random.choice(_SPEEDS)
                self.fitness = self.fitness._replace(level=level, speed=speed)
                self._tell_fitness()
            case "struck":
                self._say(SM.STRUCK, body=bytes(16))
            case "hint":
                self._send(random.choice(_HINTS))
            case _:
                other = self._id - 1
                rider = Message(SM.FEATURECHANGED, other, series=random.randrange(2))
                hasted = Message(SM.CHARSTATUSCHANGED, other, series=random.choice(_SPEEDS))
                crowd = rider, hasted, *[Message(SM.WALK, other, body=_LOOK)] * 5
                self._send(b"".join(frame(CLASSIC.pack(message)) for message in crowd))
        self._happen_later()

    def _tell_config(self) -> None:
        if self._has_config:
            record = CLASSIC.encode(CONFIG_RECORD.pack(*self.fitness[:3]))  # it is encoded twice
            self._say(SM.SERVERCONFIG, recog=0, body=record)

    def _tell_fitness(self) -> None:
        self._say(SM.CHARSTATUSCHANGED, series=self.fitness.speed)
        self._say(SM.ABILITY, recog=0, body=Ability(self.fitness.level).pack())

    def _change_map(self) -> None:
        self._say(SM.CLEAROBJECTS, recog=0)
        self._say(SM.CHANGEMAP)

    def _ack(self, *, good: bool, then: bytes = b"") -> None:
        self._send(frame(CLASSIC.ack(good, self._clock.now_ms + 1)) + then)

    def _say(self, ident: SM, recog: int | None = None, series: int = 0, body: bytes = b"") -> None:
        """`recog` is the player's id, unless it is given."""
        header = CLASSIC.header(ident, self._id if recog is None else recog, 0, 0, series)
        self._send(frame(header + CLASSIC.encode(body)))

    def _send(self, data: bytes) -> None:
        self._unprobed_bytes += len(data)
        if self._unprobed_bytes >= PROBE_BYTES:
            self._unprobed_bytes, at = 0, self._random.randrange(len(data))
            data = data[:at] + b"*" + data[at:]
        self._to_guard.write(data)
