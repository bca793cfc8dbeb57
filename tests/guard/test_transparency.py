"""The proxy changes no byte that it need not, and the client fares as it would without it."""

import re
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m2sim.guard.server_stream import ServerStream, is_broadcast
from m2sim.protocol import CM, SM, Ack, frame
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.recording import read_recording
from m2sim.relay import CLOSE_MS
from tests.gate.wire import login, reasons
from tests.guard.rig import FAIL, GOOD, OWN_ID, Rig, TimedWire, said

all_modes = pytest.mark.parametrize("mode", ["report", "pace", "kick"])
OTHER_PORTS = 5000, 7000, 7100  # the link, and the login ports


def recording(path):
    with path.open() as lines:
        return [it for it in read_recording(lines) if it.port not in OTHER_PORTS]


def play(rig, segments):
    players = {}
    for segment in segments:
        rig.wait(max(5000 + round(segment.time_s * 1000) - rig.now, 0))
        if segment.data:
            if segment.connection not in players:
                players[segment.connection] = rig.connect()
            player = players[segment.connection]
            (player.send if segment.from_client else player.hear)(segment.data)
    return players


@all_modes
def test_every_honest_recording_passes_byte_for_byte_and_at_once(shared, mode):
    paths = sorted((shared / "data/captures").glob("*.jsonl"))
    honest = [path for path in paths if not re.search("1.25x|^script_(?!.*honest)", path.name)]
    moves = 0
    for path in honest:
        rig, segments = Rig(mode, "guard.refuse_horseless=true"), recording(path)
        for number, player in play(rig, segments).items():
            own = [it for it in segments if it.connection == number and it.data]
            for wire, from_client in (player.server, True), (player.client, False):
                assert wire.log == [
                    (5000 + round(it.time_s * 1000), it.data)
                    for it in own
                    if it.from_client == from_client
                ], path.name
        assert not rig.offences, path.name
        moves += rig.guard.counts.moves
    assert (len(honest), moves) == (14, 604)


def test_the_recorded_fast_client_is_reported_once_it_has_outrun_its_idle_time(shared):
    """It stood for 3.2 s and then gained 2.6 s, which a stall that drains slowly would do too."""
    path = shared / "data/captures/delphi-client-1.25x_m2sim-step400_not-kicked.jsonl"
    rig, segments = Rig("report"), recording(path)
    player = play(rig, segments)[3]
    assert not rig.offences

    walks = [it for it in segments if it.connection == 3 and it.from_client and it.data][-32:]
    for before, walk in pairwise(walks):
        rig.wait(round((walk.time_s - before.time_s) * 1000))
        player.send(walk.data)
    [offence] = rig.offences
    assert (offence.speed, offence.steps) == (
        pytest.approx(1.21, abs=0.01),
        pytest.approx(55, abs=2),
    )


@pytest.mark.parametrize("start", [b"", b"#1", b"GET / HTTP/1.0\r\n\r\n"])
def test_a_custom_client_passes_unjudged_at_once_and_is_counted(start):
    rig, random = Rig("report", "guard.refuse_horseless=true"), Random(1)
    player, heard = rig.connect(), b""
    for number in range(100):
        player.send(start * (not number) + random.randbytes(100) + player.frame() + b"#1")
        player.hear(said := random.randbytes(100))
        heard += said
        assert (player.server.written, player.client.written) == (player.sent, heard)
        rig.wait(100)
    rig.wait(60_000)
    assert (rig.guard.counts.unjudged_connections, rig.guard.counts.moves) == (1, 0)
    assert not player.client.closed


PIECES = st.sampled_from([CM.WALK, CM.HORSERUN, CM.SAY, CM.HIT, 9999, b"*", b"noise", b"#!"])


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["report", "pace"]), st.lists(PIECES, max_size=12), st.integers(1, 40))
def test_held_or_not_the_stream_arrives_whole_and_in_order(mode, pieces, read_bytes):
    rig = Rig(mode)
    ann = rig.connect()
    pieces = [it for it in pieces if mode == "report" or it not in (b"noise", b"#!")]
    stream = login() + b"".join(it if isinstance(it, bytes) else ann.frame(it) for it in pieces)
    for at in range(0, len(stream), read_bytes):
        ann.send(stream[at : at + read_bytes])
    rig.wait(5000)
    assert ann.server.written == stream
    assert rig.guard.counts.moves == sum(it in (CM.WALK, CM.HORSERUN) for it in pieces)


