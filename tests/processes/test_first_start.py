"""A start with an empty kernel cache."""

import os

import pytest

from m2sim.app.kernels import SMALL_WORLD_MONSTERS
from m2sim.formats.drawing import write_world
from tests.processes.programs import M2SIM, eventually, is_gone
from tests.server.raw import WALK, RawClient

pytestmark = pytest.mark.slow


@pytest.fixture
def first_start(launch, tmp_path):
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "M2SIM_M2_WAIT_FOR_KERNELS": "false"}

    def start(*rows):
        world = write_world("\n".join(rows), tmp_path / "world")
        arguments = "serve", "--port=0", f"--world={world}", f"--data={tmp_path / 'data'}"
        return launch(*M2SIM, *arguments, env=os.environ | cold)

    return start


async def test_a_small_world_is_played_before_it_is_compiled_and_replays_after(
    first_start, tmp_path, cli
):
    server = await first_start("P..#....M", "..#......", ".........").ready()
    player = await RawClient.enter(server.addresses["gate"], "ann")
    assert await player.ask(WALK, 1, 0) == "good"
    assert await player.ask(WALK, 2, 1) == ("rollback", 1, 0)
    assert (await player.ask(WALK, 8, 2))[0] == "kick"
    assert "the kernels are compiled" not in server.log

    children = server.children
    assert len(children) > 1  # the gate, and those that compile
    server.process.terminate()
    assert await server.status() == 0
    assert all(map(is_gone, children))
    assert "Traceback" not in server.log

    [journal] = (tmp_path / "data" / "journal").glob("*.gz")
    assert "All 3 verdicts are identical" in cli("replay", journal).out


async def test_a_large_world_waits_for_its_kernels_and_shows_how_far_they_are(first_start):
    server = first_start("P" + "M" * (SMALL_WORLD_MONSTERS + 1))
    await eventually(
        lambda: " of " in server.log.partition("compiling the kernels: ")[2] or server.out
    )
    assert server.out == ""
