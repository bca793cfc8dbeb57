"""The guard's zip for Windows: its settings file, and the zip itself under Wine."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from m2sim.protocol import CLASSIC, CM, Message, frame
from m2sim.settings.loading import load_settings
from tests.deploy.image import ROOT
from tests.gate.wire import login
from tests.processes.programs import M2SIM, eventually, http_get

WINE = Path("/usr/lib/wine/wine64")  # Debian's
SETTINGS = (ROOT / "windows/m2gate.toml").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_settings_file_reads_however_notepad_saves_it(tmp_path, encoding):
    path = tmp_path / "m2gate.toml"
    path.write_text(SETTINGS.replace("# gates", "gates"), encoding, newline="\r\n")
    settings = load_settings(path, environ={})
    assert (settings.guard.upstream, settings.guard.mode) == ("127.0.0.1:7201", "report")
    assert [gate.port for gate in settings.guard.gates] == [7300]
    assert settings.gate.host == "127.0.0.1"


@pytest.fixture
def unpacked(tmp_path):
    if not (WINE.exists() and shutil.which("micromamba")):
        pytest.skip("Wine and micromamba are not both installed")
    build = sys.executable, ROOT / "windows/build.py", tmp_path
    shutil.unpack_archive(subprocess.check_output(build, text=True).strip(), tmp_path)
    return tmp_path / "m2gate"


@pytest.fixture
def windows(unpacked, launch, tmp_path):
    """Starts a command at the prompt of a new Windows that has no Python."""
    env = {**os.environ, "WINEPREFIX": str(tmp_path / "wine"), "WINEDEBUG": "-all"}
    env["WINEDLLOVERRIDES"] = "mscoree=;mshtml=;winedbg.exe=d"  # their dialogs would wait for ever
    # Python starts under Wine only if its streams are pipes.
    piped = "bash", "-c", 'set -o pipefail; : | "$@" 2> >(cat >&2) | cat', "-", WINE
    subprocess.run([WINE, "winecfg", "-v", "win10"], env=env, check=True)
    yield lambda *words: launch(*piped, "cmd", "/c", *words, env=env, cwd=unpacked)
    subprocess.run([WINE.with_name("wineserver"), "--kill"], env=env, check=False)


async def output_of(program):
    assert await program.status() == 0, program.log
    return program.out


@pytest.mark.slow
async def test_an_operator_with_no_python_catches_and_bans_a_cheat(unpacked, windows, launch):
    assert not [*unpacked.rglob("numpy"), *unpacked.rglob("numba")]
    server = await launch(*M2SIM, "serve", "--port=0", "--set=anticheat.kick=false").ready()
    settings = unpacked / "m2gate.toml"
    text = settings.read_text("utf-8").replace("7201", str(server.addresses["gate"].port))
    settings.write_text(text.replace("= 7200", "= 0").replace("= 7280", "= 0"), "utf-8")
    guard = await windows("m2gate.cmd").ready()
    page, port = guard.addresses["console"], guard.addresses["gate"].port
    for path in "/", "/static/main.js":
        assert (await http_get(page, path))[0] == 200

    async def accused():
        return json.loads((await http_get(page, "/api/kicks"))[1])["kicks"]

    launch(*M2SIM, "bot", f"127.0.0.1:{port}", "--teleport=0", "--wall=0", "--seconds=90")
    [cheat] = {offence["character"] for offence in await eventually(accused)}
    assert "speed" in cheat
    assert cheat in await output_of(windows("m2sim.cmd", "offenders"))
    assert "speed" in await output_of(windows("m2sim.cmd", "explain", cheat))
    await output_of(windows("m2sim.cmd", "ban", "add", "--character", cheat))

    async def is_online():
        players = json.loads((await http_get(page, "/api/players"))[1])["players"]
        return {player["name"] for player in players}

    async def is_out():
        online = await is_online()
        return len(online) == 5 and cheat not in online

    await eventually(is_out)

    _, stranger = await asyncio.open_connection("127.0.0.1", port, local_addr=("127.0.0.9", 0))
    stranger.write(login("Stranger") + frame(CLASSIC.pack(Message(CM.LOGINNOTICEOK)), 2))

    async def seen_by_server():
        answer = await http_get(server.addresses["console"], "/api/players?q=Stranger")
        return json.loads(answer[1])["players"]

    [seen] = await eventually(seen_by_server)
    assert re.fullmatch(r"127\.[1-9]\d*\.\d+\.\d+", seen["address"])
    stranger.close()
