import pytest

from m2sim.formats.drawing import write_world
from tests.processes.programs import launcher


@pytest.fixture
def launch(tmp_path_factory):
    with launcher(tmp_path_factory) as launch:
        yield launch


@pytest.fixture
def world(tmp_path):
    """The first two logins share a sealed room of two cells. The next 40 start in a field."""
    room = ["PP" + "#" * 28, "#" * 30]
    field = ["P.." * 10, "." * 30, "." * 30] * 4
    return write_world("\n".join(room + field), tmp_path / "world")
