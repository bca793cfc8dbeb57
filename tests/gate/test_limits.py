"""Each limit beside the honest behaviour that is nearest to it."""

import pytest

from m2sim.protocol import CLASSIC, CM, SM, Message, frame, link
from m2sim.protocol.link import GM
from m2sim.relay import SPARE_SOCKETS
from m2sim.relay.core import FRAMES_PER_TICK
from tests.gate.rig import Rig
from tests.gate.wire import login, reasons, walk

HOUR_MS = 3_600_000


def test_a_full_gate_refuses_until_someone_leaves():
    rig = Rig(max_connections=2)
    first, _, third = (rig.connect() for _ in range(3))
    assert reasons(third.written) == ["connections"]
    rig.relay.client_closed(first.client)
    assert not rig.connect().closed


def test_refused_clients_that_stay_cannot_use_up_the_sockets_or_the_log(caplog):
    rig = Rig(max_connections=1)
    wires = [rig.connect() for _ in range(SPARE_SOCKETS + 2)]
    assert [wire for wire in wires if wire.aborted] == wires[-1:]
    rig.wait(10_000)
    assert len(caplog.records) == 21
    assert caplog.messages[-1] == f"{SPARE_SOCKETS + 1 - 20} more not logged: closed, connections"


def test_the_limit_for_one_address_spares_other_addresses_and_loopback():
    rig = Rig(max_connections_per_address=1)
    addresses = ["203.0.113.9", "::ffff:203.0.113.9", "203.0.113.10", *["127.0.0.1", "::1"] * 2]
    first, second, *others = map(rig.connect, addresses)
    assert reasons(second.written) == ["per_address"]
    assert not any(wire.closed for wire in others)
    rig.relay.client_closed(first.client)
    assert not rig.connect("203.0.113.9").closed


def test_the_next_address_of_an_ipv6_network_does_not_get_past_that_limit():
    rig = Rig(max_connections_per_address=2)
    addresses = "2001:db8::1", "2001:0DB8:0::2%eth0", "2001:db8::ffff:0:0:3", "2001:db8:0:1::1"
    wires = list(map(rig.connect, addresses))
    assert [wire.closed for wire in wires] == [False, False, True, False]
    told_m2 = [link.unpack_address(packet.payload) for packet in rig.up(GM.OPEN)]
    assert told_m2 == ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"]
    rig.relay.client_closed(wires[0].client)
    assert not rig.connect("2001:db8::4").closed


def test_dribbling_bytes_buys_no_more_time_to_log_in():
    rig = Rig(login_timeout_ms=3000)
    slow, player = rig.connect(), rig.player()
    for byte in login()[:30]:
        rig.send(slow, bytes([byte]))
        rig.wait(100)
    assert not slow.closed
    rig.wait(100)
    assert reasons(slow.written) == ["login_timeout"]
    assert not player.closed


def test_the_full_rate_passes_in_one_byte_reads_and_after_each_ten_second_stall():
    rig = Rig()
    player = rig.player()
    for _ in range(3):
        rig.wait(10_000)
        for byte in walk() * 1000:
            rig.send(player, bytes([byte]))
    assert len(rig.up(GM.DATA)) == 3001


@pytest.mark.parametrize("read_bytes", [7, len(walk()), 100_000])
def test_a_flood_is_cut_at_the_same_frame_however_it_is_read(read_bytes):
    rig = Rig(max_burst_frames=64)
    player, flood = rig.player(), walk() * 100
    for start in range(0, len(flood), read_bytes):
        rig.send(player, flood[start : start + read_bytes])
    assert len(rig.up(GM.DATA)) == 64
    assert reasons(player.written) == ["frame_rate"]


def test_a_steady_excess_and_a_stream_of_probes_are_both_cut_off():
    rig = Rig(max_burst_frames=64)
    honest, fast, prober = rig.player(), rig.player(), rig.player()
    for _ in range(100):
        rig.send(honest, (walk() + b"*") * 10)
        rig.send(fast, walk() * 11)
        rig.send(prober, b"*" * 20_000)
        rig.wait(100)
    assert not honest.closed
    assert reasons(fast.written) == reasons(prober.written) == ["frame_rate"]


def test_the_gates_own_freeze_trips_no_limit_and_m2_hears_of_it_first():
    rig = Rig(max_frames_per_s=2, max_burst_frames=64)
    player, arriving = rig.player(), rig.connect()
    rig.m2.written.clear()
    rig.now += HOUR_MS
    rig.send(player, walk() * 3000)
    newcomer = rig.player()
    rig.wait(5000, m2_answers=False)
    rig.send(player, walk() * 3000)
    rig.send(newcomer, walk() * 3000)
    assert rig.up()[0].ident == GM.CHECKCLIENT
    assert not (player.closed or arriving.closed or newcomer.closed or rig.m2.aborted)

    rig.wait(30_000)
    rig.send(player, walk() * 100)
    assert reasons(player.written) == ["frame_rate"]


