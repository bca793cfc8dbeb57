"""Output to clients: answers at once, and broadcasts in the gaps between.

Every write is a system call, and in a crowd broadcasts arrive hundreds at a time. An ack that
queued behind them, or a move that waited to be read, would be late by all those calls. So
broadcasts wait in each client's send buffer, and the buffers are written a slice at a time, with
the sockets served in between. When the gate falls behind, a buffer collects more packets for one
write, so the work per packet falls. An ack flushes the buffer, which keeps the order.
"""

import re
from collections.abc import Callable
from operator import call

from m2sim.protocol import SM
from m2sim.protocol.dialects import Dialect
from m2sim.relay.client import GateClient
from m2sim.relay.idents import frame_start
from m2sim.relay.peers import Defer

SLICE_WRITES = 64
MAX_BUFFERED_BYTES = 8192  # for one client; more goes out at once
_PLUS = ord("+")  # only an ack contains one


class Downlink:
    def __init__(
        self,
        dialect: Dialect,
        defer: Defer,
        max_queued_bytes: int,
        on_overflow: Callable[[GateClient], None],
    ) -> None:
        # In a dialect that does not ack refusals, the rollback is the answer.
        rollback = re.compile(frame_start(dialect, [SM.MOVEFAIL]))
        self._find_rollback = None if dialect.acks_refusals else rollback.search
        self._defer = defer
        self._max_queued_bytes = max_queued_bytes
        self._on_overflow = on_overflow
        self._queue: list[GateClient] = []  # clients with output, at most once each
        self._is_draining = False

    def send(self, client: GateClient, frames: bytes) -> None:
        """Call `drain_soon` after a batch of these."""
        client.send_buffer += frames
        is_answer = _PLUS in frames or (self._find_rollback and self._find_rollback(frames))
        if is_answer or len(client.send_buffer) > MAX_BUFFERED_BYTES:
            self.flush(client)
        elif not client.is_queued:
            client.is_queued = True
            self._queue.append(client)

    def flush(self, client: GateClient) -> None:
        if data := client.send_buffer:
            peer, client.last_written, client.send_buffer = client.peer, data, b""
            try:
                peer.write(data)
            except RuntimeError:  # lost already: the close is reported next
                return
            if peer.get_write_buffer_size() > self._max_queued_bytes:
                self._on_overflow(client)

    def drain_soon(self) -> None:
        if self._queue and not self._is_draining:
            self._is_draining = True
            self._defer(self._drain_a_slice)

    def _drain_a_slice(self) -> None:
        """As `flush` for each, but in three passes: the system calls push our data out of the
        CPU's cache, so as little as possible is done between them."""
        self._is_draining = False
        clients = self._queue[:SLICE_WRITES]
        del self._queue[:SLICE_WRITES]
        writes, backlogs = [], []
        for client in clients:
            client.is_queued = False
            if data := client.send_buffer:
                client.last_written, client.send_buffer = data, b""
                writes.append((client.peer.write, data))
                backlogs.append(client.peer.get_write_buffer_size)
        for write, data in writes:
            try:  # noqa: SIM105 (`suppress` is slow)
                write(data)
            except RuntimeError:
                pass
        if any(map(call, backlogs)):
            for client in clients:
                if client.peer.get_write_buffer_size() > self._max_queued_bytes:
                    self._on_overflow(client)
        self.drain_soon()
