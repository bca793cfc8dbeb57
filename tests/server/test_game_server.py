"""M2's side of the link, with the test in the gate's place."""

import logging
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.dismissal import SHUTTING_DOWN, Dismissal
from m2sim.protocol import CLASSIC, CM, SM, Message, frame, link
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.link import GM, LinkReader
from m2sim.protocol.records import cell_recog
from m2sim.server.directory import GuestDirectory
from m2sim.server.event_log import EventLog
from m2sim.server.game_server import GameServer
from m2sim.server.metrics import Metrics
from m2sim.server.roster import SEATS
from m2sim.server.send_buffers import SendBuffers
from m2sim.server.visibility_encoder import VisibilityEncoder
from m2sim.settings.loading import load_settings
from m2sim.world.commands import ActBatch, Leave, SetDoor, Tick
from m2sim.world.events import CommandRefused, Look, MapOpened
from m2sim.world.world import World
from tests.world.scene import Scene


class Gate:
    def __init__(self, game):
        self.game, self.reader, self.packets = game, LinkReader(), []
        self.backlog, self.is_aborted = 0, False
        self.link = game.connect(self, "gate", 0)

    def write(self, data):
        self.packets += self.reader.feed(data)

    def get_write_buffer_size(self):
        return self.backlog

    def abort(self):
        self.is_aborted = True

    def log_in(self, socket, name):
        line = frame(CLASSIC.encode_text(f"**a/{name}/2/120040918/9"), 1) + b"\0"
        opening = link.pack_open(socket, 0, "127.0.0.1") + link.pack(GM.DATA, socket, 0, 1, line)
        self.game.receive(self.link, opening, 0)

    def walk(self, socket, x, y, now_ms=0):
        move = link.pack_message(socket, 0, Message(CM.WALK, cell_recog(x, y)))
        self.game.receive(self.link, move, now_ms)

    def take(self, socket):
        """What a client was sent since last time: idents, or True and False for acks."""
        mine = [p for p in self.packets if p.socket == socket and p.ident == GM.DATA]
        self.packets = [p for p in self.packets if p not in mine]
        return [CLASSIC.unpack(part)[0] for p in mine for part in p.payload.split(b"!#")]

    def closed(self):
        return [packet.socket for packet in self.packets if packet.ident == GM.CLOSE]


def new_game(*overrides):
    settings = load_settings(overrides=overrides, environ={})
    return GameServer(World(Scene().world.definition, settings), GuestDirectory())


def with_two_players(*overrides):
    gate = Gate(new_game(*overrides))
    gate.log_in(1, "ann")  # at 1,1
    gate.log_in(2, "bob")  # at 1,0
    for now_ms in (0, 20, 40):
        gate.game.tick(now_ms)
    gate.packets.clear()
    return gate


def test_an_answer_goes_at_once_and_broadcasts_within_50_ms():
    gate = with_two_players()
    gate.walk(1, 2, 2, 50)
    assert (gate.take(1), gate.take(2)) == ([True], [])
    for now_ms in (60, 80):
        assert gate.take(2) == []
        gate.game.tick(now_ms)
    assert gate.take(2) == [SM.WALK]


def test_an_answer_does_not_overtake_the_broadcasts_before_it():
    gate = with_two_players()
    gate.walk(1, 2, 1, 50)
    gate.walk(2, 2, 1, 50)
    assert gate.take(2) == [SM.WALK, False, SM.MOVEFAIL]


def test_a_lost_gate_frees_its_own_players_once_and_nobody_elses():
    first = with_two_players()
    second = Gate(first.game)
    second.log_in(1, "cat")
    second.take(1)
    for _ in range(2):
        first.game.disconnect(first.link, 50)
    second.walk(1, 1, 1, 50)
    assert second.take(1) == [SM.DISAPPEAR, SM.DISAPPEAR, True]


