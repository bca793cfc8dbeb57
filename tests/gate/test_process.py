"""The gate as a process, over real sockets."""

import asyncio
import os
import resource
import signal

import pytest

from m2sim.protocol import CLASSIC, link
from m2sim.protocol.link import GM
from m2sim.settings.loading import load_settings
from tests.gate.sockets import until
from tests.gate.wire import reasons, walk

WITHOUT_UVLOOP = "import sys; sys.modules['uvloop'] = None; import gate.__main__"

pytestmark = pytest.mark.slow


def kick(socket):
    farewell = CLASSIC.farewell("Kicked (speed)")
    return link.pack_frames(socket, 0, farewell) + link.pack(GM.CLOSE, socket)


@pytest.mark.parametrize(
    ("python", "number"),
    [(("-m", "gate"), signal.SIGTERM), (("-c", WITHOUT_UVLOOP), signal.SIGINT)],
    ids=["uvloop", "asyncio"],
)
async def test_a_gate_serves_closes_only_offenders_and_says_goodbye(m2, start_gate, python, number):
    gate = await start_gate(python=python)
    assert gate.ready_line == f"ready gate=127.0.0.1:{gate.port} m2=127.0.0.1:{m2.port}\n"
    honest, rude = await gate.player(), await gate.player()
    rude.writer.write(b"GET / HTTP/1.1\r\n\r\n")
    assert reasons(await rude.rest()) == ["garbage"]
    honest.writer.write(walk())
    assert await honest.frame() == b"#+GOOD/%d!" % honest.socket
    stats = await m2.stats()
    assert (stats.clients, stats.frames_up, stats.refusals) == (1, 3, {"garbage": 1})
    assert stats.cpu_seconds > 0

    gate.process.send_signal(number)
    assert reasons(await honest.rest()) == ["shutdown"]
    code, log = await gate.outcome()
    assert code == 0
    assert "closed 127.0.0.1, garbage" in log
    assert "Traceback" not in log
    await until(m2.links[0].is_closing)
    assert [packet.socket for packet in m2.got(GM.CLOSE)] == [rude.socket, honest.socket]


async def test_clients_are_told_while_m2_is_down_and_play_when_it_is_back(m2, start_gate):
    m2.die()
    gate = await start_gate(ready=False)
    await gate.logged("cannot reach M2")
    await m2.listen()
    await gate.ready()
    player = await gate.player()
    m2.die()
    assert reasons(await player.rest()) == ["link_down"]
    assert reasons(await (await gate.connect()).rest()) == ["link_down"]
    await m2.listen()
    await until(lambda: len(m2.links) == 2)
    assert (await gate.player()).socket > player.socket


async def test_the_ready_line_waits_for_m2s_answer(m2, start_gate):
    m2.is_frozen = True
    gate = await start_gate(ready=False)
    await gate.logged("accepted the link but does not answer")
    ready = asyncio.create_task(gate.ready())
    assert not (await asyncio.wait([ready], timeout=0.1))[0]
    m2.links[0].write(link.pack(GM.CHECKSERVER))
    await ready


async def test_a_kicked_client_that_keeps_sending_still_gets_all_its_output(m2, start_gate):
    player = await (await start_gate()).player()
    news = [CLASSIC.ack(True, tick) for tick in range(25_000)]
    m2.links[0].pause_reading()
    m2.links[0].write(link.pack_frames(player.socket, 0, news) + kick(player.socket))
    for _ in range(20):
        player.writer.write(walk())
        await asyncio.sleep(0.005)
    received = await player.rest()
    assert received.count(b"+GOOD") == len(news)
    assert reasons(received) == ["speed"]


async def test_a_child_passes_on_m2s_last_words_and_ends_with_its_parent(m2, start_gate):
    settings = load_settings(overrides=["gate.max_connections=2"], environ={})
    environment = os.environ | {"M2SIM_GATE_MAX_CONNECTIONS": "not read"}
    line = settings.model_dump_json().encode() + b"\n"
    gate = await start_gate("--child", stdin=line, env=environment)
    told, untold = await gate.player(), await gate.player()
    assert reasons(await (await gate.connect()).rest()) == ["connections"]
    gate.process.stdin.close()
    m2.links[0].write(kick(told.socket))
    assert reasons(await told.rest()) == ["speed"]
    assert reasons(await untold.rest()) == ["shutdown"]
    assert (await gate.outcome())[0] == 0


async def test_a_gate_that_was_stopped_lets_through_all_that_piled_up(m2, start_gate):
    limits = "gate.max_burst_frames=64", "gate.login_timeout_ms=700"
    gate = await start_gate("--set", limits[0], "--set", limits[1])
    player, late = await gate.player(), await gate.connect()
    await until(lambda: len(m2.got(GM.OPEN)) == 2)
    gate.process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(1.2)
    player.writer.write(walk() * 120)
    gate.process.send_signal(signal.SIGCONT)
    assert {await player.frame() for _ in range(120)} == {b"#+GOOD/%d!" % player.socket}
    await late.log_in()
    assert (await m2.stats()).refusals == {}


async def test_a_frozen_m2_holds_players_back_and_loses_nothing(m2, start_gate):
    limits = "max_link_backlog_bytes=65536", "max_burst_frames=99999", "max_frame_bytes=32000"
    gate = await start_gate(*(f"--set=gate.{limit}" for limit in limits))
    player = await gate.player()
    m2.links[0].pause_reading()
    sent = 0

    async def flood():
        nonlocal sent
        for sent in range(1, 3000):  # noqa: B007
            player.writer.write(walk()[:-1] + b"<" * 30_000 + b"!")
            await player.writer.drain()

    flooding = asyncio.create_task(flood())
    await gate.logged("holding clients back")
    assert reasons(await (await gate.connect()).rest()) == ["link_backlog"]
    assert player.writer.transport.get_write_buffer_size() > 0
    flooding.cancel()
    m2.links[0].resume_reading()
    assert {await player.frame() for _ in range(sent)} == {b"#+GOOD/%d!" % player.socket}


async def test_gates_can_share_a_port_but_only_if_asked(start_gate):
    first = await start_gate("--share-port")
    second = await start_gate("--share-port", "--port", str(first.port))
    third = await start_gate("--port", str(first.port), ready=False)
    assert second.port == first.port
    problem = f"cannot listen on 127.0.0.1:{first.port}: address already in use. Change gate.port."
    assert await third.outcome() == (2, f"error: {problem}\n")


async def test_too_few_open_files_lower_the_limit_with_a_warning(start_gate):
    gate = await start_gate(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))
    )
    await gate.logged("only 1024 files may be open")
    await gate.logged("gate.max_connections is lowered to 736")
    assert resource.prlimit(gate.process.pid, resource.RLIMIT_NOFILE) == (1024, 1024)


async def test_tcp_drops_a_client_that_takes_nothing_in(m2, start_gate):
    gate = await start_gate("--set=gate.dead_peer_ms=6000", "--set=gate.max_queued_bytes=99999999")
    player = await gate.player()
    m2.links[0].write(link.pack_text(player.socket, 0, b"<" * 30_000) * 500)
    await gate.logged("closed 127.0.0.1, dead_peer")
    assert (await m2.stats()).refusals == {"dead_peer": 1}
