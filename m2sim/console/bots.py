"""The crowd and the cheats that the page's buttons start."""

import asyncio
import itertools
import logging
from collections.abc import Callable

from m2sim.console.gate_endpoint import GateEndpoint
from m2sim.console.requests import MAX_BOTS, BotsRequest
from m2sim.errors import UserError
from m2sim.world.commands import Refused
from m2sim.world.queries import ActorInfo
from m2sim.world.world import World

log = logging.getLogger(__name__)

LOGIN_GAP_S = 0.08  # each bot copies its map, and a crowd doing that at once would delay a tick
POLL_S = 0.01

_NAMES = {"honest": "Walker", "speed": "Speeder", "teleport": "Teleporter", "wall": "Hopper"}


class Bots:
    def __init__(
        self, world: World, endpoint: GateEndpoint, is_owned: Callable[[str], bool]
    ) -> None:
        self._world = world
        self._endpoint = endpoint
        self._is_owned = is_owned
        self._numbers = {kind: itertools.count(1) for kind in _NAMES}
        self._playing: set[asyncio.Task[str | None]] = set()

    async def start(self, body: BotsRequest) -> tuple[list[str], ActorInfo | None]:
        """Their names and the first of them, once that one is in. Raises Refused."""
        if len(self._playing) + body.count > MAX_BOTS:
            raise Refused(f"{len(self._playing)} bots are playing, and {MAX_BOTS} is the most")
        names = [self._new_name(body.kind) for _ in range(body.count)]
        tasks = [
            asyncio.create_task(self._play(body, name, turn * LOGIN_GAP_S))
            for turn, name in enumerate(names)
        ]
        self._playing.update(tasks)
        for task in tasks:
            task.add_done_callback(self._playing.discard)
        first = tasks[0]
        while not first.done() and not self._world.query.player_named(names[0]):
            await asyncio.wait([first], timeout=POLL_S)
        if first.done() and not first.cancelled() and (failure := first.result()):
            await _cancel(tasks)
            raise Refused(failure)
        return names, self._world.query.player_named(names[0])

    async def stop(self) -> int:
        tasks = list(self._playing)
        await _cancel(tasks)
        return len(tasks)

    def _new_name(self, kind: str) -> str:
        names = (f"{_NAMES[kind]}{number}" for number in self._numbers[kind])
        is_playing = self._world.query.player_named
        return next(name for name in names if not (is_playing(name) or self._is_owned(name)))

    async def _play(self, body: BotsRequest, name: str, wait_s: float) -> str | None:
        """Why the bot could not get in, if it could not."""
        from m2sim.client.bots.runner import run_bot

        await asyncio.sleep(wait_s)
        try:
            await run_bot(self._endpoint.client_config, body.kind, name, body.seconds)
        except UserError as error:
            log.warning("the console's bot %s could not enter: %s", name, error)
            return str(error)
        return None


async def _cancel(tasks: list[asyncio.Task[str | None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