def test_a_gate_that_stops_reading_or_falls_silent_is_dropped():
    stuck = with_two_players("m2.link_timeout_ms=3000")
    silent, game = Gate(stuck.game), stuck.game
    stuck.backlog = 1 << 30
    game.tick(50)
    assert (stuck.is_aborted, silent.is_aborted, game.world.query.player_count) == (True, False, 0)
    for now_ms in range(100, 3200, 100):
        game.tick(now_ms)
    assert silent.is_aborted
    assert game.refusals == {"link_backlog": 1, "link_timeout": 1}


@pytest.mark.parametrize(
    ("setting", "name"), [("m2.max_players=2", "cat"), ("m2.port=0", "x" * 33)]
)
def test_a_login_past_a_limit_is_told_why_and_closed(setting, name):
    gate = with_two_players(setting)
    gate.log_in(3, name)
    told = [SM.SENDNOTICE, SM.SYSMESSAGE, SM.OUTOFCONNECTION]  # a stock client shows the first
    assert (gate.take(3), gate.closed()) == (told, [3])


def test_a_move_before_login_or_a_short_message_closes_only_its_sender():
    gate = with_two_players()
    gate.game.receive(gate.link, link.pack_open(3, 0, "127.0.0.1"), 50)
    gate.walk(3, 1, 1, 50)
    gate.game.receive(gate.link, link.pack(GM.DATA, 2, 0, 1, b"abc"), 50)
    assert gate.closed() == [3, 2]
    assert [player.name for player in gate.game.world.query.players()] == ["ann"]


def test_an_unconfirmed_notice_does_not_hold_a_session_for_ever():
    gate = Gate(new_game("login.notice=Hello"))
    gate.log_in(1, "ann")
    gate.walk(1, 2, 2)
    assert gate.take(1) == [SM.SENDNOTICE]
    for now_ms in range(0, 121_000, 250):
        gate.game.tick(now_ms)
    assert gate.closed() == [1]


def test_kicks_and_rollbacks_are_logged_in_one_line_each_and_counted(caplog):
    gate = with_two_players()
    metrics = Metrics(gate.game, lambda: 50)
    gate.game.observers += [EventLog().observe, metrics.observe]
    caplog.clear()
    with caplog.at_level(logging.DEBUG, "m2sim.world"):
        gate.walk(1, 1, 0, 50)
        gate.walk(2, 30, 0, 50)
    assert caplog.messages[:2] == [
        "rollback player='ann' reason=occupied map=a cell=1,1 target=1,0 verb=walk lead_ms=532",
        "kick player='bob' reason=distance map=a cell=1,0 target=30,0 dx=29 dy=0 distance=29",
    ]
    lines = metrics.render().decode().splitlines()
    assert 'm2sim_kicks_total{reason="distance"} 1.0' in lines
    assert 'm2sim_moves_total{verdict="occupied"} 1.0' in lines
    assert "m2sim_players 1.0" in lines


def test_more_than_a_send_buffer_holds_arrives_whole_and_in_order():
    scene = Scene(start=(30, 30))
    wolves = [scene.spawn(x, y) for x in range(19, 42) for y in range(19, 29)]
    ann = scene.join()
    assert list(ann.state.view.actors) == [w.id for w in sorted(wolves, key=lambda w: w.cell[::-1])]


def test_the_kernel_packs_what_the_protocol_would():
    boxes = SendBuffers(on_full=None)
    ids = [1, 2 + SEATS, 3]
    for id, gate, socket in zip(ids, (1, 2, 1), (70_000, 5, 6), strict=True):
        boxes.open(id, gate, socket, 7)
    boxes.post(
        np.array(list(b"a" * 300 + b"!#bc!#"), np.uint8), np.array([*ids, 0, ids[2], 0], np.int32)
    )
    expected = link.pack_frames(70_000, 7, [b"a" * 300]) + link.pack_frames(
        6, 7, [b"a" * 300, b"bc"]
    )
    assert boxes.pack(1, 0) == expected
    assert (boxes.pack(1, 0), boxes.take(ids[1])) == (b"", b"a" * 300)


