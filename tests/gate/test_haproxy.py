"""config/haproxy.cfg under a real HAProxy, with a stand-in for Docker's DNS."""

import asyncio
import os
import shutil
import socket
from pathlib import Path

import pytest

from m2sim.protocol import link
from m2sim.protocol.link import GM
from tests.gate.sockets import PATIENCE_S, until
from tests.gate.wire import reasons, walk

CONFIG = Path(__file__).parents[2] / "config" / "haproxy.cfg"
HAPROXY = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
REPLICAS = ("127.0.0.1", "127.0.0.2")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not HAPROXY, reason="haproxy is not installed")]


class Dns(asyncio.DatagramProtocol):
    """Gives every name the replicas' addresses."""

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        question = query[12 : query.index(b"\0", 12) + 5]
        records = [
            bytes.fromhex("c00c 0001 0001 00000001 0004") + socket.inet_aton(address)
            for address in REPLICAS
        ]
        header = query[:2] + bytes.fromhex(f"8180 0001 {len(records):04x} 0000 0000")
        self.transport.sendto(header + question + b"".join(records), sender)


@pytest.fixture
async def balanced(start_gate):
    """Two gates on one port of two addresses, as replicas are; their HAProxy's port, and itself."""
    listed = "--set=gate.proxy_networks=127.0.0.0/30"
    first = await start_gate(listed)
    second = await start_gate(listed, f"--set=gate.host={REPLICAS[1]}", f"--port={first.port}")
    dns, _ = await asyncio.get_running_loop().create_datagram_endpoint(Dns, ("127.0.0.1", 0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        variables = {
            "HAPROXY_BIND": f"fd@{listener.fileno()}",
            "HAPROXY_DNS": f"127.0.0.1:{dns.get_extra_info('sockname')[1]}",
            "HAPROXY_GATE_PORT": str(first.port),
            "HAPROXY_MAX_CLIENTS": "100",
        }
        haproxy = await asyncio.create_subprocess_exec(
            *(HAPROXY, "-db", "-f", CONFIG),
            env=os.environ | variables,
            pass_fds=[listener.fileno()],
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            async with asyncio.timeout(PATIENCE_S):
                for _ in REPLICAS:
                    await haproxy.stderr.readuntil(b"is UP/READY")
            yield first, second, listener.getsockname()[1], haproxy
        finally:
            haproxy.kill()
            await haproxy.communicate()
            dns.close()


async def test_haproxy_spreads_real_addresses_over_the_gates_and_survives_one(m2, balanced):
    first, second, port, _ = balanced
    sources = [f"127.0.0.{number}" for number in range(11, 15)]
    players = [await (await first.connect(port, source)).log_in() for source in sources]
    assert [link.unpack_address(packet.payload) for packet in m2.got(GM.OPEN)] == sources

    await asyncio.sleep(1.2)  # a round of health checks
    stats = await m2.stats()
    assert (stats.clients, stats.connections, stats.refusals) == (2, 2, {})

    first.process.kill()
    survivors = await until(
        lambda: len(left := [p for p in players if not p.reader.at_eof()]) == 2 and left
    )
    for player in survivors:
        player.writer.write(walk())
        assert await player.frame() == b"#+GOOD/%d!" % player.socket
    survivors.append(await (await first.connect(port)).log_in())

    second.process.terminate()
    assert [reasons(await player.rest()) for player in survivors] == [["shutdown"]] * 3
    code, log = await second.outcome()
    assert code == 0
    assert [line for line in log.splitlines() if "linked to M2" not in line] == []


async def test_gates_without_an_m2_are_down_and_still_tell_clients_why(m2, balanced):
    first, _, port, haproxy = balanced
    m2.die()
    await asyncio.wait_for(haproxy.stderr.readuntil(b"has no server available"), PATIENCE_S)
    assert reasons(await (await first.connect(port)).rest()) == ["link_down"]
    await m2.listen()
    await asyncio.wait_for(haproxy.stderr.readuntil(b"is UP, reason: Layer7"), PATIENCE_S)
    await (await first.connect(port)).log_in()
