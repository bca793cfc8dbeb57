"""A client that can also misbehave, and keeps a transcript of its connection."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from m2sim.client.connection import Client
from m2sim.client.maps import ClientMaps
from m2sim.client.wire import Wire
from m2sim.protocol.capture import Entry, RecordedStream
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.masking import masked
from m2sim.protocol.recording import Direction, Segment
from m2sim.terrain import Cell

KEPT_ENTRIES = 2000
NEWS_S = 3.0  # for what follows from an answer: a broadcast, a door, a new map


class TappedWire(Wire):
    def __init__(self, dialect: Dialect, client_maps: ClientMaps) -> None:
        super().__init__(dialect, client_maps)
        self.transcript: deque[Entry] = deque(maxlen=KEPT_ENTRIES)
        frames = Segment(0, 0, 0, "c2s", b"#")
        self._streams = {side: RecordedStream(frames, dialect) for side in ("c2s", "s2c")}

    def _write(self, data: bytes) -> None:
        self._note("c2s", data)
        super()._write(data)

    def on_data(self, data: bytes) -> None:
        self._note("s2c", data)
        super().on_data(data)

    def _note(self, side: Direction, data: bytes) -> None:
        segment = Segment(time.monotonic(), 0, 0, side, data)
        for entry in self._streams[side].feed(segment) if data.strip(b"*") else ():
            self.transcript.append(masked({"t": segment.time_s, "dir": side, **entry}))
            # A stock client also waits for its figures, which are nothing to do with moving.
            self.state.is_playing |= entry["message"] == "SM_LOGON"


class Player(Client):
    def __init__(self, name: str, wire: TappedWire, step_ms: int) -> None:
        super().__init__(wire, step_ms)
        self.name, self.wire, self.state = name, wire, wire.state

    @property
    def is_online(self) -> bool:
        return self.wire.closed is None and self.state.dismissal is None

    async def rest(self) -> None:
        """Until an honest client could act again."""
        await self._await_turn()

    async def ask_for(self, target: Cell, *, run: bool = False) -> bool:
        """Any cell, but at an honest pace. True if the move is accepted."""
        await self.rest()
        return (await self._move(target, run=run)).accepted

    async def sees(self, condition: Callable[[], object], within_s: float = NEWS_S) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                while not condition() and self.wire.closed is None:
                    await self.wire.wait_for_data()
        return bool(condition())

    def believe(self, cell: Cell) -> None:
        self.state.cell = self.state.confirmed = cell

    def cell_of(self, other: "Player") -> Cell | None:
        """As far as this player has been told."""
        actor = self.actors.get(other.id)
        return actor.cell if actor else None

    def since(self, time_s: float, *messages: str) -> list[Entry]:
        entries = (it for it in self.wire.transcript if it["t"] >= time_s)
        return [it for it in entries if not messages or it["message"] in messages]
