"""What has been released keeps working: see "The public API" in docs/architecture.md.

The lists beside this file hold what the manual shows, and a release adds its new items to them.
Changing or deleting a line breaks users, and needs an upgrade step in CHANGELOG.md.
"""

import asyncio
import http.client
import json
import re
import socket
import time
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from m2sim.client import Client, Disconnected, LoginRefused, NavigationError
from m2sim.paths import Router
from m2sim.protocol import CLASSIC, CM, SM, FrameReader, Message, frame
from m2sim.runtime.child import running
from m2sim.simulation import Simulation
from m2sim.terrain import Grid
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


def pinned_names():
    return [line.split()[1] for line in released("python") if line.startswith("name ")]


def test_python_names():
    grid = Grid([[False, False]])
    samples = [
        grid,
        Router(grid, precompute=False).find((0, 0), (1, 0)),
        FrameReader(max_bytes=64),
        LoginRefused(SM.PASSWD_FAIL, 0),
        NavigationError("no_route", ""),
    ]
    simulation = Simulation("P.M")
    ann = simulation.join("Ann")
    today = [
        *(line for name in pinned_names() for line in surface.python_name(name, samples)),
        *surface.members("Dialect", type(CLASSIC), CLASSIC),
        *surface.members("Player", type(ann), ann),
        *surface.members("Monster", type(simulation.monsters[0])),
    ]
    hold("python", today)


def test_what_is_exported_is_pinned_and_what_is_pinned_is_in_the_manual():
    packages = [
        "client",
        "formats",
        "lab",
        "paths",
        "protocol",
        "settings",
        "simulation",
        "terrain",
    ]
    modules = [import_module(f"m2sim.{package}") for package in packages]
    exported = {f"{it.__name__}.{name}" for it in modules for name in getattr(it, "__all__", ())}
    assert exported - set(pinned_names()) == set()
    manual = "".join(page.read_text("utf-8") for page in (surface.ROOT / "docs").glob("*.md"))
    shown = re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", manual, re.S)))
    assert {name.rpartition(".")[2] for name in pinned_names()} - set(shown) == set()


def test_each_message_has_the_number_that_its_name_had():
    today = {f"{kind.__name__}_{it.name} {it.value}" for kind in (CM, SM) for it in kind}
    assert set(re.findall(r"\w+ \d+", " ".join(released("messages")))) - today == set()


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


def ask(address, method, path, body=None):
    with closing(http.client.HTTPConnection(*address, timeout=30)) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read().decode()


def try_routes(routes, ask_console, **ids):
    """Each route must succeed, and its answer must have the fields that its line names."""
    for route in routes:
        request, _, fields = route.partition(" => ")
        method, path, *body = request.split(maxsplit=2)
        status, text = ask_console(method, path.format(**ids), *body)
        assert status == 200, f"{request} gave {status}: {text}"
        if fields:
            answer = json.loads(text)
            assert set(fields.split()) - answer.keys() == set(), request
            ids["id"] = answer.get("id", ids.get("id"))


@pytest.mark.parametrize("reply", [(500, '{"total": 0}'), (400, '{"total": 0}'), (200, "{}")])
def test_a_route_that_fails_or_drops_a_field_is_noticed(reply):
    with pytest.raises(AssertionError, match="GET /api/bans"):
        try_routes(["GET /api/bans => total"], lambda *_: reply)


async def hold_metrics(list_name, address):
    """Waits, since a gate reports late and a label shows only once something is counted."""
    deadline = time.monotonic() + 20
    while True:
        today = list(surface.metrics(ask(address, "GET", "/metrics")[1]))
        if not breaks(released(list_name), today) or time.monotonic() > deadline:
            return hold(list_name, today)
        await asyncio.sleep(0.1)


async def test_routes_and_metrics(serve):
    server = serve("--set", "m2.max_players=1")
    gate, console = server.addresses["gate"], server.addresses["console"]
    async with await Client.connect(*gate, "Ann") as ann:
        await ann.turn(2)
        with pytest.raises(Disconnected):
            await Client.connect(*gate, "Bob")
        with socket.create_connection(gate, timeout=30) as rude, suppress(ConnectionError):
            rude.sendall(b"#" + b"x" * 65536)
            while rude.recv(4096):
                pass
        try_routes(released("routes"), partial(ask, console), actor=ann.id)
    await hold_metrics("metrics", console)


async def test_the_guards_metrics():
    with socket.create_server(("127.0.0.1", 0)) as game_gate:
        upstream = f"--guard=127.0.0.1:{game_gate.getsockname()[1]}"
        with (
            running([upstream, "--port=0", "--set=gate.max_connections=1"], "gate") as guard,
            socket.create_connection(guard.addresses["gate"], timeout=30) as cheat,
            socket.create_connection(guard.addresses["gate"], timeout=30),
        ):
            login = frame(CLASSIC.encode_text("**ann/Ann/2/120040918/9"), 1)
            walks = (frame(CLASSIC.pack(Message(CM.WALK)), 1 + n % 9) for n in range(1, 11))
            cheat.sendall(login + b"".join(walks))
            await hold_metrics("guard_metrics", guard.addresses["metrics"])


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
