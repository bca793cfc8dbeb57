import pytest

from m2sim.runtime.child import running
from tests.login.test_restarts import walled_world

ADMINS = """\
; the staff
* Boss 127.0.0.*
7\tHelper\t*
* Abroad 192.0.2.*
"""


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A world folder that lists GMs."""
    world = walled_world(tmp_path_factory.mktemp("world"))
    rows = ["type octile", "height 30", "width 30", "map", *["." * 30] * 30]
    (world / "Map/field.map").write_text("\n".join(rows))
    (world / "Envir/MapInfo.txt").write_text("[field Field]\n[pen Pen]\nfield 0,0 -> pen 5,2\n")
    (world / "Envir/StartPoint.txt").write_text("field 15 15\n")
    (world / "Envir/AdminList.txt").write_text(ADMINS)
    (world / "!Setup.txt").write_text("[Setup]\nStartPermission=10\n")
    return world


@pytest.fixture(scope="session")
def server(world, tmp_path_factory):
    """One server that stores and demands certs. Tests keep to their own names."""
    folder = tmp_path_factory.mktemp("discipline")
    options = ["--world", world, "--data", folder / "data", "--set=login.required=true"]
    with running(["serve", "--port=0", *options]) as child:
        child.data, child.envir = folder / "data", world / "Envir"
        yield child