@pytest.mark.parametrize("read_bytes", [1, 5, 19, 1000])
def test_the_servers_messages_are_found_however_they_are_split(read_bytes):
    rig = Rig("report")
    ann = rig.connect()
    ann.send(login())
    horse = said(SM.FEATURECHANGED, OWN_ID, series=1)
    stream = said(SM.LOGON, OWN_ID)[:-1] + b"<" * 22 + b"!#+PWR!" + horse[:7] + b"*" + horse[7:]
    for at in range(0, len(stream), read_bytes):
        ann.hear(stream[at : at + read_bytes])
    ann.send(ann.frame(CM.HORSERUN))
    assert (ann.client.written, rig.offences) == (stream, [])


@pytest.mark.parametrize("refused", [7, 8, 17])
def test_a_refusal_never_leaves_two_equal_counters_in_a_row_nor_loses_a_probe(refused):
    rig = Rig("pace", "guard.refuse_horseless=true")
    ann = rig.enter()
    ann.send(first := ann.frame(CM.SAY))
    ann.send(b"".join(b"*" + ann.frame(CM.HORSERUN) for _ in range(refused)))
    ann.send(after := ann.frame(CM.SAY) + ann.frame(CM.SAY))
    rig.wait(300)
    counters = re.findall(rb"#(\d)", ann.server.written)
    assert all(a != b for a, b in pairwise(counters))
    expected = login("Ann") + first + b"*" * refused + after
    differences = sum(a != b for a, b in zip(ann.server.written, expected, strict=True))
    assert differences == (refused % 9 == 8)


def test_what_piled_up_behind_a_move_is_released_a_few_frames_at_a_time():
    rig = Rig("pace")
    ann = rig.enter()
    ann.send(ann.frame() + ann.frame())
    for _ in range(50):
        ann.send(ann.frame(CM.QUERYUSERNAME))
    rig.wait(1000)
    assert ann.server.written == ann.sent
    assert max(data.count(b"!") for _, data in ann.server.log) <= 15


@pytest.mark.parametrize(
    ("mode", "word"), [("kick", b"#<<<<<B"), ("pace", FAIL)], ids=["kick", "refusal"]
)
def test_the_guard_never_speaks_in_the_middle_of_the_servers_frame(mode, word):
    rig = Rig(mode, "guard.refuse_horseless=true")
    ann = rig.enter()
    ann.hear(GOOD[:4])
    ann.send(b"".join(ann.frame(CM.HORSERUN) for _ in range(6)))
    rig.wait(300)
    assert ann.client.written.endswith(GOOD[:4])
    ann.hear(GOOD[4:])
    rig.wait(100)
    assert GOOD + word in ann.client.written


def test_a_backlog_has_a_bound():
    rig = Rig("pace", "gate.max_burst_frames=64")
    ann = rig.enter()
    ann.send(b"".join(ann.frame() for _ in range(100)))
    assert reasons(ann.client.written) == ["frame_rate"]
    assert ann.server.closed


def test_the_end_of_the_clients_stream_follows_its_held_moves():
    rig = Rig("pace")
    ann = rig.enter()
    ann.send(ann.frame() + ann.frame() + ann.frame(CM.SOFTCLOSE))
    assert rig.gate.client_finished(ann.handle)
    assert not ann.server.closed
    rig.wait(500)
    assert (ann.server.written, ann.server.closed) == (ann.sent, True)
    ann.hear(GOOD)
    assert (ann.client.written.endswith(GOOD), ann.client.closed) == (True, False)
    rig.wait(CLOSE_MS + 100)
    assert ann.client.closed


