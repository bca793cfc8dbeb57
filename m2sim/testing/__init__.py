"""The pytest plugin. pytest imports it in every run, so the server is imported only on use."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from m2sim.testing.server import Server


@pytest.fixture
def m2sim_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., "Server"]]:
    """Call it with a drawing or the path of a world to get a running server on a free port.

    In a drawing `#` is a wall, `.` floor, `S` slow ground, `1` to `9` a door, `P` a start point
    and `M` a monster. `settings` maps names such as "movement.step_ms" to values.
    """
    from m2sim.formats.drawing import as_path, write_world
    from m2sim.testing.server import running_server

    with ExitStack() as servers:

        def start(world: str | Path, settings: Mapping[str, object] | None = None) -> "Server":
            folder = as_path(world) or write_world(str(world), tmp_path_factory.mktemp("world"))
            return servers.enter_context(running_server(folder, settings or {}))

        yield start
