"""What `m2sim serve` prints and writes when it starts, or cannot."""

import asyncio
import gc
import os
import re
import socket
import struct

import psutil
import pytest

from tests.processes.programs import M2SIM, PATIENCE_S, http_get, is_gone
from tests.server.raw import WALK, RawClient

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n" % (b"0" * 64)
HALF_A_BINARY_MAP = struct.pack("<HH48x", 30, 14) + bytes(30 * 14 * 12 // 2)


@pytest.fixture
def early_complaint(cli):
    """Like `complaint`, but in this process, for a command that fails before it has a gate."""

    def run(command, *arguments):
        children = psutil.Process().children()
        code, out, err = cli(command, "--port=0", *arguments)
        assert (code, out) == (2, "")
        assert re.fullmatch(r"error: [^\n]+\n", err), err
        assert set(psutil.Process().children()) <= set(children)
        return err

    yield run
    gc.enable()  # a starting server turns it off


async def complaint(launch, *arguments):
    """The one line with which the server gives up."""
    server = launch(*M2SIM, "serve", "--port=0", *arguments)
    children = set()
    async with asyncio.timeout(PATIENCE_S):
        while server.process.poll() is None and not server.out:
            children.update(psutil.Process(server.process.pid).children())
            await asyncio.sleep(0.05)
    assert server.out == ""
    assert server.process.returncode == 2
    assert re.fullmatch(r"error: [^\n]+\n", server.log), server.log
    assert all(map(is_gone, children))
    return server.log


@pytest.mark.slow
async def test_stdout_holds_the_ready_line_alone_and_nothing_is_stored(launch, world, tmp_path):
    (home := tmp_path / "home").mkdir()
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
    arguments = "serve", "--port=0", f"--world={world}", "--set=log.level=debug"
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    server = await launch(*M2SIM, *arguments, cwd=home, env=environment).ready()

    player = await RawClient.enter(server.addresses["gate"], "ann")
    assert await player.ask(WALK, 1, 0) == "good"
    assert await player.ask(WALK, 2, 0) == ("rollback", 1, 0)
    assert (await player.ask(WALK, 20, 9))[0] == "kick"
    assert (await http_get(server.addresses["console"], "/"))[0] == 200
    for process in psutil.Process(server.process.pid), *server.children:
        assert [file for file in process.open_files() if file.fd > 2 and file.mode != "r"] == []
    server.process.terminate()
    assert await server.status() == 0

    names = "gate", "m2", "console", "login", "select"
    assert re.fullmatch(
        "ready" + "".join(rf" {n}=127\.0\.0\.1:\d+" for n in names) + "\n", server.out
    )
    assert len(set(server.addresses.values())) == len(names)
    assert "nothing is stored" in server.log
    assert "rollback player='ann'" in server.log
    assert "kick player='ann'" in server.log
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("Map/test.map", HALF_A_BINARY_MAP, "truncated"),
        ("Map/test.map", b"", "empty"),
        ("Map/test.map", LFS_POINTER, "git lfs pull"),
        ("Envir/StartPoint.txt", b"", "start point"),
    ],
    ids=["truncated map", "empty map", "lfs pointer", "no start point"],
)
def test_a_broken_world_gets_one_message(early_complaint, world, file, content, cause):
    (world / file).write_bytes(content)
    message = early_complaint("m2", f"--world={world}").replace(str(world), "")
    assert file.partition("/")[2] in message
    assert cause in message


@pytest.mark.slow
async def test_a_gate_that_has_started_adds_nothing_to_that_message_and_ends(launch, world):
    (world / "Map/test.map").write_bytes(HALF_A_BINARY_MAP)
    assert "truncated" in await complaint(launch, f"--world={world}")


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield taken.getsockname()[1]


@pytest.mark.parametrize("setting", ["m2.port", "console.port", "login.port"])
def test_a_busy_port_gets_one_message(early_complaint, busy_port, setting):
    message = early_complaint("serve", f"--set={setting}={busy_port}")
    assert f"127.0.0.1:{busy_port}: address already in use. Change {setting}." in message


@pytest.mark.slow
async def test_a_gates_busy_port_gets_one_message(launch, busy_port):
    message = await complaint(launch, f"--set=gate.port={busy_port}")
    assert f"127.0.0.1:{busy_port}: address already in use. Change gate.port." in message


def test_an_unknown_setting_gets_one_message(early_complaint):
    message = early_complaint("serve", "--set=movement.stepms=500")
    assert "'movement.stepms'. Did you mean movement.step_ms?" in message


@pytest.mark.slow
async def test_the_demo_shows_each_verdict_and_both_chases(launch):
    demo = launch(*M2SIM, "demo")
    assert await demo.status() == 0, demo.log
    kicks = re.findall(r"Kicked \((\w+)\)", demo.out)
    assert kicks == ["distance", "continuity", "speed"]
    for words in "walk: +GOOD", "run: +GOOD", "+FAIL", "refused: blocked", "straight steps seen":
        assert words in demo.out
    assert len(re.findall(r"\* [1-9]\d* steps by A\*\n +then it swings", demo.out)) == 2
    assert demo.log == ""
