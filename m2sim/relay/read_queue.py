"""Keeps one client's flood from delaying everybody else's input.

One read can hold thousands of frames. A small read, which is all that a player needs, is served at
once. Large ones share a budget for each tick, a few milliseconds' work for us and for the server.
When that is spent they wait, and their clients take turns, a slice at a time.
"""

from collections import OrderedDict, deque
from collections.abc import Callable

from m2sim.relay.client import GateClient
from m2sim.relay.clock import TICK_MS
from m2sim.relay.peers import Pause

SLICE_BYTES = 512
PAUSE_SLICES = 128  # a client with more waiting is not read. Until then we notice if it hangs up

_SLICE_COST = 0.05  # in frames, so that bytes without frames have a limit too
_Waiting = deque[bytes | Callable[[], None]]  # slices, and what is to be called between them


class ReadQueue:
    """`serve(client, data, now_ms)` gets each client's bytes in order."""

    def __init__(
        self, serve: Callable[[GateClient, bytes, int], None], pause: Pause, frames_per_tick: int
    ) -> None:
        self._serve = serve
        self._pause = pause
        self._frames_per_tick = frames_per_tick
        self._waiting: OrderedDict[GateClient, _Waiting] = OrderedDict()  # in order of turns
        self._frames_left: float = frames_per_tick

    def put(self, client: GateClient, data: bytes, now_ms: int) -> None:
        if len(data) <= SLICE_BYTES and client not in self._waiting:
            self._serve(client, data, now_ms)
            return
        waiting = self._waiting.setdefault(client, deque())
        waiting.extend(data[at : at + SLICE_BYTES] for at in range(0, len(data), SLICE_BYTES))
        if len(waiting) > PAUSE_SLICES:
            self._pause(client.peer, True)
        self._take_turns(now_ms)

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
        if (waiting := self._waiting.pop(client, None)) is not None:
            self._pause(client.peer, False)
            for item in waiting:
                if callable(item):
                    item()

    def tick(self, now_ms: int, paused_ms: int) -> None:
        """What piled up in `paused_ms`, while nobody was read, may be served without delay."""
        self._frames_left = max(self._frames_left, self._frames_per_tick)
        self._frames_left += self._frames_per_tick * paused_ms // TICK_MS
        self._take_turns(now_ms)

    def _take_turns(self, now_ms: int) -> None:
        while self._waiting and self._frames_left > 0:
            client, waiting = next(iter(self._waiting.items()))
            self._waiting.move_to_end(client)
            item = waiting.popleft()
            if not waiting:
                self.drop(client)
            if callable(item):
                item()
            else:
                self._frames_left -= item.count(b"!") + _SLICE_COST
                self._serve(client, item, now_ms)
