"""M2 behind a link that lags, or that one client floods. The test plays the gate."""

import asyncio
import math
import struct
from collections import deque
from socket import create_server

import pytest

from m2sim.protocol import CM, Message, link
from m2sim.protocol.link import GM
from m2sim.server import intake
from m2sim.server.directory import GuestDirectory
from m2sim.server.game_server import GameServer
from m2sim.server.m2 import M2
from m2sim.server.verdict_log import VerdictLog
from m2sim.settings.model import Settings
from m2sim.world.world import World
from tests.server.raw import encode
from tests.world.drawn import world_of


class StockGate:
    """It beats, and echoes pings, as the original does. What it sends is `delay_ms` late."""

    def __init__(self, echoes=True):
        self.game = GameServer(World(world_of(), Settings()), GuestDirectory())
        self.log = VerdictLog()
        self.game.observers.append(self.log.observe)
        self.now_ms = self.delay_ms = 0
        self.is_aborted = False
        self.echoes_to_lose = 0 if echoes else math.inf
        self._reader, self._in_flight = link.LinkReader(), deque()
        self.link = self.game.connect(self, "gate", 0)

    def write(self, data):
        for packet in self._reader.feed(data):
            if packet.ident == GM.RECEIVE_OK and self.echoes_to_lose:
                self.echoes_to_lose -= 1
            elif packet.ident == GM.RECEIVE_OK:
                self.send(link.pack(GM.RECEIVE_OK))

    def get_write_buffer_size(self):
        return 0

    def abort(self):
        self.is_aborted = True

    def send(self, data):
        self._in_flight.append((self.now_ms + self.delay_ms, data))

    def log_in(self, socket, name):
        line = b"#1" + encode(f"**account/{name}/1/120040918/9".encode()) + b"!\0"
        self.send(link.pack_open(socket, 0, "127.0.0.1") + link.pack(GM.DATA, socket, 0, 0, line))

    def act(self, socket, ident, x, y, times=1):
        self.send(link.pack_message(socket, 0, Message(ident, x + (y << 16))) * times)

    def run(self, ms):
        for _ in range(ms // 50):
            self.now_ms += 50
            if self.now_ms % 2000 == 0:
                self.send(link.pack(GM.CHECKCLIENT))
            self.game.tick(self.now_ms)
            while self._in_flight and self._in_flight[0][0] <= self.now_ms:
                self.game.receive(self.link, self._in_flight.popleft()[1], self.now_ms)

    def verdicts(self, name):
        return [verdict for verdict in self.log.latest if verdict.player == name]


def walk_through_a_ramp(gate, peak_ms, drain_rate, loses_an_echo_every=0):
    """The link lags 0.15 s more each second up to the peak, then catches up."""
    gate.log_in(1, "ann")
    gate.run(3000)
    rising = range(0, peak_ms, 90)
    falling = range(peak_ms, 0, -round(600 - 600 / drain_rate))
    for step, gate.delay_ms in enumerate([*rising, *falling, *[0] * 60]):
        if loses_an_echo_every and step % loses_an_echo_every == 0:
            gate.echoes_to_lose = 1
        gate.act(1, CM.WALK, 2 - step % 2, 1)
        gate.run(600)
    return [verdict.reason for verdict in gate.verdicts("ann") if verdict.kicked]


@pytest.mark.parametrize("drain_rate", [1.1, 1.5, 1000])
@pytest.mark.parametrize("peak_ms", [3000, 60_000])
def test_a_link_that_falls_behind_slowly_and_catches_up_kicks_nobody(peak_ms, drain_rate):
    assert walk_through_a_ramp(StockGate(), peak_ms, drain_rate) == []


@pytest.mark.parametrize("drain_rate", [1.5, 1000])
def test_such_a_link_kicks_nobody_when_it_loses_echoes_too(drain_rate):
    assert walk_through_a_ramp(StockGate(), 60_000, drain_rate, loses_an_echo_every=100) == []


@pytest.mark.parametrize(("lost", "wait_ms"), [(1, 45_000), (3, 45_000), (math.inf, 520_000)])
def test_speed_kicks_resume_after_lost_echoes(lost, wait_ms):
    gate = StockGate()
    gate.log_in(1, "cheat")
    gate.run(3000)
    gate.echoes_to_lose = lost
    gate.run(wait_ms)
    for step in range(28):  # 16 s of walking in 1.4 s: more than a player's own credit covers
        gate.act(1, CM.WALK, 2 - step % 2, 1)
        gate.run(50)
    assert [verdict.reason for verdict in gate.verdicts("cheat") if verdict.kicked] == ["speed"]


def test_a_frozen_gate_that_echoes_ahead_of_the_moves_that_it_held_kicks_nobody():
    gate = StockGate()
    gate.log_in(1, "ann")
    gate.run(3000)
    gate.delay_ms = 60_000
    gate.run(61_000)
    gate.delay_ms = 0
    gate._in_flight = deque((0, data) for _, data in gate._in_flight)
    gate.run(500)
    for step in range(100):
        gate.act(1, CM.WALK, 2 - step % 2, 1)
    gate.run(5000)
    assert [verdict.kicked for verdict in gate.verdicts("ann")] == [False] * 100


def test_without_the_echo_only_the_players_own_credit_covers_such_a_link():
    assert walk_through_a_ramp(StockGate(echoes=False), 10_000, 1.5) == []
    assert walk_through_a_ramp(StockGate(echoes=False), 60_000, 1.5) == ["speed"]


def test_floods_from_ever_new_connections_take_a_bounded_share_and_delay_nobody():
    gate = StockGate()
    gate.log_in(1, "ann")
    gate.run(1000)
    for step in range(5):
        for socket in range(100 + 20 * step, 120 + 20 * step):
            gate.log_in(socket, "flooder")
            gate.act(socket, CM.TURN, 9, 9, times=1490)
            gate.send(link.pack(GM.CLOSE, socket))
        gate.act(1, CM.SPELL, 1, 1)
        gate.run(50)
        assert len(gate.verdicts("ann")) == step + 1
    served = len(gate.verdicts("flooder"))
    assert 0 < served <= intake.QUEUE_BURST_PACKETS + 250 * intake.QUEUE_PACKETS_PER_MS


def test_flooders_who_stay_get_every_answer_and_a_newcomer_enters_meanwhile():
    gate = StockGate()
    for socket in range(100, 110):
        gate.log_in(socket, f"flooder{socket}")
        gate.act(socket, CM.SPELL, 9, 9, times=1000)
    gate.log_in(1, "ann")
    gate.act(1, CM.SPELL, 1, 1)
    gate.run(100)
    assert len(gate.verdicts("ann")) == 1
    assert len(gate.log.latest) < 5000
    gate.run(1000)
    assert len(gate.log.latest) == 10_001


def test_when_too_much_waits_it_is_served_and_not_lost(monkeypatch):
    monkeypatch.setattr(intake, "MAX_WAITING_BYTES", 100_000)
    gate = StockGate()
    gate.log_in(1, "flooder")
    gate.act(1, CM.SPELL, 9, 9, times=5000)
    gate.run(50)
    assert 4500 < len(gate.log.latest) < 5000
    gate.run(200)
    assert len(gate.log.latest) == 5000


@pytest.mark.parametrize(
    "noise",
    [b"\xff", b"\x55\xaa\x55\xaa", struct.pack("<I12xi", link.MAGIC, 1 << 30), b"GET / HTTP/1.1\n"],
)
def test_a_link_that_carries_noise_is_closed_and_the_other_gates_play_on(noise):
    gate, stranger = StockGate(), StockGate()
    gate.log_in(1, "ann")
    gate.run(100)
    noisy = gate.game.connect(stranger, "stranger", gate.now_ms)
    gate.game.receive(noisy, link.pack(GM.CHECKCLIENT) + noise * 100_000, gate.now_ms)
    assert (stranger.is_aborted, gate.game.refusals["link_noise"]) == (True, 1)
    gate.act(1, CM.WALK, 2, 1)
    gate.run(50)
    assert [verdict.reason for verdict in gate.verdicts("ann")] == ["accepted"]


@pytest.mark.parametrize("read_bytes", [1, 3, 1000])
@pytest.mark.parametrize("start", [b"", b"POST / HTTP/1.1\r\nHost: a\r\n\r\n", b"\x55\xaa\x55\0"])
def test_a_link_starts_with_the_magic_or_is_closed(start, read_bytes):
    gate = StockGate()
    gate.log_in(1, "ann")
    stream = start + gate._in_flight.pop()[1]
    for at in range(0, len(stream), read_bytes):
        gate.send(stream[at : at + read_bytes])
    gate.run(100)
    assert (gate.is_aborted, gate.game.world.query.player_count) == (bool(start), not start)


@pytest.mark.parametrize(("ident", "is_noise"), [(99, True), (link.GM.DATA, False)])
def test_unknown_packets_are_noise_but_those_of_a_closed_client_are_not(ident, is_noise):
    gate = StockGate()
    stranger = StockGate()
    noisy = gate.game.connect(stranger, "stranger", gate.now_ms)
    for _ in range(2):
        gate.game.receive(noisy, link.pack(ident, socket=7) * 4000, gate.now_ms)
    assert stranger.is_aborted == is_noise


def test_an_address_is_kept_in_one_spelling_however_a_gate_writes_it():
    gate = StockGate()
    for socket, address in enumerate(["::FFFF:192.0.2.7", "2001:0DB8:0::1"]):
        gate.send(link.pack_open(socket, 0, address))
    gate.run(50)
    sessions = gate.game.sessions.by_gate[gate.link].values()
    assert [session.address for session in sessions] == ["192.0.2.7", "2001:db8::1"]


@pytest.mark.parametrize("size", [1982, 1983, 32_746, 32_747])
def test_a_message_of_any_size_costs_at_most_itself(size):
    gate = StockGate()
    gate.log_in(1, "ann")
    gate.run(100)
    written = []
    gate.write = written.append
    for payload in (b"before", b"x" * size, b"after"):
        gate.game._output.broadcast(payload, [gate.game.world.query.player_named("ann").id])
    gate.run(100)
    texts = [packet.payload for packet in link.LinkReader().feed(b"".join(written))]
    fits = [b"x" * size] * (size <= link.MAX_TEXT_BYTES)
    assert b"!#".join(texts).split(b"!#") == [b"before", *fits, b"after"]


def test_a_gate_keeps_its_name_in_the_metrics_when_it_reconnects():
    gate = StockGate()
    second, third = (gate.game.connect(StockGate(), "gate", 0) for _ in range(2))
    gate.game.disconnect(second, 0)
    again = gate.game.connect(StockGate(), "gate", 0)
    assert [it.name for it in (gate.link, again, third)] == ["gate", "gate#2", "gate#3"]


async def test_a_scrape_does_not_wait_for_a_gate_that_has_no_figures():
    m2, gate = M2(World(world_of(), Settings()), GuestDirectory()), StockGate()
    m2.game.connect(gate, "stock", 0)
    for now_ms in range(0, 1500, 50):
        m2.game.tick(now_ms)
    with pytest.raises(StopIteration):  # it ends without once yielding to the loop
        m2.render_metrics().send(None)


async def test_a_tick_that_keeps_failing_is_logged_once(caplog):
    m2, enough, ticks = M2(World(world_of(), Settings()), GuestDirectory()), asyncio.Event(), []

    def fail(now_ms):
        ticks.append(now_ms)
        if len(ticks) == 3:
            enough.set()
        raise RuntimeError

    m2.game.tick = fail
    async with m2.serving(create_server(("127.0.0.1", 0))):
        await enough.wait()
    assert m2.has_tick_failed
    assert len([record for record in caplog.records if record.exc_info]) == 1
