import base64
import json
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from m2sim.client import Client, events
from m2sim.runtime.child import running
from m2sim.server.journal.records import JournalReader, command_in
from tests.console.caller import Caller
from tests.console.conftest import YARD

MANUAL = Path(__file__).parents[2] / "docs" / "console.md"


@pytest.fixture
def console(server):
    return Caller.of(server)


async def enter(server, name):
    return await Client.connect(*server.addresses["gate"], name, step_ms=150)


async def metric(console, name, **labels):
    families = text_string_to_metric_families((await console.get("/metrics")).text)
    samples = (sample for family in families for sample in family.samples)
    return next(it.value for it in samples if (it.name, it.labels) == (name, labels))


async def test_a_map_is_described_as_it_was_drawn(in_process):
    terrain = (await in_process.get("/api/maps/TEST")).json
    codes = [{"#": 1, "S": 2}.get(symbol, 0) for symbol in "".join(YARD.split())]
    assert list(base64.b64decode(terrain["ground"])) == codes
    assert (terrain["width"], terrain["height"]) == (24, 11)
    assert (terrain["doors"], terrain["start_points"]) == ([[[18, 5]]], [[9, 4]])


@pytest.mark.slow
async def test_a_kick_reaches_the_client_and_is_kept_with_no_browser_open(server, console):
    before = await metric(console, "m2sim_kicks_total", reason="operator")
    async with await enter(server, "Unwanted") as client:
        kick = (await console.post("/api/kick", player="unwanted")).json
        *_, last = [event async for event in client.events()]
    assert isinstance(last, events.Dismissed)
    assert "operator" in last.reason
    assert (await console.get("/api/kicks")).json["kicks"][0] == kick
    explanation = (await console.get(f"/api/kicks/{kick['id']}")).json
    assert (explanation["player"], explanation["sketch"][5][10]) == ("Unwanted", "P")
    assert await metric(console, "m2sim_kicks_total", reason="operator") == before + 1


