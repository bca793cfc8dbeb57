import io

import pytest

from m2sim.server.login import passwords
from tests.login.rig import login_ports


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_COSTS", (2, 1, 1))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server that stores, and lists two GMs. Tests keep to their own names."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "AdminList.txt").write_text("* Boss *\n* Chief *\n")
    with login_ports(f"storage.folder={folder}", gate=True, envir=folder) as rig:
        rig.data = folder
        yield rig


@pytest.fixture
def shell(cli, monkeypatch):
    """shell(folder, "account add ann", "secret") runs that command, with that on stdin."""

    def run(folder, command, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        return cli(*command.split(), "--data", folder)

    return run
