"""Spacing out one client's bytes, so that they set off none of the server's defences.

The original RunGate closes a client for one read of over 15 `!` or 7,000 bytes. With `BlockMethod`
1 or 2 it closes everybody from that address too, which behind a proxy can be every player. TCP
merges writes that are close together, so only time keeps them apart.

OpenMir2's gate takes each read for one frame. What a client sent together is its own doing, but
frames that we have held must not come to lie together through us.
"""

from collections import deque

from m2sim.guard.ends import Write

MAX_FRAMES, MAX_BYTES = 15, 7000
WINDOW_MS = 120  # 100 ms, and some more for a server that reads unevenly
GAP_MS = 11  # at least 10, on a clock of whole ms


class Outlet:
    __slots__ = ("_bytes", "_frames", "_open_ms", "_to_server", "_window", "_wrote_ms")

    def __init__(self, to_server: Write) -> None:
        self._to_server = to_server
        self._window: deque[tuple[int, int, int]] = deque()  # each write's time, frames and bytes
        self._frames = self._bytes = 0  # in the window
        self._wrote_ms = self._open_ms = -WINDOW_MS

    def has_room(self, now_ms: int, frames: int, size: int) -> bool:
        """For a read that has just come."""
        window = self._window
        while window and window[0][0] + WINDOW_MS <= now_ms:
            _, old_frames, old_bytes = window.popleft()
            self._frames -= old_frames
            self._bytes -= old_bytes
        fits = self._frames + frames <= MAX_FRAMES and self._bytes + size <= MAX_BYTES
        return fits and now_ms >= self._open_ms

    def write(self, data: bytes, now_ms: int, frames: int) -> None:
        self._window.append((now_ms, frames, len(data)))
        self._frames += frames
        self._bytes += len(data)
        self._wrote_ms = now_ms
        self._to_server(data)

    def turn_ms(self, now_ms: int, size: int) -> int:
        """When to ask again for a held piece, or no later than now if its turn has come."""
        if now_ms < self._wrote_ms + GAP_MS or self.has_room(now_ms, 1, size):
            return self._wrote_ms + GAP_MS
        return self._window[0][0] + WINDOW_MS

    def take_turn(self, data: bytes, now_ms: int) -> None:
        """Write a held piece. A refusal takes a turn too, so that its floods drain no faster."""
        self._wrote_ms, self._open_ms = now_ms, now_ms + GAP_MS
        if data:
            self.write(data, now_ms, data.count(b"!"))
