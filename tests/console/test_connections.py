"""The console's connections must not cost the game its descriptors."""

import asyncio
import shutil
import socket
import sys
from contextlib import ExitStack

import psutil
import pytest

from m2sim.admin import connections
from m2sim.bundled import DEFAULT_WORLD
from m2sim.client import Client
from m2sim.formats.world import load_world
from m2sim.runtime.process import raise_open_file_limit
from tests.console.caller import Caller
from tests.console.conftest import console_of

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

LOITERING = {
    "silent": b"",
    "half a request": b"GET /healthz HTTP/1.1\r\nHost: loc",
    "half a body": b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nto",
    "kept alive": b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
}


def limit_files(server, count):
    process = psutil.Process(server.process.pid)
    process.rlimit(psutil.RLIMIT_NOFILE, (count, 1024))
    return process


@linux_only
@pytest.mark.slow
async def test_1600_idle_connections_hurt_neither_players_nor_the_operator(serve):
    if raise_open_file_limit(2000) < 2000:
        pytest.skip("this test needs 2,000 open files")
    server = serve()
    console, m2 = Caller.of(server), limit_files(server, 1024)
    before = m2.num_fds()
    async with console.watching("town") as watcher:
        with ExitStack() as crowd:
            for opening in [*LOITERING.values()] * 400:
                idler = socket.create_connection(server.addresses["console"], timeout=20)
                crowd.enter_context(idler).sendall(opening)
            assert (await console.get("/healthz")).status == 200
            assert m2.num_fds() - before <= connections.MAX_CONNECTIONS + 2
            async with await Client.connect(*server.addresses["gate"], "Ann"):
                moved = await console.post("/api/move", player="Ann", map="marsh", x=10, y=45)
            assert moved.json["map"] == "marsh"
            assert (await watcher.ask())["map"] == "town"
    assert "Traceback" not in server.log


@pytest.mark.parametrize("opening", LOITERING.values(), ids=LOITERING)
async def test_a_connection_that_loiters_is_closed(in_process, monkeypatch, opening):
    monkeypatch.setattr(connections, "IDLE_S", 0.05)
    reader, writer = await asyncio.open_connection("127.0.0.1", in_process.port)
    writer.write(opening)
    async with asyncio.timeout(5):
        answer = await reader.read()
    assert answer.startswith(b"HTTP/1.1 200") == opening.endswith(b"\r\n\r\n")
    writer.close()


@linux_only
@pytest.mark.slow
async def test_connections_that_never_read_their_answers_are_bounded_too(server):
    m2 = psutil.Process(server.process.pid)
    before = m2.num_fds()
    request = b"GET /static/index.html HTTP/1.1\r\nHost: localhost\r\n"
    with ExitStack() as crowd:
        for count in range(2 * connections.MAX_CONNECTIONS):
            deaf = crowd.enter_context(socket.socket())
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            deaf.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 256)  # keeps M2's buffer small
            deaf.connect(server.addresses["console"])
            deaf.sendall(
                (request + b"\r\n") * (count % 16) + request + b"Connection: close\r\n\r\n"
            )
        assert (await Caller.of(server).get("/healthz")).status == 200
        assert m2.num_fds() - before <= connections.MAX_CONNECTIONS + 2


@linux_only
@pytest.mark.slow
async def test_healthz_fails_while_no_file_can_be_opened(server):
    reader, writer = await asyncio.open_connection(*server.addresses["console"])

    async def ask():
        writer.write(LOITERING["kept alive"])
        return await reader.readuntil(b"}")

    assert b" 200 " in await ask()
    limit_files(server, 3)
    assert b" 503 " in (answer := await ask())
    assert b"no file can be opened" in answer
    newcomer = asyncio.create_task(Caller.of(server).get("/healthz"))
    await asyncio.wait([newcomer], timeout=0.2)
    limit_files(server, 1024)
    assert (await newcomer).status == 200
    writer.close()


async def test_healthz_fails_while_ticks_do(in_process, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with in_process.m2.serving(listener):
            with monkeypatch.context() as broken:
                broken.setattr(in_process.m2.game, "tick", lambda now_ms: 1 / 0)
                health = await in_process.until("/healthz", lambda it: "problems" in it)
            assert health["problems"] == ["the last tick failed"]
            await in_process.until("/healthz", lambda it: "problems" not in it)


async def test_healthz_counts_the_maps_that_could_not_be_opened(tmp_path):
    folder = shutil.copytree(DEFAULT_WORLD, tmp_path / "world")
    async with console_of(load_world(folder).definition) as console:
        next(folder.rglob("marsh.*")).write_bytes(b"")
        assert (await console.post("/api/spawn", kind="Hen", map="marsh", x=9, y=9)).status == 409
        assert (await console.get("/healthz")).json["failed_maps"] == 1
