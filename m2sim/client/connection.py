"""`Client`: one player on a server."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from m2sim.bundled import DEFAULT_WORLD
from m2sim.client.errors import Failure, NavigationError
from m2sim.client.events import Actor, Answer, Event
from m2sim.client.maps import ClientMaps
from m2sim.client.wire import Wire
from m2sim.definitions import Place
from m2sim.errors import UserError
from m2sim.formats.world import load_world
from m2sim.protocol import CM
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.text import to_gbk
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, direction_towards

if TYPE_CHECKING:
    from m2sim.client.autowalk.journey import Journey

MAX_UNREAD_EVENTS = 10_000  # beyond this the oldest are dropped


class Client:
    """Make one with `connect`. Directions run from 0, up, clockwise to 7.

    Its actions wait for their turn and their answer, so it is always honest. They raise
    `Disconnected` once the connection has ended.
    """

    def __init__(self, wire: Wire, step_ms: int) -> None:
        self._wire = wire
        self._state = wire.state
        self._step_s = step_ms / 1000
        self._ready_s = 0.0
        self._acting = asyncio.Lock()
        self._events: deque[Event] = deque(maxlen=MAX_UNREAD_EVENTS)
        self._answers: deque[list[Answer]] = deque()  # an empty list for each awaited answer
        self._journey: Journey | None = None
        wire.on_event = self._on_event

    @classmethod
    async def connect(
        cls,
        host: str,
        port: int,
        name: str,
        *,
        account: str = "",
        cert: int = 2,
        dialect: str = "classic",
        world: str | PathLike[str] = DEFAULT_WORLD,
        corner_cutting: bool | None = None,
        slow_front_images: Sequence[int] = (),
        step_ms: int = 600,
    ) -> Self:
        """Enter the game through its gate. `world` is the client's copy of the server's folder."""
        if dialect not in DIALECTS:
            raise UserError(f"there is no dialect {dialect!r}; use {' or '.join(DIALECTS)}.")
        if not name or "/" in name:
            raise UserError(f"{name!r} is not a name: it must not be empty or hold a slash.")
        to_gbk(name, "the name")
        to_gbk(account, "the account")
        client_maps = _client_maps(Path(world).resolve(), corner_cutting, tuple(slow_front_images))
        client = cls(Wire(DIALECTS[dialect], client_maps), step_ms)
        await client._wire.enter(host, port, name, account, cert)
        return client

    async def close(self) -> None:
        self._wire.close()
        await asyncio.sleep(0)  # lets the transport finish closing

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    # What it knows

    @property
    def id(self) -> int:
        return self._state.id

    @property
    def map(self) -> str:
        return self._state.map

    @property
    def cell(self) -> Cell:
        """Where the server last confirmed that the player stands."""
        return self._state.confirmed

    @property
    def actors(self) -> Mapping[int, Actor]:
        """Everyone else in view, by id. It stays current."""
        return MappingProxyType(self._state.view.actors)

    @property
    def route(self) -> list[Cell]:
        """What is left of `go_to`'s plan on this map."""
        return self._journey.route if self._journey else []

    async def events(self) -> AsyncIterator[Event]:
        """Every event not yet read, then each as it comes, until the connection ends."""
        while self._events or self._wire.closed is None:
            if self._events:
                yield self._events.popleft()
            else:
                await self._wire.wait_for_data()

    def _on_event(self, event: Event) -> None:
        self._events.append(event)
        if isinstance(event, Answer) and self._answers:  # others may act on the wire too
            self._answers.popleft().append(event)

    # What it does

    async def walk(self, direction: int) -> Answer:
        return await self._act(CM.WALK, direction)

    async def run(self, direction: int) -> Answer:
        return await self._act(CM.RUN, direction)

    async def turn(self, direction: int) -> Answer:
        return await self._act(CM.TURN, direction)

    async def hit(self, direction: int) -> Answer:
        return await self._act(CM.HIT, direction)

    async def send_move(self, x: int, y: int, *, run: bool = False) -> Answer:
        """Ask for any cell at once, with no pacing. This is how to test a cheat."""
        await self._await_hand_over()
        self._state.move((x, y), run=run)
        return await self._answer()

    async def say(self, text: str) -> None:
        """Raises `UnsendableText`, and sends nothing, if GBK lacks one of its characters."""
        await self._await_hand_over()
        self._state.say(text)

    async def open_door(self, x: int, y: int) -> None:
        """There is no answer, but a `DoorChanged` event if it opens."""
        await self._await_hand_over()
        self._state.open_door((x, y))

    async def go_to(self, x: int, y: int, map: str | None = None) -> Cell:
        """Walk there, and return the cell reached, which is beside a goal that is taken.

        Raises `NavigationError` with the reason if it cannot.
        """
        from m2sim.client.autowalk.journey import Journey  # numba is slow to import
        from m2sim.client.autowalk.leg import Move

        journey = self._journey = Journey(self._state, self._place(map or self.map, (x, y)))
        try:
            while True:
                async with self._acting:
                    await self._await_turn()
                    step = journey.next_step()
                    if step is None:
                        return self.cell
                    if isinstance(step, Move):
                        if not (await self._move(step.target, run=step.run)).accepted:
                            journey.refused(step)
                    elif step.is_planning:
                        await asyncio.sleep(0)
                    else:
                        for door in step.doors:
                            self._state.open_door(door)
                        self._ready_s = time.monotonic() + max(self._step_s, 0.1)
        finally:
            self._journey = None

    def _place(self, map_name: str, cell: Cell) -> Place:
        client_maps = self._state.client_maps
        spec = client_maps and client_maps.world.find_map(map_name)
        grid = client_maps and spec and client_maps.grid(spec.id)
        if not spec or not grid:
            text = f"this client has no map {map_name!r}; pass the server's folder as `world`"
            raise NavigationError(Failure.NO_MAP, text)
        if not grid.contains(cell):
            text = f"{cell[0]},{cell[1]} is outside the {grid.width}x{grid.height} map {spec.id}"
            raise NavigationError(Failure.NO_MAP, text)
        return Place(spec.id, cell)

    async def _act(self, ident: CM, direction: int) -> Answer:
        if direction not in range(8):
            raise ValueError(f"a direction is 0 to 7, not {direction!r}")
        async with self._acting:
            await self._await_turn()
            if ident in (CM.WALK, CM.RUN):
                run = ident is CM.RUN
                return await self._move(ahead(self.cell, direction, 1 + run), run=run)
            self._ready_s = time.monotonic() + self._step_s
            self._state.act(ident, self.cell, direction)
            return await self._answer()

    async def _await_turn(self) -> None:
        while (wait_s := self._ready_s - time.monotonic()) > 0:
            await asyncio.sleep(wait_s)
        wire, state = self._wire, self._state
        await wire.until(lambda: wire.closed is None and state.is_playing and not state.unanswered)

    async def _await_hand_over(self) -> None:
        if not self._state.is_playing:
            await self._wire.until(lambda: self._state.is_playing or self._wire.closed is not None)

    async def _move(self, target: Cell, *, run: bool) -> Answer:
        around = self._state.surroundings
        first = ahead(self.cell, direction_towards(self.cell, target))
        is_slow = bool(around and (around.grid.is_slow(first) or around.grid.is_slow(target)))
        self._ready_s = time.monotonic() + self._step_s * (1 + is_slow)
        return await self.send_move(*target, run=run)

    async def _answer(self) -> Answer:
        box: list[Answer] = []
        self._answers.append(box)
        await self._wire.until(lambda: box)
        return box[0]


@lru_cache(maxsize=8)
def _client_maps(
    folder: Path, corner_cutting: bool | None, slow_front_images: tuple[int, ...]
) -> ClientMaps:
    world = load_world(folder, slow_front_images).definition
    return ClientMaps(world, MovementSettings(corner_cutting=corner_cutting))
