"""Output to clients: answers at once, and news in the gaps between.

Every write is a system call, and a crowd's news arrives hundreds of packets at a time. An answer
that queued behind them, or a move that waited to be read, would be late by all those calls. So
news is written a slice at a time, with the sockets served in between. When the gate falls behind,
a client's packets merge while they wait, which makes less work instead of more.
"""

from collections import deque
from collections.abc import Callable

from m2sim.relay.peers import GateClient
from m2sim.relay.uplink import Defer

SLICE_WRITES = 64
MAX_HELD_BYTES = 8192  # for one client; more goes out at once
_PLUS = ord("+")  # occurs in nothing but an ack


class Downlink:
    def __init__(
        self, defer: Defer, max_queued_bytes: int, on_overflow: Callable[[GateClient], None]
    ) -> None:
        self._defer = defer
        self._max_queued_bytes = max_queued_bytes
        self._on_overflow = on_overflow
        self._turns: deque[GateClient] = deque()  # at most once each
        self._is_draining = False

    def send(self, client: GateClient, frames: bytes) -> None:
        """Call `drain_soon` after a batch of these."""
        client.held += frames
        if _PLUS in frames or len(client.held) > MAX_HELD_BYTES:
            self.flush(client)
        elif not client.has_turn:
            client.has_turn = True
            self._turns.append(client)

    def flush(self, client: GateClient) -> None:
        if data := client.held:
            peer, client.last_written, client.held = client.peer, data, b""
            try:
                peer.write(data)
            except RuntimeError:  # lost already: client_closed comes next
                return
            if peer.get_write_buffer_size() > self._max_queued_bytes:
                self._on_overflow(client)

    def drain_soon(self) -> None:
        if self._turns and not self._is_draining:
            self._is_draining = True
            self._defer(self._drain_a_slice)

    def _drain_a_slice(self) -> None:
        self._is_draining = False
        for _ in range(min(SLICE_WRITES, len(self._turns))):
            client = self._turns.popleft()
            client.has_turn = False
            self.flush(client)
        self.drain_soon()
