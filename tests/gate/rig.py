"""A relay on a hand-set clock, between peers that only remember."""

from m2sim.protocol import CLASSIC, link
from m2sim.protocol.link import GM, LinkReader
from m2sim.relay import TICK_MS, Relay
from m2sim.settings.gate import GateSettings
from tests.gate.wire import login


class Wire:
    def __init__(self):
        self.written = bytearray()
        self.writes = self.unread = 0
        self.closed = self.aborted = False

    def write(self, data):
        assert not (self.closed or self.aborted)
        self.written += data
        self.writes += 1

    def close(self):
        assert not self.closed
        self.closed = True

    def abort(self):
        self.aborted = True

    def get_write_buffer_size(self):
        return self.unread


class Rig:
    def __init__(self, dialect=CLASSIC, relay_options=(), **limits):
        self.now = 5000
        self.dialect = dialect
        self.holds = []
        self.relay = Relay(
            GateSettings(**limits), dialect, hold=self.holds.append, **dict(relay_options)
        )
        self.link_up()

    def link_up(self):
        self.m2 = Wire()
        self.relay.link_opened(self.m2, self.now)

    def connect(self, address="127.0.0.1"):
        wire = Wire()
        wire.client = self.relay.client_opened(wire, address, self.now)
        return wire

    def player(self, address="127.0.0.1"):
        wire = self.connect(address)
        self.send(wire, login(dialect=self.dialect))
        wire.socket = self.up(GM.OPEN)[-1].socket
        return wire

    def send(self, wire, data):
        self.relay.client_data(wire.client, data, self.now)

    def down(self, data):
        self.relay.link_data(data, self.now)

    def up(self, ident=None):
        packets = LinkReader().feed(bytes(self.m2.written))
        return [packet for packet in packets if ident in (None, packet.ident)]

    def wait(self, ms, m2_answers=True):
        for _ in range(ms // TICK_MS):
            self.now += TICK_MS
            self.relay.tick(self.now)
            if m2_answers:
                self.down(link.pack(GM.CHECKSERVER))
