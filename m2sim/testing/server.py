"""A real gate process, and an M2 on a thread of the test's own, where the test can reach it."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from m2sim.app import kernels
from m2sim.app.gates import Gates, running_gates
from m2sim.errors import UserError
from m2sim.formats.world import load_world_with
from m2sim.runtime import process
from m2sim.server.directory import GuestDirectory
from m2sim.server.m2 import M2
from m2sim.server.verdict_log import VerdictRecord
from m2sim.settings.loading import settings_from_values
from m2sim.simulation import WorldControls
from m2sim.world.world import World

Verdict = VerdictRecord

T = TypeVar("T")


class Server(WorldControls):
    """Clients connect to `host` and `port`, and find their maps in the folder `world`.

    The methods work from synchronous and asynchronous tests alike.
    """

    def __init__(self, m2: M2, loop: asyncio.AbstractEventLoop, gate: str, world: Path) -> None:
        super().__init__(m2.world, m2.submit)
        self.host, self.port = process.parse_address(gate)
        self.world = world
        self._loop = loop
        m2.game.observers.append(self._verdicts.observe)

    def _call(self, function: Callable[[], T]) -> T:
        async def call() -> T:
            return function()

        return _on(self._loop, call())


@contextmanager
def running_server(folder: Path, values: Mapping[str, object]) -> Iterator[Server]:
    settings = settings_from_values({"gate.port": 0, **values})
    if settings.login.required:
        raise UserError("this server has no login ports, so it cannot honour login.required.")
    world = World(load_world_with(folder, settings.world).definition, settings)
    with (
        process.bind("127.0.0.1", 0, "m2.port") as listener,
        running_gates(settings, process.format_address(*listener.getsockname()), 1) as gates,
        _loop_on_a_thread() as loop,
    ):
        parts = AsyncExitStack()
        try:
            m2, address = _on(loop, _start(world, listener, gates, parts))
            yield Server(m2, loop, address, folder)
        finally:
            _on(loop, parts.aclose())


async def _start(
    world: World, listener: socket.socket, gates: Gates, parts: AsyncExitStack
) -> tuple[M2, str]:
    parts.enter_context(kernels.compiling_aside())
    m2 = M2(world, GuestDirectory())
    await kernels.wait_if_needed(world)
    world.prepare()
    await parts.enter_async_context(m2.serving(listener))
    parts.push_async_callback(gates.stop)
    address = await gates.ready()
    await gates.linked(m2.game.links)
    return m2, address


def _on(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


@contextmanager
def _loop_on_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = process.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="m2sim", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
