"""One connection to M2: batched writes, the heartbeat, and the clients that M2 knows of."""

from collections.abc import Callable

from m2sim.protocol import link
from m2sim.protocol.link import GM, HEARTBEAT_MS, LinkReader
from m2sim.relay.client import GateClient
from m2sim.relay.peers import Defer, Peer

_BATCH_BYTES = 1 << 16


class Uplink:
    """M2 hears GM_OPEN and GM_CLOSE once for each client, in order with its frames."""

    def __init__(
        self, peer: Peer, defer: Defer, on_backlog: Callable[[], None], now_ms: int
    ) -> None:
        self.peer = peer
        self.reader = LinkReader()
        self.clients: dict[int, GateClient] = {}
        self.has_answered = False
        self.silent_ms = 0
        self.unanswered_beats = 0
        self._defer = defer
        self._on_backlog = on_backlog
        self._batch = bytearray()
        self._free_slots: list[int] = []
        self._beat_due_ms = now_ms
        self._prompt_ms = -1

    def open(self, client: GateClient, socket: int) -> None:
        client.socket = socket
        client.slot = self._free_slots.pop() if self._free_slots else len(self.clients)
        self.clients[socket] = client
        self.send(link.pack_open(socket, client.slot, str(client.address)))

    def close(self, client: GateClient) -> None:
        del self.clients[client.socket]
        self._free_slots.append(client.slot)
        self.send(link.pack(GM.CLOSE, client.socket))

    def beat_if_due(self, now_ms: int) -> None:
        if now_ms >= self._beat_due_ms:
            # Count from when it was due, so that late ticks do not stretch the period.
            on_time = now_ms - self._beat_due_ms < HEARTBEAT_MS // 4
            self._beat_due_ms = (self._beat_due_ms if on_time else now_ms) + HEARTBEAT_MS
            self.beat()

    def beat(self) -> None:
        self.unanswered_beats += 1
        self.send(link.pack(GM.CHECKCLIENT))

    def send(self, packet: bytes) -> None:
        starts_batch = not self._batch
        self._batch += packet
        if len(self._batch) >= _BATCH_BYTES:
            self.flush()
        elif starts_batch:
            self._defer(self.flush)

    def send_promptly(self, packet: bytes, now_ms: int) -> None:
        """Write the first packet of a millisecond at once, since it is usually the only one."""
        if self._batch or now_ms == self._prompt_ms:
            self.send(packet)
        else:
            self._prompt_ms = now_ms
            self._write(packet)

    def flush(self) -> None:
        if self._batch:
            batch = bytes(self._batch)
            self._batch.clear()
            self._write(batch)

    def _write(self, data: bytes) -> None:
        try:
            self.peer.write(data)
        except RuntimeError:  # lost already: link_closed comes next
            return
        if self.peer.get_write_buffer_size():
            self._on_backlog()

    def discard(self) -> None:
        """Drop what was still to be sent. M2 frees its clients when the link goes."""
        self._batch.clear()
