"""The guard with its data folder and two game gates, as an operator runs it."""

import asyncio
import signal
from types import SimpleNamespace

import pytest

from m2sim.runtime.child import running
from tests.admin.crowd import CHEAT_GAP_S, GameGate, Player
from tests.console.caller import PATIENCE_S, Caller

pytestmark = pytest.mark.slow


@pytest.fixture
def guard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m2gate.toml").touch()
    gates = GameGate(), GameGate()
    arguments = [f"--guard={gate.address}" for gate in gates]
    arguments += "--port=0", "--data=m2gate-data", "--config=m2gate.toml"
    with running(arguments, "gate") as child:
        child.second = SimpleNamespace(addresses={"gate": child.addresses["gate2"]})
        yield child
        assert "Traceback" not in child.log
    for gate in gates:
        gate.stop()


async def is_dropped(player):
    return await asyncio.to_thread(player.gone.wait, PATIENCE_S)


async def test_a_character_has_one_budget_at_both_gates_and_the_shell_can_ban_it(guard, cli):
    honest = Player(guard.second, "Ann").keep_acting(0.62)
    twins = [Player(at, "Eve").keep_acting(0.62) for at in (guard, guard.second)]
    page = Caller.of(guard)
    kicks = (await page.until("/api/kicks?q=Eve", lambda answer: answer["kicks"]))["kicks"]
    assert (kicks[0]["reason"], kicks[0]["kicked"]) == ("speed", False)
    assert "times as fast" in cli("explain", "Eve").out
    assert "Eve" in cli("offenders").out

    assert cli("ban", "add", "--account", "eve").code == 0
    assert [await is_dropped(it) for it in twins] == [True, True]
    assert not Player(guard.second, "Eve").is_in_game
    players = (await page.get("/api/players")).json["players"]
    assert [(it["name"], it["address"]) for it in players] == [("Ann", "127.0.0.1")]
    assert not honest.gone.is_set()


async def test_sighup_turns_up_the_mode_and_kicks_add_up_to_a_ban(guard, tmp_path):
    honest = Player(guard, "Ann").keep_acting(0.62)
    cheat = Player(guard, "Eve").keep_acting(CHEAT_GAP_S)
    settings = '[guard]\nmode = "kick"\n[discipline]\nauto_ban_kicks = 1\n'
    (tmp_path / "m2gate.toml").write_text(settings)
    guard.process.send_signal(signal.SIGHUP)
    assert await is_dropped(cheat)
    [ban] = (await Caller.of(guard).until("/api/bans", lambda answer: answer["bans"]))["bans"]
    assert (ban["value"], ban["by"]) == ("Eve", "automatic")
    assert not honest.gone.is_set()
    folder = tmp_path / "m2gate-data"
    assert str(folder / "offences.jsonl") in (folder / "m2gate.log").read_text()
    assert {it.stat().st_mode & 0o077 for it in (folder, *folder.iterdir())} == {0}
