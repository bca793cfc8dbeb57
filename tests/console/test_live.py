import asyncio
import socket
from contextlib import AsyncExitStack

import aiohttp
import pytest

from m2sim.client import Client
from m2sim.console import live
from m2sim.runtime.child import running
from m2sim.world.commands import Act, ActBatch, Join, Say, Verb
from tests.console.caller import Caller, cells_in


@pytest.fixture
async def watcher(server):
    async with Caller.of(server).watching() as watcher:
        yield watcher
    await Caller.of(server).until("/healthz", lambda health: not health["players"])


@pytest.mark.slow
async def test_frames_hold_what_has_changed_and_name_each_actor_once(server, watcher):
    async with await Client.connect(*server.addresses["gate"], "Ann") as client:
        first = await watcher.until(lambda frame: frame["newcomers"])
        assert first["newcomers"] == [[client.id, "Ann", "players"]]
        assert cells_in(first) == {client.id: (9, 4)}
        assert "actors" not in await watcher.ask()
        await client.walk(2)
        moved = await watcher.until(lambda frame: "actors" in frame)
        assert (cells_in(moved), moved["newcomers"]) == ({client.id: (10, 4)}, [])


@pytest.mark.slow
async def test_rollbacks_are_kept_only_while_someone_watches(server):
    async with await Client.connect(*server.addresses["gate"], "Clumsy") as client:
        assert not (await client.send_move(*client.cell)).accepted
        async with Caller.of(server).watching() as watcher:
            assert (await watcher.ask())["feed"] == []
            await client.send_move(*client.cell)
            [entry] = (await watcher.ask())["feed"]
            assert (entry["type"], entry["reason"]) == ("rollback", "stale")
            assert (await watcher.ask())["feed"] == []


async def test_a_storm_of_rollbacks_does_not_bury_a_line_of_chat(in_process):
    async with in_process.watching() as watcher:
        await watcher.ask()
        in_process.m2.submit(Join(1, "Ann"))
        in_process.m2.submit(Say(1, "hello"))
        in_process.m2.submit(ActBatch([Act(1, Verb.OTHER, 0, 0)] * 300))
        kinds = [entry["type"] for entry in (await watcher.ask())["feed"]]
    assert kinds == ["chat"] + ["rollback"] * 30


@pytest.mark.slow
async def test_a_new_goal_replaces_the_old_and_doors_open_on_the_way(watcher):
    await watcher.join("Fickle")
    await watcher.until(lambda it: it["you"]["route"], go={"map": "test", "x": 22, "y": 9})
    turned = await watcher.ask(go={"map": "test", "x": 20, "y": 4})
    assert turned["you"]["goal"] == {"map": "test", "x": 20, "y": 4}
    await watcher.until(lambda frame: frame["you"]["route"][-1:] == [[20, 4]])
    await watcher.until(lambda frame: frame.get("doors") == [[18, 5]])
    assert (await watcher.until(lambda frame: not frame["you"]["goal"]))["you"]["cell"] == [20, 4]


@pytest.mark.slow
async def test_a_player_is_told_why_it_cannot_walk_and_why_it_is_out(server, watcher):
    await watcher.join("Lost")
    lost = await watcher.until(lambda it: it["notices"], go={"map": "test", "x": 99, "y": 0})
    assert "99,0 is outside" in lost["notices"][0]
    await Caller.of(server).post("/api/kick", player="Lost")
    assert "Kicked (operator)" in (await watcher.until(lambda it: it["notices"]))["notices"][0]
    await watcher.until(lambda frame: frame["you"] is None)
    assert (await watcher.join("Lost"))["players"] == 1


@pytest.mark.slow
async def test_joining_does_not_throw_out_a_player_of_that_name(server, watcher):
    async with await Client.connect(*server.addresses["gate"], "Owner") as client:
        assert "playing already" in (await watcher.ask(join="owner"))["error"]
        assert (await client.turn(0)).accepted


@pytest.mark.parametrize(
    "wish", [{"join": "a/b"}, {"join": "🙂"}, {"select": "x"}, {"go": {"x": 1}}, {"watch": "moon"}]
)
@pytest.mark.slow
async def test_a_bad_message_is_told_which_field_and_the_frames_go_on(watcher, wish):
    assert [(await watcher.ask(**wish))["field"]] == list(wish)
    assert (await watcher.ask())["map"] == "test"


async def test_a_browser_that_stops_asking_is_dropped_and_others_go_on(in_process, monkeypatch):
    monkeypatch.setattr(live, "PATIENCE_S", 0.1)
    async with in_process.watching() as stuck:
        monkeypatch.undo()
        async with in_process.watching() as healthy:
            message = await stuck.socket.receive(timeout=5)
            assert message.type in (aiohttp.WSMsgType.CLOSED, aiohttp.WSMsgType.ERROR)
            assert (await healthy.ask())["map"] == "test"


@pytest.mark.slow
async def test_a_browser_that_asks_but_never_reads_is_dropped(in_process, monkeypatch, caplog):
    monkeypatch.setattr(live, "PATIENCE_S", 0.5)
    monkeypatch.setattr(live, "MESSAGE_GAP_S", 0)
    caplog.set_level("INFO", "m2sim")
    async with in_process.watching() as deaf, asyncio.timeout(20):
        with pytest.raises(ConnectionError):
            while True:  # the answer repeats the long field's name, so buffers fill quickly
                await deaf.socket.send_json({"x" * 4000: 0})
                await asyncio.sleep(0)
    assert "stopped taking frames" in caplog.text


async def test_the_number_of_browsers_is_bounded(in_process):
    async with AsyncExitStack() as browsers:
        for _ in range(live.MAX_VIEWERS):
            await browsers.enter_async_context(in_process.watching())
        with pytest.raises(aiohttp.WSServerHandshakeError, match="429"):
            await browsers.enter_async_context(in_process.watching())


async def test_without_a_gate_it_names_the_setting(in_process):
    assert "console.gate" in (await in_process.get("/api/world")).json["cannot_play"]
    assert "console.gate" in (await in_process.post("/api/bots", kind="speed")).json["error"]
    async with in_process.watching() as watcher:
        assert "console.gate" in (await watcher.ask(join="Early"))["error"]


@pytest.mark.slow
async def test_m2_alone_plays_through_the_gate_that_it_is_told_of(yard):
    dialect = "--set=protocol.dialect=openmir2"
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        with running(
            ["m2", "--port=0", *yard, dialect, f"--set=console.gate=0.0.0.0:{port}"]
        ) as m2:
            caller = Caller.of(m2)
            refusal = (await caller.post("/api/bots", kind="honest", count=5)).json["error"]
            assert refusal.startswith(f"cannot reach 127.0.0.1:{port}")
            unused.close()
            link = f"--m2=127.0.0.1:{m2.addresses['m2'][1]}"
            with running([link, f"--port={port}", dialect], module="gate"):
                await caller.until("/healthz", lambda health: health["gates"])
                async with caller.watching() as watcher:
                    assert (await watcher.join("Far"))["you"]["cell"] == [9, 4]
                    await caller.post("/api/bots", kind="honest", count=20)
                    m2.process.terminate()
                    assert await asyncio.to_thread(m2.process.wait, 10) == 0
            assert "Traceback" not in m2.log
