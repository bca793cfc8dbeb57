"""`m2sim serve` under signals: M2 and its gates end together, and freezes get nobody kicked."""

import asyncio
import re
import signal

import psutil
import pytest

from m2sim.client.bots.behaviours import KINDS, Bot
from m2sim.client.bots.runner import ClientConfig, run_bot
from m2sim.protocol import CLASSIC
from tests.processes.players import last_words
from tests.processes.programs import M2SIM, eventually, http_get
from tests.server.raw import WALK, RawClient

pytestmark = pytest.mark.slow


@pytest.fixture
def start(launch, world):
    return lambda *more: launch(*M2SIM, "serve", "--port=0", f"--world={world}", *more).ready()


async def enter(server, count):
    return [await RawClient.enter(server.addresses["gate"], f"p{n}") for n in range(count)]


@pytest.mark.parametrize(
    "stop",
    [lambda server: server.signal_group(signal.SIGINT), lambda server: server.process.terminate()],
    ids=["ctrl-c", "sigterm"],
)
async def test_a_hangup_drops_nobody_and_a_stop_tells_each_and_ends_all(start, stop, tmp_path):
    server = await start(f"--data={tmp_path}/data")
    *_, last = players = await enter(server, 3)
    [gate] = server.children
    gate.send_signal(signal.SIGHUP)
    server.process.send_signal(signal.SIGHUP)
    assert await last.ask(WALK, last.cell[0] + 1, last.cell[1]) == "good"
    assert (await server.census())["players"] == 3

    stop(server)
    for player in players:
        text, out = await last_words(player)
        assert "shutting down" in text
        assert out == "out"
    assert await server.status() == 0
    assert server.children == []
    assert not re.search("Traceback|WARNING|ERROR", server.log, re.IGNORECASE), server.log


async def test_the_gate_tells_its_clients_and_ends_when_m2_is_killed(start):
    server = await start()
    [player], [_gate] = await enter(server, 1), server.children
    server.process.kill()
    text, out = await last_words(player)
    assert re.match(r"Disconnected \((link_down|shutdown)\)", text)
    assert out == "out"
    await eventually(lambda: not server.children)
    assert "Traceback" not in server.log


async def test_two_gates_share_the_port_and_m2_ends_when_both_are_killed(start):
    server = await start("--gates=2")
    first, second = server.children
    players = await enter(server, 30)  # the kernel deals them all to one gate once in 2^29 runs
    metrics = (await http_get(server.addresses["console"], "/metrics"))[1].decode()
    shares = [int(n) for n in re.findall(r"^m2sim_gate_clients\{.*\} (\d+)", metrics, re.MULTILINE)]
    assert (len(shares), sum(shares)) == (2, 30)
    assert all(shares)

    first.kill()
    await server.logged("is gone")
    census = await server.census()
    assert census["gates"] == 1
    assert census["players"] in shares
    await server.logged(f"gate process {first.pid} ended")
    players.append(newcomer := await RawClient.enter(server.addresses["gate"], "newcomer"))
    assert await newcomer.ask(WALK, newcomer.cell[0] + 1, newcomer.cell[1]) == "good"

    second.kill()
    assert await server.status() == 2
    assert server.log.endswith("error: no gate is left, so M2 stops too.\n")
    assert "Traceback" not in server.log
    for player in players:
        player.writer.close()


async def play_through_a_freeze(start, frozen):
    # With the usual credit for silence, M2 would not have to notice the freeze.
    server = await start("--set=anticheat.max_credit_ms=1000", "--set=movement.step_ms=200")
    victim = server.children[0] if frozen == "gate" else psutil.Process(server.process.pid)
    client_config = ClientConfig(*server.addresses["gate"], CLASSIC, step_ms=200)
    playing = asyncio.create_task(run_bot(client_config, "by the clock", "ann", seconds=5))
    await server.logged("login player='ann'")
    victim.suspend()
    await asyncio.sleep(4)
    victim.resume()
    result = await playing
    assert result.ending is None, frozen
    assert result.accepted + result.refused > 15
    assert re.search(rf"{frozen} \S* ?stood still", server.log)


async def test_moves_that_pile_up_in_a_frozen_gate_or_m2_get_nobody_kicked(start, monkeypatch):
    monkeypatch.setitem(KINDS, "by the clock", Bot)
    await asyncio.gather(play_through_a_freeze(start, "gate"), play_through_a_freeze(start, "M2"))
