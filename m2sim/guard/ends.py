"""What a session may do to its connection."""

from collections.abc import Callable
from typing import NamedTuple

Write = Callable[[bytes], object]


class Ends(NamedTuple):
    to_server: Write
    to_client: Write  # for the guard's own words
    hang_up: Callable[[], object]
    entered_game: Callable[[], object]
    # Stops reading the client, or goes on. Without it, a client that floods is closed.
    pause: Callable[[bool], object] | None = None
    upstream: str = ""  # the game gate, if there is one
