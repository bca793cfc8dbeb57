"""What has been released keeps working: see "The public API" in docs/architecture.md.

Each list beside this file has one item a line. The code may offer more than they hold, and a
release adds its new items to them. Changing or deleting a line means breaking users.
"""

import asyncio
import http.client
import json
import socket
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from m2sim.client import Client, Disconnected, LoginRefused, NavigationError
from m2sim.formats import grid_from_rows
from m2sim.paths import DistanceTable, LayeredRouter, Router
from m2sim.protocol import CLASSIC, SM, FrameReader
from m2sim.simulation import Simulation
from tests.released import surface


def released(list_name):
    lines = Path(__file__).with_name(f"{list_name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def breaks(old, new):
    """The lines of `old` that `new` does not honour, and what it demands that `old` did not."""
    new = list(new)
    offered = {*new, *(line.partition(") ")[0] + ") required" for line in new if ") " in line)}
    callables = {line.removeprefix("command ").partition("(")[0] for line in old if known(line)}
    return [f"gone or changed: {line}" for line in old if line not in offered] + [
        f"newly required: {line}"
        for line in new
        if line.endswith(") required") and line not in old and line.partition("(")[0] in callables
    ]


def known(line):
    return line.startswith("command ") or "(" in line


def hold(list_name, today):
    if problems := breaks(released(list_name), today):
        pytest.fail("\n".join([f"{list_name}.txt is broken:", *problems]), pytrace=False)


def test_python_names():
    grid = grid_from_rows(".. ..")
    router = Router(grid, precompute=False)
    samples = [
        grid,
        router,
        router.find((0, 0), (1, 1)),
        LayeredRouter(grid),
        DistanceTable(grid, {(0, 0): 0}),
        CLASSIC,
        FrameReader(max_bytes=64),
        LoginRefused(SM.PASSWD_FAIL, 0),
        NavigationError("no_route", ""),
        Simulation("P").join("Ann"),
    ]
    names = [line.split()[1] for line in released("python") if line.startswith("name ")]
    hold("python", (line for name in names for line in surface.python_name(name, samples)))


def test_commands():
    hold("commands", surface.commands())


def test_settings():
    hold("settings", surface.settings())


async def test_the_pytest_fixture(m2sim_server):
    server = m2sim_server("P...")
    async with await Client.connect(server.host, server.port, "Ann", world=server.world) as ann:
        await ann.walk(2)
    verdict = server.verdicts[0]
    today = [
        *surface.call("m2sim_server", m2sim_server),
        *surface.members("Server", type(server), server),
        *surface.members("Verdict", type(verdict), verdict),
    ]
    hold("fixture", today)


def ask(server, method, path, body=None):
    with closing(http.client.HTTPConnection(*server.addresses["console"], timeout=30)) as console:
        console.request(method, path, body and json.dumps(body))
        response = console.getresponse()
        return response.status, response.read().decode()


async def test_routes_and_metrics(serve):
    server = serve("--set", "m2.max_players=1")
    gate = server.addresses["gate"]
    async with await Client.connect(*gate, "Ann") as ann:
        # A label shows only once something has been counted under it.
        await ann.turn(2)
        with pytest.raises(Disconnected):
            await Client.connect(*gate, "Bob")
        with socket.create_connection(gate, timeout=30) as rude, suppress(ConnectionError):
            rude.sendall(b"#" + b"x" * 65536)
            while rude.recv(4096):
                pass

        def answers(route, **values):
            method, path = route.split()
            return ask(server, method, path.format(**values))[0] not in (404, 405)

        # An order without a body gets 400, which is enough to show that its route is there.
        routes = released("routes")
        late = [route for route in routes if "{kick}" in route]
        hen = {"kind": "Hen", "map": ann.map, "x": 9, "y": 9}
        values = {"map": ann.map, "actor": ann.id}
        values["monster"] = json.loads(ask(server, "POST", "/api/spawn", hen)[1])["id"]
        values["ban"] = json.loads(ask(server, "POST", "/api/bans", {"character": "Eve"})[1])["id"]
        found = [it for it in routes if it not in late and answers(it, **values)]
        kick = json.loads(ask(server, "POST", "/api/kick", {"player": "Ann"})[1])
        found += [route for route in late if answers(route, kick=kick.get("id"))]
    hold("routes", found)

    deadline = time.monotonic() + 5  # a slow gate shows its earlier figures
    while True:
        today = list(surface.metrics(ask(server, "GET", "/metrics")[1]))
        if not breaks(released("metrics"), today) or time.monotonic() > deadline:
            break
        await asyncio.sleep(0.1)
    hold("metrics", today)


@pytest.mark.parametrize(
    ("later", "culprit"),
    [
        (lambda a, b=1, c=2, *, d=3: None, None),
        (lambda a=0, b=1: None, None),
        (lambda a: None, "b"),
        (lambda a, c=1: None, "b"),
        (lambda a, c=2, b=1: None, "b"),
        (lambda a, b: None, "b"),
        (lambda a, b=2: None, "b"),
        (lambda a, *, b=1: None, "b"),
        (lambda a, b=1, *, c: None, "c"),
    ],
)
def test_additions_pass_and_breaks_are_named(later, culprit):
    problems = breaks(list(surface.call("f", lambda a, b=1: None)), surface.call("f", later))
    assert bool(problems) == bool(culprit)
    assert all(f": {culprit})" in problem for problem in problems)
