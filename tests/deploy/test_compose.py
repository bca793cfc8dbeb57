"""docker-compose.yml, as `docker compose config` reads it. No Docker engine is needed."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from ipaddress import ip_network

import pytest

from m2sim.client import events, log_in
from m2sim.settings.loading import load_settings
from tests.deploy.image import ROOT, instructions, run
from tests.deploy.stack import GATE_HOSTS, HOSTS, SUBNET, Container
from tests.gate import test_haproxy
from tests.processes.programs import eventually, http_get


@pytest.fixture(scope="module")
def compose():
    for command in ["docker-compose"], ["docker", "compose"]:
        if shutil.which(command[0]):
            found = subprocess.run([*command, "version", "--short"], capture_output=True)
            if found.returncode == 0 and not found.stdout.startswith(b"1."):
                return command
    pytest.skip("Docker Compose 2.24 or later is not installed")


@pytest.fixture
def configured(compose, tmp_path):
    """The project as Compose understands it, with these lines in .env."""

    def read(*lines):
        shutil.copy(ROOT / "docker-compose.yml", tmp_path)
        if lines:
            (tmp_path / ".env").write_text("\n".join(lines))
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("MIR_", "COMPOSE_"))}
        command = *compose, "--profile=*", "config", "--format=json"
        return json.loads(run(*command, cwd=tmp_path, env=clean))

    return read


def published(project):
    services = project["services"].items()
    return {(n, p["target"]): p["host_ip"] for n, s in services for p in s.get("ports", ())}


def test_only_the_players_ports_can_leave_loopback(configured):
    players, console = [("haproxy", 7200), ("m2", 7000), ("m2", 7100)], {("m2", 7280): "127.0.0.1"}
    assert published(configured()) == dict.fromkeys(players, "127.0.0.1") | console
    assert published(configured("MIR_BIND=0.0.0.0")) == dict.fromkeys(players, "0.0.0.0") | console


@pytest.mark.parametrize("lines", [(), ("MIR_SUBNET=192.0.2.0/24",)], ids=["default", "chosen"])
def test_m2_and_the_gates_trust_their_own_network_and_no_other(configured, lines):
    project = configured(*lines)
    subnet = ip_network(project["networks"]["default"]["ipam"]["config"][0]["subnet"])
    m2, gate = (
        load_settings(environ=project["services"][n]["environment"]) for n in ("m2", "gate")
    )
    assert m2.m2.gate_networks == [subnet]
    assert gate.gate.proxy_networks == [subnet, ip_network("127.0.0.1")]


def test_settings_reach_every_m2sim_service_and_bots_wait_for_their_profile(configured):
    services = configured("M2SIM_PROTOCOL_DIALECT=openmir2")["services"]
    for name in "m2", "gate", "bots":
        assert load_settings(environ=services[name]["environment"]).protocol.dialect == "openmir2"
    assert [name for name, service in services.items() if "profiles" in service] == ["bots"]
    assert [volume["target"] for volume in services["m2"]["volumes"]] == instructions("WORKDIR")[
        -1:
    ]


@pytest.fixture
async def containers(configured, image, tmp_path_factory, monkeypatch):
    """m2, haproxy, bots and two gates, none of them started."""
    # Published ports are not forwarded here, so clients are sent to each container's own address.
    public = f"MIR_PUBLIC_HOST={HOSTS['m2']}", f"M2SIM_LOGIN_PUBLIC_GATE_HOST={HOSTS['haproxy']}"
    services = configured(f"MIR_SUBNET={SUBNET}", "MIR_BOT_SECONDS=3", *public)["services"]
    places = [*HOSTS.items(), *(("gate", host) for host in GATE_HOSTS)]
    m2, haproxy, *others = (
        Container(services[name], host, image, tmp_path_factory.mktemp(name))
        for name, host in places
    )
    monkeypatch.setattr(test_haproxy, "REPLICAS", GATE_HOSTS)
    loop = asyncio.get_running_loop()
    dns, _ = await loop.create_datagram_endpoint(test_haproxy.Dns, ("127.0.0.1", 0))
    haproxy.environment["HAPROXY_DNS"] = "{}:{}".format(*dns.get_extra_info("sockname"))
    yield m2, haproxy, *others
    dns.close()


async def bring_up(launch, m2, haproxy, gates):
    """From the outside in, so that each check is seen to fail before it passes."""
    await haproxy.start(launch).logged("is DOWN", times=len(gates))
    assert not await haproxy.is_healthy()
    for gate in gates:
        gate.start(launch)
    for gate in gates:
        await gate.program.logged("cannot reach M2")
        assert not await gate.is_healthy()
    assert not await m2.is_healthy()
    await m2.start(launch).ready()
    for container in m2, *gates, haproxy:
        await eventually(container.is_healthy)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs many loopback addresses")
@pytest.mark.skipif(not test_haproxy.HAPROXY, reason="haproxy is not installed")
async def test_the_services_come_up_serve_players_and_keep_their_data(containers, launch):
    m2, haproxy, bots, *gates = containers
    await bring_up(launch, m2, haproxy, gates)

    console, token_file = (m2.host, 7280), m2.folder / "console-token"
    token = token_file.read_text().strip()
    assert (len(token), token_file.stat().st_mode & 0o777) == (64, 0o600)
    signed_in = "Host: localhost:7280", f"Authorization: Bearer {token}"
    assert (await http_get(console, "/metrics", signed_in[0]))[0] == 401
    assert (await http_get(console, "/metrics", *signed_in))[0] == 200

    m2.execute("m2sim", "account", "add", "ann", input="secret\n")
    await m2.program.logged("add account")
    async with await log_in(m2.host, 7000, "hero", account="ann", password="secret") as client:
        start = client.cell
        assert (await client.walk(2)).accepted
        assert await bots.start(launch).status() == 0, bots.program.log
        assert bots.program.out.count("played to the end") >= 20
        assert "kick player='teleport1' reason=distance" in m2.program.log

        haproxy.program.process.send_signal(signal.SIGUSR1)  # `docker compose down`
        for container in m2, *gates:
            container.program.process.terminate()
        told = [event async for event in client.events() if isinstance(event, events.Dismissed)]
        assert len(told) == 1
        assert "shutting down" in told[0].reason
    for container in m2, haproxy, *gates:
        assert await container.program.status() == 0
        assert token not in container.program.log + container.program.out

    await bring_up(launch, m2, haproxy, gates)
    assert (await http_get(console, "/metrics", *signed_in))[0] == 200
    async with await log_in(m2.host, 7000, "hero", account="ann", password="secret") as again:
        assert again.cell == client.cell != start