def test_what_came_while_a_slow_server_was_dialled_is_no_offence():
    rig = Rig("kick")
    ann = rig.enter()
    client, server = TimedWire(rig), TimedWire(rig)
    handle = rig.gate.client_opened(client, "127.0.0.1", rig.now)
    stream = login("Bob") + b"".join(ann.frame() for _ in range(10))
    rig.gate.client_data(handle, stream, rig.now)
    rig.wait(6000)
    assert client.is_paused
    rig.gate.server_opened(rig.dialled.pop(), server, rig.now)
    assert not client.is_paused
    rig.wait(5000)
    assert (server.written, rig.offences) == (stream, [])


def test_the_server_is_not_read_while_the_client_reads_nothing():
    rig = Rig("report")
    ann, bob = rig.enter("Ann"), rig.enter("Bob")
    rig.gate.client_full(ann.handle, True)
    assert (ann.server.is_paused, bob.server.is_paused) == (True, False)
    rig.gate.client_full(ann.handle, False)
    assert not ann.server.is_paused


def test_a_flood_that_has_been_served_is_still_not_read_while_the_server_is_full():
    rig = Rig("report")
    ann = rig.enter()
    ann.send(ann.frame(CM.SAY) * 12_000)
    assert ann.client.is_paused
    rig.gate.server_full(ann.tunnel, True, rig.now)
    rig.wait(140_000)
    assert (ann.server.written, ann.client.is_paused) == (ann.sent, True)


def test_a_server_that_never_hangs_up_is_cut_off_after_its_client_has_gone():
    rig = Rig("report")
    ann = rig.enter()
    ann.leave()
    ann.hear(GOOD)
    rig.wait(CLOSE_MS)
    assert (ann.server.closed, ann.server.aborted) == (True, False)
    rig.wait(100)
    assert (ann.server.aborted, GOOD in ann.client.written) == (True, False)


def test_a_game_gate_that_is_down_is_logged_once_and_so_is_its_return(caplog):
    rig = Rig("report", "guard.upstream=127.0.0.1:7201")
    caplog.set_level("INFO")
    for _ in range(3):
        rig.gate.client_opened(client := TimedWire(rig), "127.0.0.1", rig.now)
        rig.gate.dial_failed(rig.dialled.pop(), "refused", rig.now)
        assert (client.closed, client.written) == (True, b"")
    rig.enter("Ann")
    rig.enter("Bob")
    problem = "cannot reach the game gate at 127.0.0.1:7201: refused"
    back = "the game gate at 127.0.0.1:7201 is back"
    assert caplog.messages == [problem, f"2 more not logged: {problem}", back]
    assert rig.guard.counts.failed_dials == 3


def test_the_gates_limits_and_proxy_headers_apply():
    rig = Rig("report", "gate.proxy_networks=10.0.0.0/24", "gate.max_connections_per_address=1")
    first, second, check = (rig.connect("10.0.0.1") for _ in range(3))
    assert not rig.dialled
    for player in first, second:
        player.send(b"PROXY TCP4 203.0.113.9 10.0.0.2 50000 7200\r\n" + login())
        player.attach()
    check.send(b"PROXY UNKNOWN\r\n")
    assert (first.server.written, check.client.written) == (login(), b"ready\n")
    assert reasons(second.client.written) == ["per_address"]
    first.go(9, 0)
    assert rig.offences[0].address == "203.0.113.9"

    silent = rig.connect()
    rig.wait(30_100)
    assert (reasons(silent.client.written), silent.server.closed) == (["login_timeout"], True)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_skipping_the_reads_of_broadcasts_hides_nothing_from_the_guard(dialect):
    random = Random(1)
    headers = [dialect.header(ident, random.getrandbits(31), 1, 2, 3) for ident in [*SM] * 20]
    frames = [*map(frame, headers), *[GOOD, FAIL, b"*"] * 50]
    random.shuffle(frames)
    fed, spared = ServerStream(), ServerStream()
    for stream in fed, spared:
        stream.feed(said(SM.LOGON, dialect=dialect))
    skipped = 0
    for whole in frames:
        cut = random.choice([0, random.randrange(len(whole))])
        for read in filter(None, (whole[:cut], whole[cut:])):
            skipped += (is_skipped := bool(is_broadcast(read)))
            found = fed.feed(read)
            assert set(found) <= {Ack(True, 0)} if is_skipped else found == spared.feed(read)
            assert fed.unfinished == spared.unfinished
    assert skipped > len(frames) / 3
