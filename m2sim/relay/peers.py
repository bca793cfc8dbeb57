"""What the relay needs from the I/O around it: connections, and a way to run something later."""

from collections.abc import Callable
from typing import Protocol

Defer = Callable[[Callable[[], None]], object]


class Peer(Protocol):
    """The part of an asyncio transport that the relay uses."""

    def write(self, data: bytes, /) -> None:
        """May raise RuntimeError once the connection is lost, as uvloop's does."""

    def close(self) -> None:
        """Close once all that was written has gone out."""

    def abort(self) -> None: ...

    def get_write_buffer_size(self) -> int: ...


Pause = Callable[[Peer, bool], None]  # asks that a connection not be read, or be read again