def test_ack_ticks_keep_rising_through_a_session_however_long_the_server_has_run():
    scene = Scene()
    scene.clock.now_ms = 2**31 - 1000
    scene.clock._due = [(scene.clock.now_ms, *rest) for _, *rest in scene.clock._due]
    ann, ticks = scene.join(), []
    receive = ann.state.receive
    ann.state.receive = lambda data: ticks.extend(re.findall(rb"GOOD/(\d+)", data)) or receive(data)
    for x in range(2, 6):
        scene.ask(ann, x, 1)
    assert np.diff(list(map(int, ticks))).tolist() == [600] * 3


@pytest.mark.parametrize("dialect", DIALECTS.values())
@given(numbers=st.tuples(st.integers(1, 2**31 - 1), *[st.integers(0, 4095)] * 2, st.integers(0, 7)))
def test_the_kernel_encodes_what_the_protocol_would(dialect, numbers):
    (actor_id, x, y, facing), encoder, name = numbers, VisibilityEncoder(dialect), "勇" * 32
    encoder.learn(3, name, Look(19, 100))
    sights = np.array([(deed, actor_id, 3, x, y, facing) for deed in (0, 1)], np.int32)
    body = dialect.encode(bytes([19, 0, 100, 0, 0, 0, 0, 0])) + dialect.encode_text(f"{name}/255")
    expected = (Message(SM.TURN, actor_id, x, y, facing, body), Message(SM.DISAPPEAR, actor_id))
    assert encoder.encode(sights).tobytes() == b"".join(dialect.pack(m) + b"!#" for m in expected)


def test_an_observer_that_raises_costs_the_sender_and_the_other_observers_nothing(caplog):
    gate, heard = with_two_players(), []
    gate.game.observers += [lambda *_: 1 / 0, lambda _, command, events: heard.extend(events)]
    gate.walk(1, 2, 2, 50)
    assert (gate.take(1), gate.closed(), len(heard)) == ([True], [], 1)
    assert "ZeroDivisionError" in caplog.text


def test_a_kicked_player_is_known_to_every_observer_and_listener_even_if_one_fails():
    gate, heard = with_two_players(), []
    sessions = gate.game.sessions
    ann = sessions.admitted()[0]
    gate.game.observers.append(lambda *_: heard.append(sessions.of_player(ann.player_id)))
    sessions.on_offence.append(lambda *_: 1 / 0)
    sessions.on_offence.append(lambda it, evidence: heard.append((it.address, evidence.reason)))
    gate.walk(1, 30, 0, 50)
    assert heard == [ann, ("127.0.0.1", "distance")]
    assert (gate.closed(), sessions.of_player(ann.player_id)) == ([1], None)


def test_a_later_player_in_the_same_seat_is_told_apart_and_is_not_closed_for_the_earlier():
    gate = with_two_players()
    sessions = gate.game.sessions
    ann, bob = sessions.admitted()
    sessions.turn_away(ann, Dismissal("first", SHUTTING_DOWN))
    gate.log_in(1, "cat")
    sessions.turn_away(ann, Dismissal("again", SHUTTING_DOWN))
    _, cat = sessions.admitted()
    assert (cat.player_id - ann.player_id, gate.game.refusals) == (SEATS, {"first": 1})
    assert ann.serial < bob.serial < cat.serial


def test_a_refused_command_keeps_its_events_to_itself():
    world = new_game().world
    refused = world.handle(SetDoor("a", 5, 5, True), 0)
    assert [type(event) for event in refused] == [MapOpened, CommandRefused]
    assert world.handle(Tick(), 20) == []


def test_the_moves_of_one_read_are_one_batch_and_keep_their_place_among_other_packets():
    gate, given = with_two_players(), []
    gate.game.observers.append(lambda _, command, events: given.append(command))
    ann, bob = (link.pack_message(n, 0, Message(CM.WALK, cell_recog(2, 1))) for n in (1, 2))
    gate.game.receive(gate.link, ann + bob + link.pack(GM.CLOSE, 1) + ann + bob, 50)
    assert [type(command) for command in given] == [ActBatch, Leave, ActBatch]
    assert [len(batch.acts) for batch in given[::2]] == [2, 1]
    assert [answer for answer in gate.take(2) if isinstance(answer, bool)] == [False, True]