@pytest.mark.slow
async def test_a_moved_player_can_pass_a_door_only_while_it_is_open(server, console):
    door = {"map": "test", "x": 18, "y": 5}
    async with await enter(server, "Tenant") as client:
        moved = await console.post("/api/move", player=client.id, map="test", x=17, y=5)
        assert moved.json["cell"] == [17, 5]
        assert moved.json in (await console.get("/api/players")).json["players"]
        assert not (await client.send_move(18, 5)).accepted
        await console.post("/api/door", **door, open=True)
        assert (await client.send_move(18, 5)).accepted
        refusal = await console.post("/api/door", **door, open=False)
        assert (refusal.status, refusal.json["error"]) == (409, "someone stands in the doorway")
        recent = (await console.get(f"/api/actors/{client.id}")).json["recent"]
        assert [action["verdict"] for action in recent] == ["blocked", "accepted"]


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("kick", "", 400, "body"),
        ("kick", "[]", 400, "body"),
        ("kick", "[" * 2000, 400, "body"),
        ("kick", " " * 5000, 413, "body"),
        ("kick", {}, 400, "player"),
        ("kick", {"player": True}, 400, "player"),
        ("kick", {"player": 10**30}, 404, "player"),
        ("kick", {"player": 1, "why": "x"}, 400, "why"),
        ("move", {"player": 1, "map": "test", "x": "3", "y": 1}, 400, "x"),
        ("spawn", {"kind": "", "map": "test", "x": 1, "y": 1}, 400, "kind"),
        ("spawn", {"kind": "Hen", "map": "test", "x": 1, "y": -1}, 400, "y"),
        ("spawn", {"kind": "Hen", "map": "moon", "x": 1, "y": 1}, 404, "map"),
        ("spawn", {"kind": "Hen", "map": "test", "x": 900, "y": 1}, 409, None),
        ("door", {"map": "test", "x": 1, "y": 1, "open": "yes"}, 400, "open"),
        ("gate", {"map": "test", "open": True}, 409, None),
        ("bots", {"kind": "evil"}, 400, "kind"),
        ("bots", {"kind": "honest", "count": 101}, 400, "count"),
        ("bots", {"kind": "honest", "seconds": 601}, 400, "seconds"),
        ("actors/x", None, 400, "id"),
        ("actors/2000000000", None, 404, "id"),
        ("kicks/0", None, 404, "id"),
        ("maps/moon", None, 404, "map"),
        ("players?limit=0", None, 400, "limit"),
        ("live", None, 400, "Upgrade"),
        ("kick", None, 405, "path"),
        ("nothing", None, 404, "path"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_request_is_told_which_field(in_process, path, body, status, field):
    data = json.dumps(body) if isinstance(body, dict) else body
    reply = await in_process.request("GET" if body is None else "POST", f"/api/{path}", data=data)
    assert (reply.status, reply.json["field"]) == (status, field)


@pytest.mark.slow
async def test_each_cheat_is_kicked_for_its_own_reason_and_the_crowd_is_not(console):
    [hopper] = (await console.post("/api/bots", kind="wall")).json["names"]
    await console.until("/api/kicks", lambda it: hopper in str(it))  # before a crowd is in its way
    crowd = (await console.post("/api/bots", kind="honest", count=3)).json["names"]
    expected = {hopper: "continuity"}
    for kind, reason in {"speed": "speed", "teleport": "distance"}.items():
        [name] = (await console.post("/api/bots", kind=kind)).json["names"]
        expected[name] = reason

    def reasons(answer):
        names = {*crowd, *expected}
        return {it["player"]: it["reason"] for it in answer["kicks"] if it["player"] in names}

    assert reasons(await console.until("/api/kicks", lambda it: len(reasons(it)) >= 3)) == expected
    assert (await console.post("/api/bots", kind="honest", count=100)).status == 409
    assert (await console.request("DELETE", "/api/bots")).json["stopped"] >= len(crowd)
    await console.until("/api/players", lambda answer: not answer["total"])


@pytest.mark.slow
async def test_the_manual_lists_every_metric(console):
    reply = await console.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=")
    served = set(re.findall(r"^# TYPE (\w+)", reply.text, re.MULTILINE))
    documented = set(re.findall(r"`(m2sim_\w+)", MANUAL.read_text("utf-8")))
    assert {name for name in served if not name.endswith("_created")} == documented


@pytest.mark.slow
async def test_looking_opens_no_map_and_actions_are_in_the_journal(tmp_path, cli):
    with running(["serve", "--port=0", f"--data={tmp_path}"]) as server:
        console = Caller.of(server)
        async with console.watching("castle") as watcher:
            assert (await console.get("/api/maps/castle")).json["width"] == 200
            unopened = await watcher.ask()
            assert await metric(console, "m2sim_maps_loaded") == 0
            await console.post("/api/gate", map="castle", open=True)
            opened = await watcher.until(lambda frame: "state" in frame)
        assert [(it["state"], it["ramparts"][0]["stance"]) for it in (unopened, opened)] == [
            ("unopened", "closed"),
            ("paused", "open"),
        ]
        async with await enter(server, "Witness") as client:
            await console.post("/api/move", player="Witness", map="town", x=59, y=45)
            await console.post("/api/door", map="town", x=58, y=44, open=True)
            await console.post("/api/spawn", kind="Wolf", map="town", x=70, y=50)
            await client.send_move(59, 44)
            await console.post("/api/kick", player="Witness")

    recorded = {type(command_in(record)).__name__ for record in JournalReader(tmp_path)}
    assert recorded >= {"SetCastleGate", "Relocate", "SetDoor", "SpawnMonster", "Kick"}
    replay = json.loads(cli("replay", tmp_path, "--json").out)
    assert (replay["kicks"], replay["difference_count"]) == (1, 0)


@pytest.mark.slow
async def test_a_monster_goes_for_its_target_and_can_be_removed(server, console):
    async with await enter(server, "Near"), await enter(server, "Far"):
        await console.post("/api/move", player="Far", map="test", x=2, y=2)
        place = {"kind": "Wolf", "map": "test", "x": 9, "y": 6}
        first, *others = [
            (await console.post("/api/spawn", **place, target="Far")).json["id"] for _ in range(3)
        ]
        assert (await console.get(f"/api/actors/{first}")).json["target"]["name"] == "Far"
        assert (await console.request("DELETE", f"/api/monsters/{first}")).json["id"] == first
        assert (await console.request("DELETE", f"/api/monsters/{first}")).status == 404
        assert (await console.request("DELETE", "/api/monsters")).json == {"removed": 2}
        assert [(await console.get(f"/api/actors/{id}")).status for id in others] == [404, 404]
