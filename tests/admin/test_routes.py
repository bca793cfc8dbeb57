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
