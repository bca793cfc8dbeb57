"""SIGKILL under load: HAProxy with config/haproxy.cfg, two gates and one M2."""

import asyncio
import os
import re
import socket
from collections import Counter
from types import SimpleNamespace

import pytest

from m2sim.client.bots.runner import ClientConfig, run_bot
from m2sim.protocol import CLASSIC
from tests.gate.test_haproxy import CONFIG, HAPROXY, REPLICAS, Dns
from tests.processes.players import last_words
from tests.processes.programs import M2GATE, M2SIM, Address, eventually, http_get
from tests.server.raw import WALK, RawClient, encode

BOTS = 36
STEP_MS = 200

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not HAPROXY, reason="haproxy is not installed")]


@pytest.fixture
async def site(launch, world):
    def start_m2(*more):
        pace = f"--set=movement.step_ms={STEP_MS}"
        return launch(*M2SIM, "m2", "--port=0", f"--world={world}", pace, *more).ready()

    m2, gates, port = await start_m2(), [], 0
    for host in REPLICAS:
        settings = f"--set=gate.host={host}", "--set=gate.proxy_networks=127.0.0.0/30"
        link = "--m2={}:{}".format(*m2.addresses["m2"])
        gates.append(await launch(*M2GATE, link, f"--port={port}", *settings).ready())
        port = gates[0].addresses["gate"].port

    dns, _ = await asyncio.get_running_loop().create_datagram_endpoint(Dns, ("127.0.0.1", 0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        front, fd = Address(*listener.getsockname()), listener.fileno()
        environment = os.environ | {
            "HAPROXY_BIND": f"fd@{fd}",
            "HAPROXY_DNS": "{}:{}".format(*dns.get_extra_info("sockname")),
            "HAPROXY_GATE_PORT": str(port),
            "HAPROXY_MAX_CLIENTS": "200",
        }
        haproxy = launch(HAPROXY, "-db", "-f", CONFIG, env=environment, pass_fds=[fd])
    await haproxy.logged("is UP/READY", times=len(gates))
    yield SimpleNamespace(m2=m2, gates=gates, front=front, start_m2=start_m2)
    dns.close()


async def crowd(site, seconds):
    """The future fates of bots that are all in the game and moving."""
    client_config = ClientConfig(*site.front, CLASSIC, step_ms=STEP_MS)
    results = asyncio.gather(
        *(run_bot(client_config, "honest", f"bot{n}", seconds) for n in range(BOTS))
    )
    await site.m2.logged("login player='bot", times=BOTS)
    await eventually(lambda: accepted_moves(site, at_least=BOTS))
    return results


async def accepted_moves(site, at_least=0):
    metrics = (await http_get(site.m2.addresses["console"], "/metrics"))[1]
    count = int(re.search(rb'm2sim_moves_total\{verdict="accepted"\} (\d+)', metrics)[1])
    return count if count >= at_least else 0


async def send_from(source, address, data):
    reader, writer = await asyncio.open_connection(*address, local_addr=(source, 0))
    writer.write(data)
    await reader.read()
    writer.close()


async def test_a_killed_gate_frees_its_cells_once_and_the_others_play_on(site):
    room = {name: await RawClient.enter(site.front, name) for name in ("left", "right")}
    assert await room["left"].ask(WALK, 1, 0) == ("rollback", 0, 0)
    results = await crowd(site, seconds=4)

    site.gates[0].process.kill()
    await site.m2.logged("is gone")
    assert await site.m2.census() == {"gates": 1, "players": BOTS // 2 + 1}
    moves_at_the_kill = await accepted_moves(site)
    [lost] = [name for name in room if f"logout player='{name}'" in site.m2.log]
    gone, [stayer] = room.pop(lost), room.values()
    assert await last_words(gone) == []
    assert await stayer.ask(WALK, *gone.cell) == "good"
    newcomer = await RawClient.enter(site.front, "newcomer")
    await site.m2.logged("login player='newcomer'")

    endings = Counter(result.ending for result in await results)
    assert endings == {
        None: BOTS // 2,
        "The server closed the connection without a reason.": BOTS // 2,
    }
    assert await accepted_moves(site) > moves_at_the_kill + 2

    await send_from("127.0.0.77", site.front, b"GET / HTTP/1.0\r\n\r\n")
    await site.gates[1].logged("closed 127.0.0.77, garbage")
    await send_from("127.0.0.78", site.front, b"#1%s!" % encode(b"**a/%s/2/0/9" % (b"x" * 40)))
    await site.m2.logged("closing 127.0.0.78 (name)")

    stayer.writer.close()
    newcomer.writer.close()
    await site.m2.logged("logout player=", times=BOTS + 3)
    logouts = Counter(re.findall(r"logout player='(\w+)'", site.m2.log))
    assert list(logouts.values()) == [1] * (BOTS + 3)
    assert await site.m2.census() == {"gates": 1, "players": 0}
    assert "Traceback" not in site.m2.log


async def test_clients_are_told_of_a_killed_m2_and_can_play_when_it_is_back(site):
    results = await crowd(site, seconds=60)
    site.m2.kill()
    assert {result.ending.partition(":")[0] for result in await results} == {
        "Disconnected (link_down)"
    }

    site.m2 = await site.start_m2(f"--set=m2.port={site.m2.addresses['m2'].port}")
    for gate in site.gates:
        await gate.logged("linked to M2", times=2)
    assert {result.ending for result in await (await crowd(site, seconds=1))} == {None}
    assert (await site.m2.census())["gates"] == 2
    assert not any("Traceback" in program.log for program in (site.m2, *site.gates))
