"""The player of one browser: a real client, which knows only what the gate tells it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from m2sim.admin.requests import Json
from m2sim.client import Client, Disconnected, NavigationError, events
from m2sim.client.bots.runner import ClientConfig
from m2sim.client.wire import Wire
from m2sim.console import misbehaviour
from m2sim.console.requests import Goal, Misbehaviour
from m2sim.world.commands import Refused

MAX_ROUTE_CELLS = 2000  # drawn at once; the rest comes into view on the way


class Avatar:
    """Enters when it is made. `notify` is given whatever its owner should read."""

    def __init__(
        self, client_config: ClientConfig, name: str, notify: Callable[[str], None]
    ) -> None:
        self._name = name
        self._notify = notify
        self._step_ms = client_config.step_ms
        self._wire = Wire(client_config.dialect, client_config.client_maps)
        self._client = Client(self._wire, client_config.step_ms)
        self._order: Goal | Misbehaviour | None = None
        self._obeying: asyncio.Task[None] | None = None
        self._living = asyncio.create_task(self._live(client_config))

    @property
    def is_gone(self) -> bool:
        return self._living.done()

    @property
    def id(self) -> int:
        """0 until it has entered."""
        return self._client.id if self._wire.state.is_playing else 0

    def describe(self) -> Json:
        client, order = self._client, self._order
        return {
            "id": self.id,
            "name": self._name,
            "map": client.map,
            "cell": client.cell,
            "goal": order.model_dump() if isinstance(order, Goal) else None,
            "misbehaviour": order if isinstance(order, str) else None,
            "route": client.route[:MAX_ROUTE_CELLS],
        }

    async def go(self, goal: Goal) -> None:
        await self._obey(goal, partial(self._client.go_to, goal.x, goal.y, goal.map))

    async def misbehave(self, how: Misbehaviour) -> None:
        ways = {
            "wall": partial(misbehaviour.walk_into_wall),
            "speed": partial(misbehaviour.speed, step_ms=self._step_ms),
            "teleport": partial(misbehaviour.teleport),
        }
        await self._obey(how, partial(ways[how], self._client, self._wire.state))

    async def say(self, text: str) -> None:
        await self._client.say(text)

    async def leave(self) -> None:
        await _cancel(self._obeying)
        await _cancel(self._living)

    async def _live(self, client_config: ClientConfig) -> None:
        try:
            await self._wire.enter(client_config.host, client_config.port, self._name)
            async for event in self._client.events():
                if isinstance(event, events.Heard) and event.from_server:  # the feed has the rest
                    self._notify(event.text)
            if self._wire.closed and self._wire.state.dismissal is None:
                self._notify(self._wire.closed)
        except Disconnected as error:
            self._notify(f"{self._name} could not enter: {error}")
        finally:
            self._wire.close()

    async def _obey(self, order: Goal | Misbehaviour, act: Callable[[], Awaitable[object]]) -> None:
        """A new order replaces the last."""
        await _cancel(self._obeying)
        if self._wire.state.is_playing:
            self._order = order
            self._obeying = asyncio.create_task(self._carry_out(act))

    async def _carry_out(self, act: Callable[[], Awaitable[object]]) -> None:
        try:
            await act()
        except* Disconnected:
            pass  # `_live` tells of that
        except* (NavigationError, Refused) as failures:
            self._notify(f"Cannot walk there: {failures.exceptions[0]}.")
        finally:
            self._order = None


async def _cancel(task: asyncio.Task[None] | None) -> None:
    if task and task.cancel():
        await asyncio.wait([task])
