"""Which of a client's reads a gate serves at once, and which wait in the fair queue.

One read can hold thousands of frames. A read with few, which is all that a player needs, is served
at once, even if one of them is a long line of chat.
"""

from collections import deque
from collections.abc import Callable

from m2sim.relay.client import GateClient
from m2sim.relay.clock import TICK_MS
from m2sim.relay.fair_queue import MAX_TURN_FRAMES, FairQueue
from m2sim.relay.peers import Pause

MAX_PROMPT_BYTES = 8192
SLICE_BYTES = 512  # costs at least a frame, so that bytes without frames have a limit too
PAUSE_SLICES = 128  # a client with more waiting is not read, so its hang-up goes unnoticed

# A slice and when it arrived, or what is to be called between two slices
_Item = tuple[bytes, int] | Callable[[], None]
_Serve = Callable[[GateClient, bytes, int, int], None]


class ReadQueue:
    """`serve(client, data, now_ms, arrived_ms)` gets each client's bytes in order."""

    def __init__(self, serve: _Serve, pause: Pause, frames_per_tick: int) -> None:
        self._serve = serve
        self._pause = pause
        self._queue = FairQueue(self._take_turn, frames_per_tick // TICK_MS, frames_per_tick)
        self._waiting = self._queue.waiting

    def put(self, client: GateClient, data: bytes, now_ms: int) -> None:
        size = len(data)
        if client not in self._waiting and (
            size <= MAX_TURN_FRAMES
            or (size <= MAX_PROMPT_BYTES and data.count(b"!") <= MAX_TURN_FRAMES)
        ):
            self._serve(client, data, now_ms, now_ms)
            return
        items = self._queue.items_of(client)
        items.extend((data[at : at + SLICE_BYTES], now_ms) for at in range(0, size, SLICE_BYTES))
        if len(items) > PAUSE_SLICES:
            self._pause(client.peer, True)
        self._queue.take_turns(now_ms)

    def call_when_served(self, call: Callable[[], None], client: GateClient | None = None) -> None:
        """Call it once all that now waits, of this client or of all, is served or dropped."""
        queues = [queue for owner, queue in self._waiting.items() if client in (None, owner)]
        left = len(queues) + 1

        def count_down() -> None:
            nonlocal left
            left -= 1
            if not left:
                call()

        for queue in queues:
            queue.append(count_down)
        count_down()

    def drop(self, client: GateClient) -> None:
        if (items := self._waiting.pop(client, None)) is not None:
            self._pause(client.peer, False)
            for item in items:
                if callable(item):
                    item()

    def tick(self, now_ms: int, paused_ms: int) -> None:
        """What piled up in `paused_ms`, while nobody was read, may be served without delay."""
        self._queue.excuse(paused_ms)
        self._queue.take_turns(now_ms)

    def _take_turn(self, client: GateClient, items: deque[_Item], frames: int, now_ms: int) -> int:
        item = items.popleft() if items else (b"", now_ms)
        if isinstance(item, tuple) and item[0].count(b"!") > frames:
            data, arrived_ms = item
            rest = data.split(b"!", frames)[-1]
            items.appendleft((rest, arrived_ms))
            item = data.removesuffix(rest), arrived_ms
        if not items:
            self.drop(client)
        if callable(item):
            item()
            return 0
        data, arrived_ms = item
        self._serve(client, data, now_ms, arrived_ms)
        return max(data.count(b"!"), 1)
