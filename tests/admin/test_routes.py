"""The routes that every host has."""

import pytest

from tests.admin.plain_host import plain_host
from tests.console.caller import Caller

SPELLINGS = {
    "192.0.2.7": ["::ffff:192.0.2.7", "::FFFF:C000:207"],
    "2001:db8::7": ["2001:DB8:0:0::0007", "2001:db8::7%25eth0"],
}


@pytest.fixture
async def host():
    async with plain_host() as host:
        yield host


@pytest.fixture
def console(host):
    return Caller(host.port)


async def test_players_are_found_by_name_account_or_address(host, console):
    async def found(q):
        answer = (await console.get(f"/api/players?q={q}")).json
        assert answer["total"] == len(answer["players"])
        return [player["name"] for player in answer["players"]]

    for name, account in ("Joanna", ""), ("Ann", "smith"), ("小龙7", ""):
        host.join(name, account)
    assert await found("ＡNN") == ["Ann", "Joanna"]
    assert await found("龙") == await found("7") == ["小龙7"]
    assert await found("Smith") == ["Ann"]
    assert await found("192.0.") == await found("") == ["Joanna", "Ann", "小龙7"]
    assert await found("%25") == await found("192.1.") == []


@pytest.mark.parametrize("address", SPELLINGS)
async def test_any_spelling_of_an_address_finds_its_players_kicks_and_bans(host, console, address):
    host.accuse(host.join("Gone", address=SPELLINGS[address][0]))
    host.join("Here", address=address)
    for q in address, *SPELLINGS[address]:
        assert (await console.get(f"/api/players?q={q}")).json["total"] == 1
        [kick] = (await console.get(f"/api/kicks?q={q}")).json["kicks"]
        assert kick["address"] == address
    for value in SPELLINGS[address][0], f"{address}/24":
        await console.post("/api/bans", address=value)
    assert list(host.told) == ["Here"]
    for q in address, *SPELLINGS[address]:
        _, single = (await console.get(f"/api/bans?q={q}")).json["bans"]
        assert single["value"] == address


async def test_a_kick_spares_whoever_has_taken_over_the_id(host, console):
    ann = host.join("Ann")
    host.players.clear()
    assert host.join("Bob").id == ann.id
    reply = await console.post("/api/kick", player=ann.id, name="Ann")
    assert (reply.status, reply.json["error"]) == (404, "the player 'Ann' has gone")
    assert (await console.post("/api/kick", player=ann.id, name="Bob")).json["player"] == "Bob"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "body"),
        ({"character": "Ann", "account": "ann"}, "body"),
        ({"character": " "}, "character"),
        ({"address": "10.0.0"}, "address"),
        ({"account": "ann", "reason": "🙂"}, "reason"),
        ({"account": "ann", "seconds": 0}, "seconds"),
    ],
)
async def test_a_mistaken_ban_names_its_field_and_bans_nobody(console, body, field):
    reply = await console.post("/api/bans", **body)
    assert (reply.status, reply.json["field"]) == (400, field)
    assert (await console.get("/api/bans")).json["total"] == 0


@pytest.mark.parametrize("path", ["x" * 300, "x/" * 3000, "%00", "..%2fsite.py", ""], ids=len)
async def test_a_static_path_that_is_no_file_of_the_page_is_not_found(console, path):
    reply = await console.get(f"/static/{path}")
    assert (reply.status, reply.json["field"]) == (404, "path")
    assert len(reply.text) < 300


async def test_a_kick_spares_a_player_of_the_same_name_in_a_later_run(host, console):
    ann, run = host.join("Ann"), (await console.get("/api/status")).json["run"]
    reply = await console.post("/api/kick", player=ann.id, name="Ann", run=f"not {run}")
    assert (reply.status, reply.json["error_zh"]) == (404, "玩家 'Ann' 已经离开")
    assert (await console.post("/api/kick", player=ann.id, name="Ann", run=run)).status == 200


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"character": "Ann"}, {"character": "ANN"}),
        ({"character": "Ann"}, {"account": "smith"}),
        ({"account": "smith"}, {"address": "192.0.2.*"}),
        ({"address": "192.0.2.1"}, {"character": "Ann"}),
        ({"address": "10.0.0.0/24"}, {"address": "10.0.0.250-10.0.1.3"}),
    ],
)
async def test_lifting_one_of_two_bans_says_that_the_other_holds(host, console, first, second):
    host.join("Ann", "smith")
    lifted, kept = [(await console.post("/api/bans", **it)).json for it in (first, second)]
    await console.post("/api/bans", character="Bob")
    await console.post("/api/bans", address="2001:db8::/32")
    assert (await console.get(f"/api/bans/{lifted['id']}")).json["others"] == [kept]
    assert (await console.request("DELETE", f"/api/bans/{lifted['id']}")).json["others"] == [kept]
    assert (await console.request("DELETE", f"/api/bans/{kept['id']}")).json["others"] == []


async def test_a_search_finds_the_bans_that_hold_an_address_or_meet_a_range(console):
    for value in "10.0.0.0/24", "10.0.1.5-10.0.1.9":
        await console.post("/api/bans", address=value)
    counts = {"10.0.0.77": 1, "10.0.1.7": 1, "10.0.1.10": 0, "10.0.*": 2, "10.0.0.128/25": 1}
    assert {q: (await console.get(f"/api/bans?q={q}")).json["total"] for q in counts} == counts


@pytest.mark.parametrize("kind", ["character", "account"])
@pytest.mark.parametrize(
    "value", ["192.0.2.7", " 192.0.2.* ", "192.0.2.7:7200", "１９２。0。2。7", "2001:db8::7", "*"]
)
async def test_an_address_typed_as_a_name_is_refused(console, kind, value):
    for path in "/api/bans/preview", "/api/bans":
        reply = await console.post(path, **{kind: value})
        assert (reply.status, reply.json["field"]) == (400, kind)
        assert "looks like an address" in reply.json["error"]


async def test_a_name_like_an_address_saves_nobody_from_a_ban(host, console):
    host.accuse(host.join("1.2.3.4"))
    host.join("5.6.7.8")
    for name in "1.2.3.4", "5.6.7.8":
        assert (await console.post("/api/bans", character=name)).status == 200


async def test_a_preview_counts_whom_a_ban_would_drop_and_drops_nobody(host, console):
    for number in range(12):
        host.join(f"P{number}", address=f"10.0.0.{number}")
    host.join("Far", address="10.0.1.1")
    preview = (await console.post("/api/bans/preview", address="10.0.0.*")).json
    assert preview == {"players": 12, "names": [f"P{number}" for number in range(10)]}
    assert (host.told, (await console.get("/api/bans")).json["total"]) == ({}, 0)
    await console.post("/api/bans", address="10.0.0.*")
    assert len(host.told) == 12


async def test_the_log_is_searched_beyond_its_latest_entries(host, console):
    await console.post("/api/bans", character="小龙", reason="Speed 100%")
    for _ in range(150):
        host.discipline.note("SIGHUP", "reload")
    counts = {"小龙": 1, "speed": 1, "console 127": 1, "%25": 1, "sighup: reload": 100, "nobody": 0}
    found = {q: len((await console.get(f"/api/actions?q={q}")).json["actions"]) for q in counts}
    assert found == counts
