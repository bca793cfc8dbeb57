import socket

import pytest

from m2sim import console
from m2sim.bundled import DEFAULT_WORLD
from m2sim.formats import load_world
from m2sim.formats.drawing import write_world
from m2sim.runtime.child import running
from m2sim.server.directory import GuestDirectory
from m2sim.server.m2 import M2
from m2sim.settings import Settings
from m2sim.world.world import World
from tests.console.caller import Caller

# A wall to walk round, and a shed with a door.
YARD = """
    ########################
    #......................#
    #..........#...........#
    #..........#......####.#
    #........P.#......#..#.#
    #..........#......1..#.#
    #..........#......####.#
    #..........#...........#
    #...SS.................#
    #......................#
    ########################
"""


@pytest.fixture(scope="session")
def yard(tmp_path_factory):
    """The arguments for a server on the yard, with quick steps."""
    folder = write_world(YARD, tmp_path_factory.mktemp("yard"))
    return [f"--world={folder}", "--set=movement.step_ms=150"]


@pytest.fixture(scope="module")
def server(yard):
    """Shared by a module, so each test uses names of its own."""
    with running(["serve", "--port=0", *yard]) as child:
        yield child
        assert "Traceback" not in child.log


@pytest.fixture
async def in_process():
    """The console of an M2 that has no gate."""
    m2 = M2(World(load_world(DEFAULT_WORLD).definition, Settings()), GuestDirectory())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with console.serving(m2, listener, None):
            yield Caller(listener.getsockname()[1])
