"""An operator's routes: bans, history, the log, and verdicts for tests in any language."""

import pytest

from m2sim.client import Client, Disconnected, events
from m2sim.formats.drawing import write_world
from m2sim.runtime.child import running
from m2sim.server import verdict_log
from m2sim.storage.database import Database
from m2sim.storage.file import StorageError
from m2sim.world.commands import Act, ActBatch, Join, Verb
from tests.console.caller import Caller
from tests.console.conftest import YARD


@pytest.fixture
def console(server):
    return Caller.of(server)


async def enter(server, name, account=""):
    return await Client.connect(*server.addresses["gate"], name, account=account, step_ms=150)


async def farewell(client):
    *_, last = [event async for event in client.events()]
    assert isinstance(last, events.Dismissed)
    return last.reason


@pytest.mark.parametrize(
    "target", [{"character": "rogue"}, {"account": "gang"}, {"address": "127.0.0.0/8"}]
)
@pytest.mark.slow
async def test_a_ban_ends_the_session_and_holds_until_it_is_lifted(server, console, target):
    async with await enter(server, "Rogue", "gang") as client:
        ban = (await console.post("/api/bans", **target, reason="speeding", seconds=600)).json
        assert "speeding" in await farewell(client)
    with pytest.raises(Disconnected, match="banned"):
        await enter(server, "Rogue", "gang")
    assert (await console.get("/api/bans")).json == {"total": 1, "bans": [ban]}
    assert (await console.get("/api/bans?q=nobody")).json["bans"] == []

    lifted = await console.request("DELETE", f"/api/bans/{ban['id']}")
    assert lifted.json == ban | {"others": []}
    assert (await console.request("DELETE", f"/api/bans/{ban['id']}")).status == 404
    await (await enter(server, "Rogue", "gang")).close()


@pytest.mark.slow
async def test_kicks_bans_and_who_did_them_outlast_a_restart(tmp_path):
    world = write_world(YARD, tmp_path / "world")
    arguments = ["serve", "--port=0", f"--world={world}", f"--data={tmp_path / 'data'}"]
    with running(arguments) as server:
        console = Caller.of(server)
        async with await enter(server, "Jumper", "leaps") as client:
            with pytest.raises(Disconnected):
                await client.send_move(20, 9)
        async with await enter(server, "Loud"):
            signed = {"X-Operator": "Zo%C3%AB%0A"}
            await console.request("POST", "/api/kick", json={"player": "Loud"}, headers=signed)
        await console.post("/api/bans", account="leaps")
        await console.post("/api/door", map="test", x=18, y=5, open=True)
        assert "operator console 127.0.0.1 as Zoë: kick player='Loud'" in server.log

    with running(arguments) as server:
        console = Caller.of(server)
        [kick] = (await console.get("/api/kicks?q=jump")).json["kicks"]
        assert (kick["account"], kick["address"]) == ("leaps", "127.0.0.1")
        assert (await console.get(f"/api/kicks/{kick['id']}")).json["recent"][-1]["x"] == 20
        newest, _ = (await console.get("/api/kicks")).json["kicks"]
        assert newest["by"] == "console 127.0.0.1 as Zoë"
        assert (await console.get(f"/api/kicks?before={newest['id']}")).json["kicks"] == [kick]

        async with await enter(server, "Bob") as bob, await enter(server, "Eve") as eve:
            next(world.rglob("MapInfo.txt")).with_name("DenyChrNameList.txt").write_text("Eve\n")
            assert (await console.post("/api/reload")).json == {"findings": []}
            assert "banned" in await farewell(eve)
            assert (await bob.turn(2)).accepted
        bans = (await console.get("/api/bans")).json["bans"]
        assert [ban["value"] for ban in bans] == ["leaps", "Eve"]
        actions = (await console.get("/api/actions")).json["actions"]
        assert [it["action"] for it in actions] == ["reload", "set door", "ban", "kick"]


async def test_a_failing_disk_fails_the_ban_and_the_health_check(in_process, monkeypatch):
    def fail(*arguments):
        raise StorageError("the disk is full")

    with monkeypatch.context() as disk:
        disk.setattr(Database, "transaction", fail)
        reply = await in_process.post("/api/bans", character="Ann")
        assert (reply.status, reply.json["error"]) == (503, "the disk is full")
        await in_process.post("/api/reload")
        await in_process.until("/healthz", lambda health: "problems" in health)
        assert (await in_process.get("/healthz")).status == 503
    await in_process.until("/healthz", lambda health: "problems" not in health)


async def test_only_a_bans_id_may_be_negative(in_process):
    assert (await in_process.get("/api/actors/-1")).status == 400
    assert (await in_process.request("DELETE", "/api/bans/-1")).status == 404


@pytest.mark.slow
async def test_verdicts_come_in_order_and_each_once(server, console):
    async with await enter(server, "Tester") as client:
        await console.post("/api/move", player="Tester", map="test", x=9, y=4)
        await client.turn(2)  # its answer follows the news of the move
        start = (await console.get("/api/verdicts")).json["next"]
        await client.walk(2)
        await client.walk(2)
        first = (await console.get(f"/api/verdicts?after={start}")).json
        with pytest.raises(Disconnected):
            await client.send_move(20, 9)
    second = (await console.get(f"/api/verdicts?after={first['next']}")).json
    assert first["verdicts"] + second["verdicts"] == [
        {"player": "Tester", "target": [10, 4], "reason": "accepted", "kicked": False},
        {"player": "Tester", "target": [11, 4], "reason": "blocked", "kicked": False},
        {"player": "Tester", "target": [20, 9], "reason": "distance", "kicked": True},
    ]
    last = (await console.get(f"/api/verdicts?after={second['next']}")).json
    assert last == {"verdicts": [], "next": start + 3}


@pytest.fixture
def short_log(monkeypatch):
    monkeypatch.setattr(verdict_log, "MAX_VERDICTS", 3)


async def test_a_reader_who_fell_behind_is_told_how_many_it_missed(short_log, in_process):
    in_process.m2.submit(Join(1, "Ann"))
    in_process.m2.submit(ActBatch([Act(1, Verb.OTHER, x, 0) for x in range(5)]))
    answer = (await in_process.get("/api/verdicts?after=1&limit=2")).json
    assert [verdict["target"] for verdict in answer["verdicts"]] == [[2, 0], [3, 0]]
    assert (answer["next"], answer["missed"]) == (4, 1)
    assert (await in_process.get("/api/verdicts?after=99")).json == {"verdicts": [], "next": 5}
