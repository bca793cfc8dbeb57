"""`m2gate --guard` and `m2sim offenders` as an operator runs them, over real sockets."""

import asyncio
import json
import socket
import sys
from random import Random

import pytest

from m2sim.cli import main
from m2sim.client import Client
from m2sim.protocol import CM, SM
from m2sim.protocol.link import GM
from m2sim.protocol.recording import Segment
from tests.gate.conftest import m2, start_gate
from tests.gate.sockets import PATIENCE_S, GateProcess, Player, until
from tests.gate.test_process import WITHOUT_UVLOOP
from tests.gate.wire import login, reasons, walk
from tests.guard.rig import said

__all__ = ["m2", "start_gate"]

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
    data = Random(1).randbytes(1 << 20).replace(b"!", b"?") * 16
    for side in client, server:
        side.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        side.writer.write(data)
    await asyncio.sleep(0.5)
    assert all(side.writer.transport.get_write_buffer_size() for side in (client, server))
    async with asyncio.timeout(3 * PATIENCE_S):
        got = await asyncio.gather(*(it.reader.readexactly(len(data)) for it in (client, server)))
    assert got[0] == got[1] == data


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
        cheat.writer.write(said(CM.HORSERUN) * (name != "Bob") + walk() * 20)
        assert reasons(await cheat.rest()) == ["speed"]
    await guard.logged("offence, speed: character='Bob' account='Bob' address=127.0.0.9 speed=")
    counts = await metrics(guard)
    assert (counts["kicks_total"], counts['offences_total{reason="speed"}']) == (3, 2)

    with pytest.raises(SystemExit, match="0"):
        main(["offenders", str(record)])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:3]]
    assert [[*row[:3], row[-1]] for row in rows] == [
        ["[b]快腿", "[b]快腿", "1", "127.0.0.9"],
        ["Bob", "Bob", "1", "127.0.0.9"],
    ]
    assert rows[0][3] == "1"  # for the horse, which puts it first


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


OFFENCE = {
    "time": "2026-03-01T20:15:00+08:00",
    "reason": "speed",
    "character": "快腿",
    "account": "fast",
    "address": "203.0.113.9",
    "confirmed": True,
    "speed": 1.5,
    "steps": 9,
    "seconds": 3.6,
    "outcome": "reported",
}


def offenders(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["offenders", "--json", *map(str, arguments)])
    out, errors = capsys.readouterr()
    return stop.value.code, out and json.loads(out)["offenders"], errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_log_reads_like_a_record_and_a_torn_line_is_named(tmp_path, capsys, encoding):
    forged = OFFENCE | {"confirmed": False, "speed": 9}
    lines = [{"logger": "gate", "message": "guarding"}, forged, forged, OFFENCE]
    text = "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines) + '\r\n{"ti'
    (log := tmp_path / "log").write_bytes(text.encode(encoding))
    code, rows, errors = offenders(capsys, log)
    assert [(it["character"], it["confirmed"], it["offences"]) for it in rows] == [
        ("快腿", True, 1),
        ("快腿", False, 2),
    ]
    assert (code, "the first is 8" in errors) == (0, True)


def test_a_recording_is_judged_under_the_settings_given(tmp_path, capsys):
    sent = [login("Ann"), *map(walk, range(40))]
    segments = [Segment(n * 0.4, 1, 7200, "c2s", data) for n, data in enumerate(sent)]
    (file := tmp_path / "traffic").write_text("\n".join(it.to_line() for it in segments))
    [row] = offenders(capsys, file)[1]
    assert (row["character"], row["top_speed"]) == ("Ann", 1.5)
    assert offenders(capsys, file, "--set=guard.step_ms=400")[1] == []


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (None, "cannot read"),
        (b"12:00:00 WARNING gate: offence, speed", "line 1: this is not a guard's record"),
        (b'{"t": 1, "conn": 1}', "line 1 of the recording"),
        (b"\xff\xfe\x00", "not a guard's record"),
        (b"[" * 100_000, "not a guard's record"),
    ],
    ids=["missing", "text log", "recording", "binary", "nested"],
)
def test_a_file_that_is_neither_gets_one_line(tmp_path, capsys, content, named):
    if content:
        (tmp_path / "file").write_bytes(content)
    code, _, errors = offenders(capsys, tmp_path / "file")
    assert (code, errors.count("\n"), named in errors) == (2, 1, True)
