"""The wheel, installed outside the checkout and used from an empty folder."""

import json

from tests.deploy.image import ROOT, instructions, run
from tests.processes.programs import http_get
from tests.server.raw import RawClient

A_USERS_TEST = """
import sys

import m2sim


def test_it(m2sim_server):
    assert m2sim.__file__.startswith(sys.prefix)
    assert m2sim_server("P.").port
"""


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


async def test_the_images_command_starts_from_the_cache(image, launch, tmp_path):
    earlier = image.kernels_compiled_since_the_build()
    [command] = map(json.loads, instructions("CMD"))
    on_loopback = [word.replace("0.0.0.0", "127.0.0.1") for word in command]
    server = await launch(*on_loopback, "--port=0", env=image.environment, cwd=tmp_path).ready()
    player = await RawClient.enter(server.addresses["gate"], "ann")
    await server.logged("login player='ann' map=town")
    player.writer.close()
    for path in "/", "/static/main.js":
        assert (await http_get(server.addresses["console"], path))[0] == 200
    assert image.kernels_compiled_since_the_build() == earlier
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_holds_the_maps_the_config_and_the_page(image):
    [package] = image.prefix.glob("lib/*/site-packages/m2sim")
    assert files_in(package / "_bundled/maps") == files_in(ROOT / "maps")
    assert files_in(package / "_bundled/config") == files_in(ROOT / "config")
    for static in "admin/static", "console/static":
        assert files_in(package / static) == files_in(ROOT / "m2sim" / static)


def test_another_project_gets_the_pytest_fixture(image, tmp_path):
    [metadata] = image.prefix.glob("lib/*/site-packages/m2sim-*.dist-info")
    assert "[pytest11]" in (metadata / "entry_points.txt").read_text()
    (tmp_path / "test_mine.py").write_text(A_USERS_TEST)
    assert "1 passed" in run("python", "-m", "pytest", env=image.environment, cwd=tmp_path)
