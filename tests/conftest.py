import logging
import os
import tarfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from m2sim.cli import main
from m2sim.runtime.child import running

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server or the image run on one worker, which then makes it only once."""
    for item in items:
        group = item.path.stem
        if "image" in item.fixturenames:
            group = "image"
            item.add_marker(pytest.mark.slow)  # it compiles every kernel
        item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{group}"))


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data: real packs, benchmark maps and protocol vectors."""
    folder = Path(os.environ.get("MIR_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("no real game data: set MIR_TEST_DATA to a folder that holds it")
    return folder


@pytest.fixture(scope="session")
def pack(shared, tmp_path_factory):
    """pack("mirserver-1.76") is that archive's folder, unpacked once."""
    root = tmp_path_factory.mktemp("packs")

    def unpack(name):
        if not (root / name).exists():
            with tarfile.open(shared / "data" / "mir2" / f"{name}.tar.xz") as archive:
                archive.extractall(root, filter="data")
        return root / name

    return unpack


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, pytestconfig, tmp_path_factory):
    """Runs `m2sim ...` in this process, away from the data folder that `make run` leaves."""
    if pytestconfig.rootpath.samefile("."):  # else the test has chosen a folder
        monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))

    def run(*arguments):
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code or 0
        return Outcome(code, *capsys.readouterr())

    # Commands set up logging for the whole process, which later tests must not inherit.
    root, handlers = logging.getLogger(), logging.getLogger().handlers[:]
    yield run
    root.handlers[:] = handlers
    for name in ("m2sim", "gate"):
        logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.fixture
def serve():
    """serve("--world", folder) is a running `m2sim serve --port 0` with those arguments."""
    with ExitStack() as children:
        yield lambda *arguments: children.enter_context(running(["serve", "--port=0", *arguments]))
