import asyncio

import aiohttp
import pytest

from m2sim.errors import UserError
from tests.console.caller import Caller
from tests.console.conftest import console_of

TOKEN = "correct horse"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
async def locked(yard_world, caplog):
    caplog.set_level("DEBUG")
    settings = f"console.token={TOKEN}", "console.allowed_hosts=m2.test"
    async with console_of(yard_world, *settings) as caller:
        yield caller
    assert not any(it.exc_info or TOKEN in it.getMessage() for it in caplog.get_records("call"))


@pytest.mark.slow
def test_off_loopback_it_does_not_start_without_a_token(serve):
    with pytest.raises(UserError, match=r"Set console\.token"):
        serve("--set=console.host=0.0.0.0")


@pytest.mark.parametrize("setting", ["console.allowed_hosts", "console.host"])
async def test_under_a_name_that_a_proxy_may_pass_on_it_needs_a_token(yard_world, setting):
    with pytest.raises(UserError, match=rf"reach m2\.test\. Set console\.token.*{setting}"):
        async with console_of(yard_world, f"{setting}=m2.test"):
            pass


@pytest.mark.parametrize(
    "header", ["Forwarded", "X-Forwarded-For", "x-forwarded-proto", "X-Real-IP", "Via"]
)
async def test_a_proxy_that_rewrites_the_host_lets_in_only_the_token(in_process, locked, header):
    proxied = {header: "192.0.2.7"}
    reply = await in_process.get("/api/players", **proxied)
    assert (reply.status, "console.token" in reply.json["error"]) == (403, True)
    assert (await in_process.get("/healthz", **proxied)).status == 200
    assert (await locked.get("/api/players", **proxied, **BEARER)).status == 200


@pytest.mark.parametrize(("extra", "status"), [("Connection: close\r\n", b"403"), ("", b"200")])
async def test_nginx_is_known_for_a_proxy_though_it_adds_no_header(in_process, extra, status):
    reader, writer = await asyncio.open_connection("127.0.0.1", in_process.port)
    writer.write(f"GET /api/bans HTTP/1.0\r\nHost: 127.0.0.1:7280\r\n{extra}\r\n".encode())
    assert (await reader.read()).split()[1] == status
    writer.close()


@pytest.mark.slow
async def test_with_a_token_it_may_listen_everywhere_and_still_finds_its_gate(serve, yard):
    settings = ["console.host=0.0.0.0", "gate.host=0.0.0.0", f"console.token={TOKEN}"]
    console = Caller.of(serve(*yard, *(f"--set={line}" for line in settings)))
    async with console.watching(**BEARER) as watcher:
        assert (await watcher.join("Inside"))["players"] == 1


@pytest.mark.parametrize("path", ["/", "/metrics", "/api/world", "/api/kicks", "/static/main.js"])
async def test_everything_but_healthz_needs_the_token(locked, path):
    assert (await locked.get(path)).status == 401
    assert (await locked.get(path, Authorization="Bearer wröng")).status == 401
    assert (await locked.get(path, **BEARER)).status == 200
    assert (await locked.get("/healthz")).json == {"gates": 0, "players": 0}


async def test_signing_in_gives_a_cookie_that_is_not_the_token(locked):
    wrong = await locked.request("POST", "/sign-in", data={"token": "guess"})
    assert "Set-Cookie" not in wrong.headers

    right = await locked.request("POST", "/sign-in", data={"token": TOKEN})
    cookie, *attributes = right.headers["Set-Cookie"].split("; ")
    assert "horse" not in cookie
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert (await locked.get("/api/world", Cookie=cookie)).status == 200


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
    reply = await locked.get("/api/world", **headers, **BEARER)
    assert (reply.status, reply.json["field"]) == (403, field)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        async with locked.watching(**headers, **BEARER):
            pass


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "M2.test"])
async def test_it_may_be_published_on_another_port_or_an_allowed_name(locked, host):
    async with locked.watching(Host=host, Origin=f"http://{host}", **BEARER) as watcher:
        assert (await watcher.ask())["map"] == "test"


async def test_the_websocket_needs_the_token(locked):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        async with locked.watching():
            pass


async def test_a_broken_header_does_not_put_the_token_in_the_log(locked, caplog):
    reader, writer = await asyncio.open_connection("127.0.0.1", locked.port)
    writer.write(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await reader.readuntil(b"}")
    writer.write(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
    assert b" 400 " in await reader.read()
    writer.close()
    assert TOKEN not in caplog.text


async def test_the_page_may_load_nothing_from_elsewhere(locked):
    policy = (await locked.get("/", **BEARER)).headers["Content-Security-Policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}
