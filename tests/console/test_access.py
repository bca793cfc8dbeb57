import asyncio

import aiohttp
import pytest

from m2sim.errors import UserError
from m2sim.runtime.child import running
from tests.console.caller import Caller

TOKEN = "correct horse"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def locked(yard):
    settings = [f"console.token={TOKEN}", "console.allowed_hosts=m2.test", "log.level=debug"]
    with running(["m2", "--port=0", *yard, *(f"--set={line}" for line in settings)]) as child:
        yield child
        assert TOKEN not in child.log
        assert "Traceback" not in child.log


def test_off_loopback_it_does_not_start_without_a_token(serve):
    with pytest.raises(UserError, match=r"Set console\.token"):
        serve("--set=console.host=0.0.0.0")


async def test_with_a_token_it_may_listen_everywhere_and_still_finds_its_gate(serve, yard):
    settings = ["console.host=0.0.0.0", "gate.host=0.0.0.0", f"console.token={TOKEN}"]
    console = Caller.of(serve(*yard, *(f"--set={line}" for line in settings)))
    async with console.watching(**BEARER) as watcher:
        assert (await watcher.join("Inside"))["players"] == 1


@pytest.mark.parametrize("path", ["/", "/metrics", "/api/world", "/api/kicks", "/static/main.js"])
async def test_everything_but_healthz_needs_the_token(locked, path):
    console = Caller.of(locked)
    assert (await console.get(path)).status == 401
    assert (await console.get(path, Authorization="Bearer wröng")).status == 401
    assert (await console.get(path, **BEARER)).status == 200
    assert (await console.get("/healthz")).json == {"gates": 0, "players": 0}


async def test_signing_in_gives_a_cookie_that_is_not_the_token(locked):
    console = Caller.of(locked)
    wrong = await console.request("POST", "/sign-in", data={"token": "guess"})
    assert "Set-Cookie" not in wrong.headers

    right = await console.request("POST", "/sign-in", data={"token": TOKEN})
    cookie, *attributes = right.headers["Set-Cookie"].split("; ")
    assert "horse" not in cookie
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert (await console.get("/api/world", Cookie=cookie)).status == 200


@pytest.mark.parametrize(
    ("headers", "field"),
    [
        ({"Host": "foreign.test"}, "Host"),
        ({"Host": "localhost.foreign.test"}, "Host"),
        ({"Host": "foreign.test@localhost"}, "Host"),
        ({"Host": "[::1"}, "Host"),
        ({"Host": "foreign.test", "Origin": "http://foreign.test"}, "Host"),
        ({"Origin": "http://foreign.test"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8001"}, "Origin"),
    ],
)
async def test_foreign_hosts_and_origins_are_refused_even_with_the_token(locked, headers, field):
    console = Caller.of(locked)
    reply = await console.get("/api/world", **headers, **BEARER)
    assert (reply.status, reply.json["field"]) == (403, field)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        async with console.watching(**headers, **BEARER):
            pass


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "M2.test"])
async def test_it_may_be_published_on_another_port_or_an_allowed_name(locked, host):
    async with Caller.of(locked).watching(Host=host, Origin=f"http://{host}", **BEARER) as watcher:
        assert (await watcher.ask())["map"] == "test"


async def test_the_websocket_needs_the_token(locked):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        async with Caller.of(locked).watching():
            pass


async def test_a_broken_header_does_not_put_the_token_in_the_log(locked):
    reader, writer = await asyncio.open_connection(*locked.addresses["console"])
    writer.write(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await reader.readuntil(b"}")
    writer.write(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
    assert b" 400 " in await reader.read()
    writer.close()
    assert TOKEN not in locked.log


async def test_the_page_may_load_nothing_from_elsewhere(locked):
    policy = (await Caller.of(locked).get("/", **BEARER)).headers["Content-Security-Policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}
