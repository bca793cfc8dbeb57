import socket
from contextlib import asynccontextmanager

import pytest

from m2sim.console import serving
from m2sim.formats.drawing import write_world
from m2sim.formats.world import load_world
from m2sim.runtime.child import running
from m2sim.server.directory import GuestDirectory
from m2sim.server.discipline import M2Discipline
from m2sim.server.m2 import M2
from m2sim.settings.loading import load_settings
from m2sim.storage.store import open_store
from m2sim.world.world import World
from tests.console.browser import WIDE, Console, chromium, find_chromium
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


@pytest.fixture(scope="module")
def default_server():
    with running(["serve", "--port=0", "--set=movement.step_ms=40"]) as child:
        yield child


@pytest.fixture(scope="session")
def yard_world(tmp_path_factory):
    return load_world(write_world(YARD, tmp_path_factory.mktemp("yard"))).definition


@asynccontextmanager
async def console_of(definition, *settings):
    """The console of an M2 in this process, which has no gate."""
    m2 = M2(World(definition, load_settings(overrides=settings, environ={})), GuestDirectory())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with (
            open_store(m2.settings.storage, m2.world.query.players) as store,
            M2Discipline(m2.game, m2.now_ms, store, envir=None).running() as discipline,
            serving(m2, discipline, listener, None),
        ):
            caller = Caller(listener.getsockname()[1])
            caller.m2 = m2
            yield caller


@pytest.fixture
async def in_process(yard_world):
    async with console_of(yard_world) as caller:
        yield caller


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_console(browser):
    """A window whose console must end up without errors, unless the test clears them."""
    consoles = []

    def open_window(viewport=WIDE, **options):
        consoles.append(Console(browser.new_page(viewport=viewport, **options)))
        return consoles[-1]

    yield open_window
    for console in consoles:
        console.page.close()
    assert [error for console in consoles for error in console.errors] == []
