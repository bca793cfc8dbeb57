"""The crowd and the cheats that the page's buttons start."""

import asyncio
import itertools
import logging

from m2sim.console.entrance import Entrance
from m2sim.console.orders import MAX_BOTS, StartBots
from m2sim.errors import UserError
from m2sim.world.actors import Player
from m2sim.world.commands import Refused
from m2sim.world.world import World

log = logging.getLogger(__name__)

LOGIN_GAP_S = 0.08  # each bot copies its map, and a crowd doing that at once would delay a tick
POLL_S = 0.01

_NAMES = {"honest": "Walker", "speed": "Speeder", "teleport": "Teleporter", "wall": "Hopper"}


class Bots:
    def __init__(self, world: World, entrance: Entrance) -> None:
        self._world = world
        self._entrance = entrance
        self._numbers = {kind: itertools.count(1) for kind in _NAMES}
        self._playing: set[asyncio.Task[str | None]] = set()

    async def start(self, order: StartBots) -> tuple[list[str], Player | None]:
        """Their names and the first of them, once that one is in. Raises Refused."""
        if len(self._playing) + order.count > MAX_BOTS:
            raise Refused(f"{len(self._playing)} bots are playing, and {MAX_BOTS} is the most")
        names = [self._new_name(order.kind) for _ in range(order.count)]
        tasks = [
            asyncio.create_task(self._play(order, name, turn * LOGIN_GAP_S))
            for turn, name in enumerate(names)
        ]
        self._playing.update(tasks)
        for task in tasks:
            task.add_done_callback(self._playing.discard)
        first = tasks[0]
        while not first.done() and not self._world.player_named(names[0]):
            await asyncio.wait([first], timeout=POLL_S)
        if first.done() and not first.cancelled() and (failure := first.result()):
            await _cancel(tasks)
            raise Refused(failure)
        return names, self._world.player_named(names[0])

    async def stop(self) -> int:
        tasks = list(self._playing)
        await _cancel(tasks)
        return len(tasks)

    def _new_name(self, kind: str) -> str:
        names = (f"{_NAMES[kind]}{number}" for number in self._numbers[kind])
        return next(name for name in names if not self._world.player_named(name))

    async def _play(self, order: StartBots, name: str, wait_s: float) -> str | None:
        """Why the bot could not get in, if it could not."""
        from m2sim.client.swarm import run_bot

        await asyncio.sleep(wait_s)
        try:
            await run_bot(self._entrance.venue, order.kind, name, order.seconds)
        except UserError as error:
            log.warning("the console's bot %s could not enter: %s", name, error)
            return str(error)
        return None


async def _cancel(tasks: list[asyncio.Task[str | None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