def test_a_short_freeze_excuses_no_more_than_it_could_hold():
    rig = Rig(max_burst_frames=64)
    player = rig.player()
    rig.now += 1000
    rig.send(player, walk() * 200)
    assert reasons(player.written) == ["frame_rate"]


def test_a_client_that_never_reads_is_dropped_and_one_that_lags_is_not():
    rig = Rig(max_queued_bytes=65536)
    deaf, lagging = rig.player(), rig.player()
    deaf.unread, lagging.unread = 65537, 65536
    rig.down(b"".join(link.pack_text(wire.socket, 0, b"+GOOD/1") for wire in (deaf, lagging)))
    assert reasons(deaf.written) == ["queued_output"]
    assert not lagging.closed


def test_a_frozen_m2_holds_clients_back_without_costing_them_anything():
    rig = Rig(max_link_backlog_bytes=100_000, max_burst_frames=64)
    player, arriving = rig.player(), rig.connect()
    rig.m2.unread = 100_001
    rig.send(player, walk())
    assert rig.holds == [True]
    assert reasons(rig.connect().written) == ["link_backlog"]
    rig.m2.unread = 50_001
    rig.wait(120_000, m2_answers=False)
    assert rig.holds == [True]
    rig.m2.unread = 0
    rig.wait(100)
    assert rig.holds == [True, False]
    rig.send(player, walk() * 5000)
    assert not (player.closed or arriving.closed)


def test_an_m2_that_stays_silent_is_dropped(caplog):
    rig = Rig(link_timeout_ms=3000)
    player = rig.player()
    rig.wait(10_000)
    rig.wait(3000, m2_answers=False)
    assert not rig.m2.aborted
    rig.wait(100, m2_answers=False)
    assert rig.m2.aborted
    assert reasons(player.written) == ["link_down"]
    assert "gate.link_timeout_ms" in caplog.text


def test_a_peer_that_tcp_gave_up_on_is_counted():
    rig = Rig()
    rig.relay.client_closed(rig.player().client, timed_out=True)
    assert rig.relay.stats().refusals == {"dead_peer": 1}
    assert len(rig.up(GM.CLOSE)) == 1


def test_a_flood_waits_its_turn_in_order_and_m2s_probe_waits_behind_it():
    pauses = []
    options = {"pause": lambda peer, paused: pauses.append(paused)}
    rig = Rig(relay_options=options, max_burst_frames=99_999)
    rig.wait(100)
    flooder, quitter, bystander = rig.player(), rig.player(), rig.player()

    def carried():
        return [packet for packet in rig.up() if packet.ident in (GM.DATA, GM.RECEIVE_OK)][3:]

    rig.send(flooder, b"".join(map(walk, range(15_000))))
    rig.send(quitter, walk() * 1490)
    rig.send(bystander, walk())
    rig.down(link.pack(GM.RECEIVE_OK))
    rig.relay.client_closed(quitter.client)
    *flood, last = (packet.socket for packet in carried())
    assert (set(flood), last, pauses[0]) == ({flooder.socket}, bystander.socket, True)
    assert len(flood) < FRAMES_PER_TICK + 50

    rig.wait(3000)
    *packets, echo = carried()
    flood = [link.unpack_message(it.payload).recog for it in packets if it.socket == flooder.socket]
    assert (flood, echo.ident, pauses[-1]) == (list(range(15_000)), GM.RECEIVE_OK, False)


@pytest.mark.parametrize("count", [40, 200])
@pytest.mark.parametrize(
    "flood",
    [b"!" * 600, login() + b"!" * 600, login() + walk() * 1400, login() + b"*" * 100_000],
    ids=["ends of frames", "the same after a login", "moves", "keep-alives"],
)
def test_floods_from_ever_new_connections_hold_up_no_long_chat_line_or_backlog(flood, count):
    rig, flooders = Rig(), [None] * count
    bystander = rig.player()

    def flood_for(ms):
        for _ in range(ms // 100):
            for index, wire in enumerate(flooders):
                if wire is None or wire.closed:
                    if wire:
                        rig.relay.client_closed(wire.client)
                    flooders[index] = rig.connect()
                    rig.send(flooders[index], flood)
            rig.wait(100)

    def carried():
        return sum(packet.socket == bystander.socket for packet in rig.up(GM.DATA)) - 1

    flood_for(200)
    rig.send(bystander, frame(CLASSIC.pack(Message(CM.SAY, body=CLASSIC.encode_text("好" * 200)))))
    rig.send(bystander, walk())
    assert carried() == 2
    rig.send(bystander, walk() * 50)  # what piles up in a stall of 30 s
    flood_for(300)
    assert carried() >= 2 + 4


def test_a_client_refused_at_the_door_gets_a_notice_in_the_servers_language():
    rig = Rig(relay_options={"language": "zh"}, max_connections=1)
    rig.connect()
    told = rig.connect().written
    notice = CLASSIC.unpack(bytes(told[1 : told.index(b"!")]))
    assert notice.ident == SM.SENDNOTICE
    assert CLASSIC.decode_text(notice.body).startswith("连接已断开 (connections)：网关人数已满。")
