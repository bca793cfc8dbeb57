"""Real programs' traffic: the Delphi client, gate and M2, and OpenMir2's bot."""

import json
from dataclasses import replace
from functools import cache

import pytest

from m2sim.bundled import DEFAULT_WORLD
from m2sim.client import events
from m2sim.client.state import ClientState
from m2sim.definitions import Place, Portal
from m2sim.formats.world import load_world
from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, Ack, FrameReader, Message, frame
from m2sim.protocol.capture import read_capture
from m2sim.protocol.recording import read_recording
from m2sim.protocol.records import recog_cell
from m2sim.server.links import GateLink
from m2sim.terrain.directions import chebyshev
from m2sim.world.commands import Relocate, SetCastleGate
from tests.world.scene import Scene

ORIGINAL = "delphi-client_delphi-m2_walk"
RUN_GATE = "delphi-client_delphi-rungate_m2sim"
LINK_UPKEEP = ("GM_CHECKSERVER", "GM_RECEIVE_OK", "GM_TEST")
STRIDES = {CM.WALK: 1, CM.RUN: 2, CM.TURN: 0, CM.HIT: 0}
PORTALS = [
    Portal(Place(source, cell), Place(target, arrival))
    for source, cell, target, arrival in (
        ("4", (251, 199), "B345", (6, 11)),
        ("B345", (5, 11), "4", (250, 200)),
        ("B345", (10, 8), "D002", (191, 233)),
        ("D002", (191, 231), "DM001", (5, 10)),
    )
]


@pytest.fixture(scope="module")
def captures(shared):
    found = {path.stem: path for path in (shared / "data" / "captures").glob("*.jsonl")}
    if not found:
        pytest.skip("no recordings in $MIR_TEST_DATA/data/captures")
    return found


def dialect_of(path):
    return OPENMIR2 if path.name.startswith("botsrv") else CLASSIC


@cache
def game_connections(path):
    """The segments of each connection to the game gate."""
    connections = {}
    for segment in read_recording(path.read_text().splitlines()):
        if segment.port == 7200 and segment.data:
            connections.setdefault(segment.connection, []).append(segment)
    return connections


def messages(segments, dialect):
    """Each message after the login line, with its segment."""
    readers = {True: FrameReader(1 << 16), False: FrameReader(1 << 16)}
    found = [(s, payload) for s in segments for payload in readers[s.from_client].feed(s.data)]
    return [(segment, dialect.unpack(payload)) for segment, payload in found[1:]]


def test_decode_names_every_message_of_every_recording(captures, cli):
    for path in (path for name, path in captures.items() if "_bypass-" not in name):  # malformed
        code, out, _ = cli("decode", "--json", path)
        report = json.loads(out)
        assert (code, report["dialect"]) == (0, dialect_of(path).name), path.name
        assert "UNKNOWN" not in {entry["message"] for entry in report["messages"]}, path.name
        ends = sum(s.data.count(b"!") for each in game_connections(path).values() for s in each)
        played = [entry for entry in report["messages"] if entry["port"] == 7200]
        assert sum(entry["message"] not in ("OPEN", "FIN", "RESET") for entry in played) == ends


def test_our_client_keeps_its_place_through_every_recording(captures):
    """It is made to act as the recorded client did, whose next action shows where it stood."""
    action_count = 0
    for path in captures.values():
        dialect = dialect_of(path)
        for segments in game_connections(path).values():
            state, happened = ClientState(lambda _: None, dialect), []
            sent = [pair for pair in messages(segments, dialect) if pair[0].from_client]
            for segment in segments:
                if not segment.from_client:
                    happened += state.receive(segment.data)
                for message in (m for s, m in sent if s is segment and m.ident in STRIDES):
                    cell = recog_cell(message.recog)
                    if path.name.startswith("delphi-client"):
                        assert chebyshev(state.cell, cell) == STRIDES[message.ident], segment
                    state.act(message.ident, cell, message.tag)
                    action_count += 1
            assert state.is_playing or state.dismissal, path.name
            assert len(state.unanswered) == bool(state.dismissal and "speed" in state.dismissal)
            assert state.id not in state.view.actors
            assert any(isinstance(event, events.MapEntered) for event in happened)
    assert action_count > 300


@pytest.fixture(scope="module")
def recorded_world(pack):
    """The maps that the recordings were made on, without whatever moves at random."""

    @cache
    def world(map_id, own_portals=False):
        if map_id == "town":
            town = load_world(DEFAULT_WORLD).definition
            return replace(town, spawns=[], npcs=[npc for npc in town.npcs if not npc.waypoints])
        real = load_world(pack("mirserver-1.76")).definition
        portals = real.portals if own_portals else PORTALS
        return replace(real, spawns=[], npcs=[], portals=portals, landmarks={})

    return world


