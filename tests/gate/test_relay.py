"""What the gate carries, and how sessions end."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2sim.protocol import CLASSIC, CM, OPENMIR2, SM, Message, frame, link
from m2sim.protocol.link import GM
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from m2sim.relay import CLOSE_MS
from tests.gate.rig import Rig, Wire
from tests.gate.wire import login, proxy_v2, reasons, walk
from tests.protocol.test_vectors import vectors

V1 = b"PROXY TCP4 203.0.113.9 10.0.0.2 50000 7200\r\n"
V2 = proxy_v2(0x21, 0x11, bytes([203, 0, 113, 9, 10, 0, 0, 2]) + b"\xc3\x50\x1c\x20\x04\0\0")
V2_IPV6 = proxy_v2(0x21, 0x21, bytes.fromhex("20010db8" + "00" * 11 + "01") + bytes(20))


def test_the_relay_writes_what_the_original_gate_wrote(shared):
    rig = Rig()
    for _ in range(1230):
        rig.relay.client_closed(rig.connect().client)
    player = [rig.connect() for _ in range(4)][-1]  # socket 1234 in slot 3, as in the vectors
    rig.down(link.pack(GM.SERVERUSERINDEX, 1234, 3, 1))
    for vector in vectors(shared, "gate_up"):
        if vector["link_hex"]:  # the other has a repeated counter, which this gate ignores
            rig.m2.written.clear()
            rig.send(player, vector["client_frame"].encode())
            assert rig.m2.written.hex() == vector["link_hex"]
    for vector in vectors(shared, "gate_down"):
        player.written.clear()
        rig.down(bytes.fromhex(vector["link_hex"]))
        assert player.written.decode() == vector["client_frame"]


@pytest.mark.parametrize("dialect", [CLASSIC, OPENMIR2])
def test_m2_gets_raw_headers_and_clients_encoded_ones_in_either_dialect(dialect):
    rig = Rig(dialect)
    player = rig.player()
    say = Message(CM.SAY, body=dialect.encode_text("你好"))
    hear = say._replace(ident=SM.HEAR)
    rig.send(player, frame(dialect.pack(say)))
    rig.down(link.pack_message(player.socket, 0, hear))
    assert link.unpack_message(rig.up(GM.DATA)[1].payload) == say
    assert player.written == frame(dialect.pack(hear))


@pytest.mark.parametrize("header", [b"", V1, V2])
def test_splitting_a_clients_stream_at_any_offset_changes_nothing(header):
    stream = header + login() + b"".join(map(walk, range(30)))

    def carried(*parts):
        rig = Rig(proxy_networks=["127.0.0.1"] if header else [])
        wire = rig.connect()
        for part in parts:
            rig.send(wire, part)
        return rig.up()

    whole = carried(stream)
    assert [link.unpack_message(packet.payload).recog for packet in whole[3:]] == list(range(30))
    assert carried(*(bytes([byte]) for byte in stream)) == whole
    assert carried(header + login(), *map(walk, range(30))) == whole
    for cut in range(1, len(header) + 100):
        assert carried(stream[:cut], stream[cut:]) == whole


def test_frames_of_one_loop_iteration_share_a_write():
    deferred = []
    rig = Rig(relay_options={"defer": deferred.append})
    for _ in range(50):
        rig.send(rig.connect(), login() + walk())
    [flush] = deferred
    flush()
    assert (rig.m2.writes, len(rig.up(GM.DATA))) == (1, 100)


@pytest.mark.parametrize(
    ("data", "reason", "carried"),
    [
        (b"\x16\x03\x01", "garbage", 0),
        (walk(), "no_login", 0),
        (frame(CLASSIC.encode_text("**//2/0/0")), "no_login", 0),
        (V1 + login(), "unlisted_proxy", 0),
        (login() + walk() + b"junk" + walk(), "garbage", 2),
        (login() + walk() + b"#1short!" + walk(), "garbage", 2),
        (login() + b"#+GOOD/1234567890!", "garbage", 1),
        (login() + walk() + b"#" + b"<" * 9000, "frame_size", 2),
    ],
)
def test_a_fault_closes_only_its_sender_after_the_frames_before_it(data, reason, carried, caplog):
    rig = Rig()
    bystander, sender = rig.player(), rig.connect("203.0.113.9")
    rig.send(sender, data)
    rig.send(sender, walk())
    rig.relay.client_closed(sender.client)
    assert sender.closed
    assert reasons(sender.written) == [reason]
    assert [packet.ident for packet in rig.up()[3:]] == [GM.OPEN, *[GM.DATA] * carried, GM.CLOSE]
    assert not (bystander.closed or bystander.written)
    assert rig.relay.stats().refusals == {reason: 1}
    assert f"closed 203.0.113.9, {reason}: " in caplog.text


@pytest.mark.parametrize(("ours", "theirs"), [(CLASSIC, OPENMIR2), (OPENMIR2, CLASSIC)])
def test_the_wrong_dialect_is_told_in_its_own_and_the_log_names_the_setting(ours, theirs, caplog):
    rig = Rig(ours)
    wire = rig.connect()
    rig.send(wire, login(dialect=theirs))
    assert reasons(wire.written, theirs) == ["dialect"]
    assert f"See protocol.dialect. (the client speaks {theirs.name}" in caplog.text


def test_a_client_that_m2_closes_gets_its_output_and_a_bounded_time_to_read_it():
    rig = Rig()
    player = rig.player()
    last, late = (link.pack_text(player.socket, 0, text) for text in (b"last", b"late"))
    rig.down(last + link.pack(GM.CLOSE, player.socket) * 2 + late)
    assert (player.written, player.closed) == (b"#last!", True)
    rig.wait(CLOSE_MS)
    assert not player.aborted
    rig.wait(100)
    assert player.aborted
    rig.relay.client_closed(player.client)
    assert len(rig.up(GM.CLOSE)) == 1


def test_output_for_a_departed_client_does_not_reach_the_next_in_its_slot():
    rig = Rig()
    gone = rig.player()
    rig.relay.client_closed(gone.client)
    heir = rig.player()
    rig.down(link.pack_text(gone.socket, 0, b"private"))
    assert [packet.slot for packet in rig.up(GM.OPEN)] == [0, 0]
    assert not heir.written


def test_a_write_to_a_socket_that_just_died_costs_nobody_else():
    def closed_handle(data):
        raise RuntimeError("the handler is closed")

    rig = Rig()
    dead, alive = rig.player(), rig.player()
    dead.write = closed_handle
    rig.down(b"".join(link.pack_text(wire.socket, 0, b"+GOOD/1") for wire in (dead, alive)))
    assert alive.written == b"#+GOOD/1!"
    rig.relay.link_closed()
    assert reasons(alive.written) == ["link_down"]


def test_losing_the_link_tells_each_client_once():
    rig = Rig()
    kicked, playing, arriving = rig.player(), rig.player(), rig.connect()
    rig.down(link.pack_frames(kicked.socket, 0, CLASSIC.farewell("Kicked (speed)")))
    rig.relay.link_closed()
    rig.relay.stop()
    told = [reasons(wire.written) for wire in (kicked, playing, arriving)]
    assert told == [["speed"], ["link_down"], ["link_down"]]
    rig.link_up()
    rig.relay.client_closed(playing.client)
    assert not rig.up(GM.CLOSE)


@pytest.mark.parametrize("m2_answers", [True, False])
def test_a_stopping_gate_first_passes_on_what_m2_had_sent(m2_answers):
    rig = Rig()
    player = rig.player()
    rig.relay.stop()
    rig.down(link.pack(GM.CHECKSERVER) + link.pack_text(player.socket, 0, b"+GOOD/1"))
    assert not player.closed
    rig.wait(100 if m2_answers else 1100, m2_answers)
    assert player.written.startswith(b"#+GOOD/1!")
    assert reasons(player.written) == ["shutdown"]
    assert rig.m2.closed
    assert rig.up()[-1].ident == GM.CLOSE


def test_unasked_the_gate_sends_only_heartbeats():
    rig = Rig()
    rig.down(link.pack(GM.TEST, payload=b"filler") + link.pack(99) + link.pack(GM.DATA, 7))
    rig.wait(10_000)
    assert [packet.ident for packet in rig.up()] == [GM.CHECKCLIENT] * 6


def test_flow_control_is_echoed_and_figures_are_given_on_request():
    rig = Rig(relay_options={"cpu_seconds": lambda: 1.5})
    rig.player().unread, rig.player().unread, rig.m2.unread = 30, 12, 7
    asked = link.pack(GM.RECEIVE_OK) + link.pack(GM.TEST, payload=STATS_REQUEST)
    rig.down(asked)
    echo, answer = rig.up()[-2:]
    assert echo.ident == GM.RECEIVE_OK
    expected = GateStats(2, 2, 2, 2 * len(login()), 2, len(asked), {}, 7, 42, 30, 1.5)
    assert GateStats.from_bytes(answer.payload) == expected


@pytest.mark.parametrize(
    ("header", "address"),
    [
        (V1, "203.0.113.9"),
        (V2, "203.0.113.9"),
        (V2_IPV6, "2001:db8::1"),
        (b"PROXY TCP6 ::ffff:203.0.113.9 ::1 1 2\r\n", "203.0.113.9"),
    ],
)
def test_behind_a_listed_proxy_m2_and_the_limits_see_the_real_client(header, address):
    rig = Rig(proxy_networks=["127.0.0.1"], max_connections_per_address=1)
    first, second = rig.connect(), rig.connect()
    rig.send(first, header + login())
    rig.send(second, header + login())
    assert [link.unpack_address(packet.payload) for packet in rig.up(GM.OPEN)] == [address]
    assert reasons(second.written) == ["per_address"]


@pytest.mark.parametrize(
    "header",
    [
        login(),
        b"PROXY TCP4 nonsense 10.0.0.2 1 2\r\n",
        b"PROXY TCP4 " + b"1" * 100,
        proxy_v2(0x31, 0x11, bytes(12)),
        proxy_v2(0x21, 0x21, bytes(12)),
        proxy_v2(0x21, 0x11, bytes(5000))[:16],
    ],
)
def test_a_listed_proxy_must_send_a_sound_header(header):
    rig = Rig(proxy_networks=["10.0.0.0/24"])
    wire = rig.connect("10.0.0.1")
    rig.send(wire, header)
    assert reasons(wire.written) == ["proxy_header"]
    assert not rig.up(GM.OPEN) + rig.up(GM.CLOSE)


@pytest.mark.parametrize("check", [b"", b"PROXY UNKNOWN\r\n", proxy_v2(0x20, 0, b"")])
def test_health_checks_leave_no_trace(check, caplog):
    rig = Rig(proxy_networks=["10.0.0.0/24"])
    wire = rig.connect("10.0.0.1")
    rig.send(wire, check)
    rig.relay.client_closed(wire.client)
    assert rig.relay.stats() == GateStats()
    assert len(rig.up()) == 1
    assert not caplog.text


def test_a_health_check_says_ready_only_while_m2_answers():
    rig = Rig(proxy_networks=["10.0.0.0/24"])

    def health():
        rig.send(wire := rig.connect("10.0.0.1"), b"PROXY UNKNOWN\r\n")
        assert wire.closed
        return wire.written

    assert health() == b"link_down\n"
    rig.down(b"SSH-2.0-OpenSSH_9.2p1 Debian\r\n")
    assert health() == b"link_down\n"
    rig.wait(100)
    assert health() == b"ready\n"
    rig.m2.unread = 5 << 20
    rig.wait(100)
    assert health() == b"link_backlog\n"
    rig.m2.unread = 0
    rig.wait(6100, m2_answers=False)
    assert health() == b"link_down\n"
    rig.wait(100)
    rig.relay.link_closed()
    assert health() == b"link_down\n"


def test_the_stock_clients_largest_frame_is_carried():
    rig = Rig()
    ranks = Message(CM.GUILDUPDATERANKINFO, body=CLASSIC.encode(bytes(5000)))
    largest = frame(CLASSIC.pack(ranks), 1)
    assert len(largest) == 6686
    rig.send(rig.player(), largest)
    assert link.unpack_message(rig.up(GM.DATA)[1].payload) == ranks


PIECES = st.sampled_from([login(), walk(), V1, V2, b"#", b"!", b"*"]) | st.binary(max_size=20)


@given(st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(0, 8) | PIECES), max_size=40))
def test_whatever_happens_m2_hears_open_then_data_then_one_close(events):
    rig = Rig(proxy_networks=["10.0.0.0/24"], max_connections=3, login_timeout_ms=1000)
    wires: dict[int, Wire] = {}
    for who, event in events:
        if who not in wires:
            wires[who] = rig.connect(f"10.0.{who}.1")
        if event is None:
            rig.relay.client_closed(wires.pop(who).client)
        elif isinstance(event, int):
            rig.down(link.pack(GM.CLOSE, event))
        else:
            rig.send(wires[who], event)
        rig.wait(100)
    rig.relay.stop()
    rig.wait(1100)
    for socket in {packet.socket for packet in rig.up()} - {0}:
        first, *between, last = (packet.ident for packet in rig.up() if packet.socket == socket)
        assert (first, set(between) - {GM.DATA}, last) == (GM.OPEN, set(), GM.CLOSE)
    assert all(wire.closed for wire in wires.values())


def test_an_answer_passes_other_clients_news_but_never_its_own():
    deferred, players = [], []
    rig = Rig(relay_options={"defer": lambda call: deferred.append(call) if players else call()})
    players += [rig.player() for _ in range(100)]
    last, closed = players[-1], players[-2]
    news = b"".join(link.pack_text(player.socket, 0, b"news") for player in players)
    rig.down(news + link.pack_text(last.socket, 0, b"+GOOD/1") + link.pack(GM.CLOSE, closed.socket))
    assert (last.written, closed.written, players[0].written) == (
        b"#news!#+GOOD/1!",
        b"#news!",
        b"",
    )
    while deferred:
        deferred.pop(0)()
    assert [player.written for player in players[:-1]] == [b"#news!"] * 99


@given(st.integers(-(2**31), 2**31 - 1), st.sampled_from(SM), st.booleans())
def test_an_openmir2_rollback_passes_other_clients_broadcasts_too(actor, ident, as_text):
    deferred = []
    rig = Rig(OPENMIR2, {"defer": lambda call: deferred.append(call) if deferred else call()})
    player, message = rig.player(), Message(ident, actor, 3, 4)
    deferred.append("from now on")
    if as_text:
        payloads = [OPENMIR2.pack(Message(SM.WALK)), OPENMIR2.pack(message)]
        rig.down(link.pack_frames(player.socket, 0, payloads))
    else:
        rig.down(link.pack_message(player.socket, 0, message))
    assert bool(player.written) == (ident == SM.MOVEFAIL)
