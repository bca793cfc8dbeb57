"""A fixed send buffer for each player, in which broadcasts wait to share a packet.

A crowd makes hundreds of thousands of deliveries a second, which is more than Python can append,
so kernels fill and empty the buffers. Nothing is dropped or reordered: a buffer that has no room
is sent first.

The buffers are the rows of one array, and a player's row is the seat in their id: see `roster`.
A row holds frame payloads, each followed by `!#`. The gate adds the first `#` and the last `!`.
Beside each row are its fill, the time of its oldest payload, its gate and the start of its header.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from m2sim.protocol import link
from m2sim.runtime.jit import Bytes, Ints, jit
from m2sim.server.roster import SEATS

BUFFER_BYTES = 1984  # not a power of two, so that rows spread over the CPU cache
_ADDRESS_BYTES = 16  # the part of a link header that comes before the length
_PACKET_BYTES = _ADDRESS_BYTES + 4 + BUFFER_BYTES
_HASH = ord("#")


class SendBuffers:
    def __init__(self, on_full: Callable[[int], None]) -> None:
        """`on_full(player_id)` must `take` what waits for that player."""
        self._on_full = on_full
        self._buffer_count = 0  # up to the last that was ever opened
        # Only the rows in use take memory, since the roster uses freed seats again.
        self._buffers = np.empty((SEATS, BUFFER_BYTES), np.uint8)
        self._fills = np.zeros(SEATS, np.int32)
        self._since_ms = np.zeros(SEATS, np.int64)  # when each buffer ceased to be empty
        self.now_ms = 0
        self._numbers = np.arange(SEATS, dtype=np.int32)
        self._gates = np.zeros(SEATS, np.int32)
        self._addresses = np.empty((SEATS, _ADDRESS_BYTES), np.uint8)
        self._packets = np.empty(SEATS * _PACKET_BYTES, np.uint8)
        # Compile now, and not in the first tick.
        self.post(np.empty(0, np.uint8), np.zeros(1, np.int32))
        self.pack(0, 0)

    def open(self, player_id: int, gate: int, socket: int, slot: int) -> None:
        """Address that player's buffer to a client. `take` what is left when the player goes."""
        buffer = player_id % SEATS
        self._buffer_count = max(self._buffer_count, buffer + 1)
        self._gates[buffer] = gate
        self._addresses[buffer] = tuple(link.pack_text(socket, slot, b"")[:_ADDRESS_BYTES])

    def post(self, text: Bytes, viewers: Ints) -> None:
        """Give each payload of `text`, with its `!#`, to its run of `viewers`, which a 0 ends."""
        buffers = self._buffers, self._fills, self._since_ms
        at = next_viewer = 0
        while True:
            at, next_viewer = _post(text, at, viewers, next_viewer, self.now_ms, *buffers)
            if at == len(text):
                return
            self._on_full(viewers.item(next_viewer))

    def take(self, player_id: int) -> bytes:
        """The payloads that wait, joined by `!#`."""
        buffer = player_id % SEATS
        fill = self._fills.item(buffer)
        if not fill:
            return b""
        self._fills[buffer] = 0
        return self._buffers[buffer, : fill - 2].tobytes()

    def pack(self, gate: int, wait_ms: int) -> bytes:
        """Empty into link packets a gate's buffers whose oldest payload has waited `wait_ms`."""
        return self._pack(self._numbers[: self._buffer_count], gate, self.now_ms - wait_ms)

    def pack_now(self, gate: int, player_ids: Ints) -> bytes:
        """The same for these players' buffers, however fresh. Other gates' are passed over."""
        return self._pack(player_ids, gate, self.now_ms)

    def _pack(self, player_ids: Ints, gate: int, due_ms: int) -> bytes:
        beside = self._fills, self._since_ms, self._gates, self._addresses
        size = _pack(player_ids, gate, due_ms, self._buffers, *beside, self._packets)
        return self._packets[:size].tobytes()


@jit
def _post(
    text: Bytes,
    at: int,
    viewers: Ints,
    next_viewer: int,
    now_ms: int,
    buffers: Bytes,
    fills: Ints,
    since_ms: NDArray[np.int64],
) -> tuple[int, int]:
    """Returns where it stopped in `text` and `viewers`: at the end, or at a buffer that is full."""
    while at < len(text):
        size = 1
        while text[at + size - 1] != _HASH:
            size += 1
        while viewers[next_viewer]:
            buffer = viewers[next_viewer] % SEATS
            fill = fills[buffer]
            if fill + size > BUFFER_BYTES:
                return at, next_viewer
            source, target = text[at : at + size], buffers[buffer, fill : fill + size]
            for index in range(size):
                target[index] = source[index]
            fills[buffer] = fill + size
            if not fill:
                since_ms[buffer] = now_ms
            next_viewer += 1
        at, next_viewer = at + size, next_viewer + 1
    return at, next_viewer


@jit
def _pack(
    player_ids: Ints,
    gate: int,
    due_ms: int,
    buffers: Bytes,
    fills: Ints,
    since_ms: NDArray[np.int64],
    gates: Ints,
    addresses: Bytes,
    out: Bytes,
) -> int:
    """Writes what `link.pack_text` would: address, negative length, text, NUL."""
    used = 0
    for player_id in player_ids:
        buffer = player_id % SEATS
        if since_ms[buffer] > due_ms or not fills[buffer] or gates[buffer] != gate:
            continue
        length, packet = fills[buffer] - 1, out[used:]  # a NUL replaces the last `!#`
        for index in range(_ADDRESS_BYTES):
            packet[index] = addresses[buffer, index]
        for index in range(4):
            packet[_ADDRESS_BYTES + index] = -length >> 8 * index & 0xFF
        source, text = buffers[buffer], packet[_ADDRESS_BYTES + 4 :]
        for index in range(length - 1):
            text[index] = source[index]
        text[length - 1] = fills[buffer] = 0
        used += _ADDRESS_BYTES + 4 + length
    return used
