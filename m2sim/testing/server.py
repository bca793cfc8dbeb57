"""A real gate process, and an M2 on a thread of the test's own, where the test can reach it."""

import asyncio
import json
import socket
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from m2sim.app.gates import Gates, running_gates
from m2sim.errors import UserError
from m2sim.formats import load_world
from m2sim.formats.drawing import MONSTER
from m2sim.runtime import process
from m2sim.server.directory import GuestDirectory
from m2sim.server.m2 import M2
from m2sim.settings import Settings, load_settings
from m2sim.terrain import Cell
from m2sim.world import commands
from m2sim.world.actors import Player
from m2sim.world.commands import Command, Refused
from m2sim.world.events import Accused, Answered, Event, Spawned
from m2sim.world.world import World

MAX_VERDICTS = 100_000  # beyond this the oldest are dropped

T = TypeVar("T")


class Verdict(NamedTuple):
    player: str
    target: Cell
    reason: str  # "accepted", or the reason for a rollback or kick, such as "blocked"
    kicked: bool


class Server:
    """Clients connect to `host` and `port`, and find their maps in the folder `world`.

    The methods work from synchronous and asynchronous tests alike. One that cannot be carried out
    raises `UserError`. Where `map` is left out, it is that of the first start point.
    """

    def __init__(self, m2: M2, loop: asyncio.AbstractEventLoop, gate: str, world: Path) -> None:
        self.host, self.port = process.parse_address(gate)
        self.world = world
        self._m2 = m2
        self._loop = loop
        self._map = m2.world.definition.start_points[0].map
        self._verdicts: deque[Verdict] = deque(maxlen=MAX_VERDICTS)
        m2.game.observers.append(self._observe)

    @property
    def verdicts(self) -> list[Verdict]:
        """One for each action answered and each kick so far, in order."""
        return self._call(lambda: list(self._verdicts))

    def cell_of(self, player: str) -> Cell:
        return self._call(lambda: self._player(player).cell)

    def move_player(self, player: str, x: int, y: int, map: str | None = None) -> None:
        """To that cell, or the nearest free one."""
        player_id = self._call(lambda: self._player(player).id)
        self._submit(commands.Relocate(player_id, map or self._map, x, y))

    def spawn_monster(self, x: int, y: int, kind: str = MONSTER, map: str | None = None) -> int:
        """On that cell, or the nearest free one. Returns the id that clients know it by."""
        events = self._submit(commands.SpawnMonster(kind, map or self._map, x, y))
        return next(event.monster.id for event in events if isinstance(event, Spawned))

    def _player(self, name: str) -> Player:
        if player := self._m2.world.player_named(name):
            return player
        raise Refused(f"{name!r} is not in the world")

    def _submit(self, command: Command) -> list[Event]:
        return self._call(lambda: self._m2.submit(command))

    def _call(self, function: Callable[[], T]) -> T:
        async def call() -> T:
            return function()

        return _on(self._loop, call())

    def _observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Answered):
                name, target = event.player.name, event.action.target
                self._verdicts.append(Verdict(name, target, event.verdict.value, kicked=False))
            elif isinstance(event, Accused) and (proof := event.evidence).kicked:
                self._verdicts.append(Verdict(proof.player, proof.target, proof.reason, True))


@contextmanager
def running_server(folder: Path, values: Mapping[str, object]) -> Iterator[Server]:
    settings = _settings(values)
    if settings.login.required:
        raise UserError("this server has no login ports, so it cannot honour login.required.")
    world = World(load_world(folder, settings.world.slow_front_images).definition, settings)
    with (
        process.bind("127.0.0.1", 0, "m2.port") as listener,
        running_gates(settings, process.format_address(*listener.getsockname()), 1) as gates,
        _loop_on_a_thread() as loop,
    ):
        world.prepare()
        m2, parts = M2(world, GuestDirectory()), AsyncExitStack()
        try:
            yield Server(m2, loop, _on(loop, _start(m2, listener, gates, parts)), folder)
        finally:
            _on(loop, parts.aclose())


async def _start(m2: M2, listener: socket.socket, gates: Gates, parts: AsyncExitStack) -> str:
    await parts.enter_async_context(m2.serving(listener))
    parts.push_async_callback(gates.stop)
    return await gates.ready()


def _settings(values: Mapping[str, object]) -> Settings:
    overrides = [f"{key}={_as_toml(value)}" for key, value in values.items()]
    return load_settings(overrides=["gate.port=0", *overrides], environ={})


def _as_toml(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", "="))


def _on(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


@contextmanager
def _loop_on_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="m2sim", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
