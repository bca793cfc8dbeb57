"""The player of one browser: a real client, which knows only what the gate tells it."""

import asyncio
import contextlib
from collections.abc import Callable

from m2sim.client import Client, Disconnected, NavigationError, events
from m2sim.client.bots.runner import ClientConfig
from m2sim.client.wire import Wire
from m2sim.console.requests import Goal, Json

MAX_ROUTE_CELLS = 2000  # drawn at once; the rest comes into view on the way


class Avatar:
    """Enters when it is made. `notify` is given whatever its owner should read."""

    def __init__(
        self, client_config: ClientConfig, name: str, notify: Callable[[str], None]
    ) -> None:
        self._name = name
        self._notify = notify
        self._wire = Wire(client_config.dialect, client_config.client_maps)
        self._client = Client(self._wire, client_config.step_ms)
        self._goal: Goal | None = None
        self._walking: asyncio.Task[None] | None = None
        self._living = asyncio.create_task(self._live(client_config))

    @property
    def is_gone(self) -> bool:
        return self._living.done()

    def describe(self) -> Json:
        """Its `id` is 0 until it has entered."""
        client = self._client
        return {
            "id": client.id if self._wire.state.is_playing else 0,
            "name": self._name,
            "map": client.map,
            "cell": client.cell,
            "goal": self._goal and self._goal.model_dump(),
            "route": client.route[:MAX_ROUTE_CELLS],
        }

    async def go(self, goal: Goal) -> None:
        await _cancel(self._walking)
        if self._wire.state.is_playing:
            self._goal = goal
            self._walking = asyncio.create_task(self._walk(goal))

    async def say(self, text: str) -> None:
        if self._wire.state.is_playing:
            await self._client.say(text)

    async def leave(self) -> None:
        await _cancel(self._walking)
        await _cancel(self._living)

    async def _live(self, client_config: ClientConfig) -> None:
        try:
            await self._wire.enter(client_config.host, client_config.port, self._name)
            async for event in self._client.events():
                if isinstance(event, events.Heard) and event.from_server:
                    self._notify(event.text)
            if self._wire.closed and self._wire.state.dismissal is None:
                self._notify(self._wire.closed)
        except Disconnected as error:
            self._notify(f"{self._name} could not enter: {error}")
        finally:
            self._wire.close()

    async def _walk(self, goal: Goal) -> None:
        try:
            with contextlib.suppress(Disconnected):  # `_live` tells of that
                await self._client.go_to(goal.x, goal.y, goal.map)
        except NavigationError as error:
            self._notify(f"Cannot walk there: {error}.")
        finally:
            self._goal = None


async def _cancel(task: asyncio.Task[None] | None) -> None:
    if task and task.cancel():
        await asyncio.wait([task])
