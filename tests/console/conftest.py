import pytest

from m2sim.formats.drawing import write_world
from m2sim.runtime.child import running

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