def gist(message, dialect):
    """What an answer must share with the recorded one. None for a message that is no answer."""
    if isinstance(message, Ack):
        return message.good
    if message.ident == SM.MOVEFAIL and not dialect.acks_refusals:
        return False
    if message.ident in (SM.NEWMAP, SM.CHANGEMAP):
        return message.ident, message.param, message.tag, dialect.decode_text(message.body)
    if message.ident == SM.OPENDOOR_OK:
        return message.ident, message.param, message.tag
    if message.ident == SM.HEAR:
        return message.ident, message.param, dialect.decode_text(message.body).replace(": ", ":")
    return None


@pytest.mark.parametrize(
    ("name", "connection"),
    [
        (ORIGINAL, 4),
        (ORIGINAL, 15),
        (RUN_GATE, 4),
        ("delphi-client_m2sim_door-and-castle", 3),
        ("delphi-client_m2sim_door-and-logout", 3),
        ("delphi-client_m2sim_door-and-logout", 5),
        ("delphi-client_m2sim_realpack", 5),
        ("botsrv_m2sim_walk", 3),
        ("botsrv_m2sim_wall", 3),
    ],
)
def test_a_recorded_client_gets_the_answers_that_it_got(captures, recorded_world, name, connection):
    dialect, segments = dialect_of(captures[name]), game_connections(captures[name])[connection]
    recorded = messages(segments, dialect)
    answers = [gist(m, dialect) for segment, m in recorded if not segment.from_client]
    expected = [answer for answer in answers if answer is not None]
    _, x, y, map_id = expected[0]
    world = recorded_world(map_id, own_portals=name.endswith("realpack"))
    scene = Scene(world, f"protocol.dialect={dialect.name}")
    character = dialect.decode_text(segments[0].data[2:-1]).split("/")[1]
    client, got = scene.join(character, at=(x, y), map=map_id), bytearray()
    first = SM.NEWMAP, *client.state.cell, client.state.map
    client.state.receive = lambda data: got.extend(data) or []
    started_ms = scene.clock.now_ms - segments[0].time_s * 1000
    for segment, message in recorded:
        scene.run(max(round(started_ms + segment.time_s * 1000) - scene.clock.now_ms, 0))
        if segment.from_client:
            client.up.write(frame(dialect.pack(message), 1))
        elif name != ORIGINAL and isinstance(message, Message) and message.ident == SM.CHANGEMAP:
            scene.run(10)  # unless a portal has done so by now, an operator moved the player
            place = dialect.decode_text(message.body), message.param, message.tag
            scene.submit(Relocate(client.state.id, *place))
        elif isinstance(message, Message) and message.ident == SM.DIGUP:
            scene.submit(SetCastleGate("castle", is_open=True))
    scene.run(1000)
    answers = [gist(dialect.unpack(each), dialect) for each in FrameReader(4096).feed(bytes(got))]
    assert [first, *(answer for answer in answers if answer is not None)] == expected
    assert not scene.kicks(client)


def test_the_original_gates_packets_get_the_answers_that_they_got(captures, recorded_world):
    class Gate(bytearray):
        write = bytearray.extend

        def get_write_buffer_size(self):
            return 0

    def names(data):
        found = [entry["message"] for entry in read_capture(bytes(data), CLASSIC).entries]
        return [name for name in found if name not in LINK_UPKEEP]

    scene, gate = Scene(recorded_world("town")), Gate()
    link = scene.game.connect(gate, "RunGate", 0)
    lines = captures[RUN_GATE].read_text().splitlines()
    segments = [segment for segment in read_recording(lines) if segment.port == 5000]
    for segment in (segment for segment in segments if segment.from_client):
        scene.run(round(segment.time_s * 1000) - scene.clock.now_ms)
        scene.game.receive(link, segment.data, scene.clock.now_ms)
    assert names(gate) == names(b"".join(s.data for s in segments if not s.from_client))
    assert names(gate).count("ACK") == 4


def test_every_recorded_gate_starts_its_link_as_m2_demands(captures):
    first_reads = {}
    for name, path in captures.items():
        for segment in read_recording(path.read_text().splitlines()):
            if segment.port == 5000 and segment.from_client and segment.data:
                first_reads.setdefault((name, segment.connection), segment.data)
    assert len(first_reads) >= 2
    for where, data in first_reads.items():
        assert GateLink(1, None, "gate", 0).starts_with_magic(data), where
