"""A guard on a hand-set clock, in either of its places, between peers that only remember."""

import re
from bisect import insort

from m2sim.guard import Guard, GuardedRelay, GuardProxy
from m2sim.protocol import CLASSIC, CM, SM, Message, frame, link
from m2sim.protocol.link import GM, LinkReader
from m2sim.relay import TICK_MS
from m2sim.settings.loading import load_settings
from tests.gate.rig import Wire
from tests.gate.wire import login

OWN_ID = 0x7654_3210
FAIL = b"#+FAIL/!"
GOOD = b"#+GOOD/1!"


def said(ident, recog=0, *, series=0, dialect=CLASSIC):
    return frame(dialect.pack(Message(ident, recog, series=series)))


def steps_ahead(times_ms, step_ms=600 / 1.03):
    """The most steps by which any stretch beat the clock, counting its first."""
    return max(
        last - first + 1 - (times_ms[last] - times_ms[first]) / step_ms
        for last in range(len(times_ms))
        for first in range(last + 1)
    )


class TimedWire(Wire):
    def __init__(self, rig):
        super().__init__()
        self._rig = rig
        self.log = []
        self.is_paused = False

    def pause(self, paused):
        self.is_paused = paused

    def write(self, data):
        super().write(data)
        self.log.append((self._rig.now, data))


class Rig:
    def __init__(self, mode, *overrides):
        self.now = 5000
        self.offences = []
        settings = load_settings(overrides=[f"guard.mode={mode}", *overrides], environ={})
        self.timers = []
        self.guard = Guard(settings, self.offences.append, self.call_at)
        self.dialled = []
        self.gate = GuardProxy(self.guard, self.dialled.append, TimedWire.pause)

    def call_at(self, at_ms, call):
        insort(self.timers, (at_ms, call), key=lambda timer: timer[0])

    def change(self, *overrides):
        self.guard.apply(load_settings(None, overrides, {}, self.guard.settings), self.now)

    def connect(self, address="127.0.0.1", dialect=CLASSIC):
        return Player(self, address, dialect)

    def enter(self, name="Ann", address="127.0.0.1", dialect=CLASSIC):
        player = self.connect(address, dialect)
        player.send(login(name, dialect))
        player.hear(said(SM.NEWMAP, OWN_ID, dialect=dialect))
        player.hear(said(SM.LOGON, OWN_ID, dialect=dialect))
        return player

    def wait(self, ms):
        end = self.now + ms
        for tick_ms in range(self.now // TICK_MS * TICK_MS + TICK_MS, end + 1, TICK_MS):
            self._run_timers(tick_ms)
            self.gate.tick(self.now)
        self._run_timers(end)

    def _run_timers(self, until_ms):
        while self.timers and self.timers[0][0] <= until_ms:
            at_ms, call = self.timers.pop(0)
            self.now = max(self.now, at_ms)
            call(self.now)
        self.now = until_ms


class Player:
    """`client` has what the client was sent, and `server` what the server was."""

    def __init__(self, rig, address, dialect):
        self.rig, self.dialect = rig, dialect
        self.client, self.sent, self.count = TimedWire(rig), b"", 0
        self.handle = rig.gate.client_opened(self.client, address, rig.now)
        self.attach()

    def attach(self):
        self.server = TimedWire(self.rig)
        if self.rig.dialled:
            self.tunnel = self.rig.dialled.pop()
            self.hear = self.rig.gate.server_reader(self.tunnel, lambda: self.rig.now)
            self.rig.gate.server_opened(self.tunnel, self.server, self.rig.now)

    def send(self, data):
        self.sent += data
        self.rig.gate.client_data(self.handle, data, self.rig.now)

    def frame(self, ident=CM.WALK):
        """The next one, with the next counter. Its recog is its number, from 1."""
        self.count += 1
        return frame(self.dialect.pack(Message(ident, self.count)), self.count % 9 + 1)

    def go(self, moves, gap_ms, kinds=(CM.WALK,)):
        """By the clock, while the server acks each action that reaches it."""
        for number in range(moves):
            if not self.client.closed:
                self.send(self.frame(kinds[number % len(kinds)]))
            self.wait(gap_ms)

    def wait(self, ms):
        for slice_ms in [TICK_MS] * (ms // TICK_MS) + [ms % TICK_MS]:
            for _ in range(self.count_passed() - self.client.written.count(GOOD)):
                self.hear(GOOD)
            self.rig.wait(slice_ms)

    def count_passed(self):
        return self.server.written.count(b"!") - 1

    def passed(self):
        """The time and message of each frame that reached the server, after the login line."""
        stream = [(at, byte) for at, data in self.server.log for byte in re.findall(b"!", data)]
        frames = re.findall(rb"#.([^!]*)!", bytes(self.server.written).replace(b"*", b""))
        pairs = list(zip(stream, frames, strict=True))[1:]
        return [(at, self.dialect.unpack(payload)) for (at, _), payload in pairs]

    def times(self):
        return [at for at, _ in self.passed()]

    def leave(self):
        self.rig.gate.client_closed(self.handle)


class LinkRig(Rig):
    """The guard inside `m2gate --m2`."""

    def __init__(self, mode, *overrides):
        super().__init__(mode, *overrides)
        self.gate = GuardedRelay(self.guard)
        self.m2 = TimedWire(self)
        self.gate.link_opened(self.m2, self.now)

    def connect(self, address="127.0.0.1", dialect=CLASSIC):
        return LinkPlayer(self, address, dialect)


class LinkPlayer(Player):
    def attach(self):
        self.socket = self.handle.socket
        self._packets, self._writes_read = [], 0

    def hear(self, data):
        self.rig.gate.link_data(link.pack_text(self.socket, 0, data[1:-1]), self.rig.now)

    def _own_packets(self):
        """After the login line."""
        for at, data in self.rig.m2.log[self._writes_read :]:
            packets = LinkReader().feed(data)
            self._packets += [(at, it) for it in packets if it[:2] == (GM.DATA, self.socket)]
        self._writes_read = len(self.rig.m2.log)
        return self._packets[1:]

    def count_passed(self):
        return len(self._own_packets())

    def passed(self):
        return [(at, link.unpack_message(it.payload)) for at, it in self._own_packets()]
