"""`m2gate --guard` and `m2sim offenders` as an operator runs them, over real sockets."""

import asyncio
import sys
from random import Random

import pytest

from m2sim.cli import main
from m2sim.client import Client
from m2sim.protocol import CM, SM
from m2sim.protocol.link import GM
from tests.gate.conftest import m2, start_gate
from tests.gate.sockets import PATIENCE_S, GateProcess, Player, until
from tests.gate.test_process import WITHOUT_UVLOOP
from tests.gate.wire import login, reasons, walk
from tests.guard.rig import said

__all__ = ["m2", "start_gate"]

pytestmark = pytest.mark.slow
both_loops = pytest.mark.parametrize(
    "python", [("-m", "gate"), ("-c", WITHOUT_UVLOOP)], ids=["uvloop", "asyncio"]
)


class GameGate:
    """Hands each connection to the test."""

    def __init__(self):
        self.port, self.accepted, self.writers = 0, asyncio.Queue(), []

    async def listen(self):
        def accept(reader, writer):
            self.writers.append(writer)
            self.accepted.put_nowait(Player(reader, writer))

        self.server = await asyncio.start_server(accept, "127.0.0.1", self.port)
        self.port = self.server.sockets[0].getsockname()[1]

    async def accept(self):
        return await asyncio.wait_for(self.accepted.get(), PATIENCE_S)


@pytest.fixture
async def upstream():
    gate = GameGate()
    await gate.listen()
    yield gate
    gate.server.close()
    for writer in gate.writers:
        writer.close()


@pytest.fixture
async def start_guard():
    started = []

    async def start(port, *settings, python=("-m", "gate")):
        command = [*python, f"--guard=127.0.0.1:{port}", "--port=0"]
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, *command, *(f"--set=guard.{it}" for it in settings)),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        started.append(guard := GateProcess(process))
        await guard.ready()
        return guard

    yield start
    for guard in started:
        if guard.process.returncode is None:
            guard.process.kill()
        await guard.process.communicate()
        for writer in guard.writers:
            writer.close()


async def metrics(guard):
    scraper = await guard.connect(int(guard.ready_line.rpartition(":")[2]))
    scraper.writer.write(b"GET /metrics HTTP/1.0\r\n\r\n")
    lines = (await scraper.rest()).decode().splitlines()
    pairs = (line.removeprefix("m2sim_guard_").split() for line in lines if line[:5] == "m2sim")
    return {name: float(value) for name, value in pairs}


@both_loops
async def test_the_client_fares_as_it_would_without_the_guard(upstream, start_guard, python):
    upstream.server.close()
    guard = await start_guard(upstream.port, "mode=pace", python=python)
    assert await (await guard.connect()).rest() == b""
    await guard.logged("cannot reach the game gate")
    await upstream.listen()

    dropped = await guard.connect()
    dropping = await upstream.accept()
    dropping.writer.write(b"last words")
    dropping.writer.close()
    assert await dropped.rest() == b"last words"

    leaver = await guard.connect()
    leaver.writer.write(sent := login() + walk(1) + walk(2))
    leaver.writer.write_eof()
    left = await upstream.accept()
    assert await asyncio.wait_for(left.reader.read(), PATIENCE_S) == sent
    left.writer.write(b"goodbye")
    left.writer.close()
    assert await leaver.rest() == b"goodbye"

    stayer = await guard.connect()
    stayed = await upstream.accept()
    figures = await metrics(guard)
    assert [figures[it] for it in ("clients", "failed_dials_total", "held_moves_total")] == [1] * 3
    guard.process.terminate()
    assert await stayer.rest() == await stayed.rest() == b""
    code, log = await guard.outcome()
    assert (code, "Traceback" in log) == (0, False)


@both_loops
async def test_a_side_that_stops_reading_holds_the_other_back(upstream, start_guard, python):
    guard = await start_guard(upstream.port, python=python)
    client = await guard.connect()
    server = await upstream.accept()
    chunk = Random(1).randbytes(1 << 20).replace(b"!", b"?")

    async def fill(side):
        """Write until it blocks. The system's own buffers can take tens of MiB."""
        for count in range(1, 200):
            side.writer.write(chunk)
            try:
                await asyncio.wait_for(side.writer.drain(), 0.5)
            except TimeoutError:
                return chunk * count
        pytest.fail("the guard went on reading")

    up, down = await asyncio.gather(fill(client), fill(server))
    async with asyncio.timeout(3 * PATIENCE_S):
        up = up[:30_000]  # a client's bytes pass only slowly
        reads = server.reader.readexactly(len(up)), client.reader.readexactly(len(down))
        assert await asyncio.gather(*reads) == [up, down]


async def test_a_kick_is_logged_counted_recorded_and_listed(
    upstream, start_guard, tmp_path, capsys
):
    record = tmp_path / "offences.jsonl"
    guard = await start_guard(upstream.port, "mode=kick", f"record_file={record}")
    for name in "Bob", "[b]快腿", "[b]快腿":
        cheat = await guard.connect(source="127.0.0.9")
        cheat.writer.write(login(name))
        (await upstream.accept()).writer.write(said(SM.LOGON))
        await cheat.frame()
        cheat.writer.write((b"#1" + said(CM.HORSERUN)[1:]) * (name != "Bob") + walk() * 20)
        assert reasons(await cheat.rest()) == ["speed"]
    await guard.logged("offence, speed: character='Bob' account='Bob' address=127.0.0.9 speed=")
    counts = await metrics(guard)
    assert (counts["kicks_total"], counts['offences_total{reason="speed"}']) == (3, 2)

    # A thread writes the record.
    await until(lambda: record.exists() and record.read_bytes().count(b"\n") == 3)
    with pytest.raises(SystemExit, match="0"):
        main(["offenders", str(record)])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:3]]
    assert [[*row[:3], row[-1]] for row in rows] == [
        ["[b]快腿", "[b]快腿", "1", "127.0.0.9"],
        ["Bob", "Bob", "1", "127.0.0.9"],
    ]
    assert rows[0][3] == "1"  # for the horse, which puts it first


async def test_a_game_gate_on_this_machine_sees_an_address_for_each_clients(upstream, start_guard):
    guard, seen = await start_guard(upstream.port), []
    for source in "127.0.0.1", "127.0.0.8", "127.0.0.9", "127.0.0.8":
        await guard.connect(source=source)
        seen.append((await upstream.accept()).writer.get_extra_info("peername")[0])
    assert (seen[0], seen[3], len(set(seen))) == ("127.0.0.1", seen[1], 3)


async def test_our_client_plays_through_the_guard(m2sim_server, start_guard):
    server = m2sim_server("P...")
    guard = await start_guard(server.port, "mode=kick")
    async with await Client.connect("127.0.0.1", guard.port, "Ann", world=server.world) as ann:
        assert [(await ann.walk(2)).accepted for _ in range(2)] == [True, True]
    assert (await metrics(guard))["moves_total"] == 2


@pytest.mark.parametrize("is_child", [False, True])
async def test_on_a_link_it_guards_if_asked_but_never_for_our_own_server(m2, start_gate, is_child):
    child = ["--child"] * is_child
    gate = await start_gate("--set=guard.mode=kick", *child, stdin=b"{}\n")
    cheat = await gate.player()
    cheat.writer.write(walk() * 20)
    if is_child:
        await until(lambda: len(m2.got(GM.DATA)) == 21)
    else:
        assert reasons(await cheat.rest()) == ["speed"]
    assert ("metrics=" in gate.ready_line) != is_child
