"""A port that clients dial, with all that stands behind it. A guard may have several."""

import asyncio
import socket
from collections.abc import Callable

from m2sim.guard import GuardProxy
from m2sim.relay import Relay
from m2sim.runtime.process import format_address


class Front:
    """`answers()` is whether `upstream` does, or None if it has not been tried."""

    def __init__(
        self,
        listener: socket.socket,
        upstream: str,
        relay: Relay | GuardProxy,
        accept: Callable[[], asyncio.Protocol],
        answers: Callable[[], bool | None],
    ) -> None:
        self.listener = listener
        self.listen = format_address(*listener.getsockname()[:2])
        self.upstream = upstream
        self.relay = relay
        self.accept = accept
        self.answers = answers
