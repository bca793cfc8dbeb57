"""The limit on how many frames a client may send."""

from collections.abc import Iterable

from m2sim.relay.client import GateClient

_CATCH_UP_MS = 30_000  # what piled up has this long to arrive, retransmissions included
_FRAME = 1000  # costs are in thousandths of a frame, so that ms * frames per s is a cost


class FrameLimit:
    """A token bucket for each client.

    While the gate reads nothing (it is frozen, or M2 is behind), honest clients' frames pile up
    beyond any bucket. So each client may overdraw by what it could have sent in that time.
    """

    def __init__(self, frames_per_s: int, burst_frames: int) -> None:
        self._rate = frames_per_s
        self._burst = burst_frames * _FRAME
        self._overdraft = 0
        self._overdraft_left_ms = 0

    def excess(self, client: GateClient, frames: int, keepalives: int, now_ms: int) -> int:
        """Charge for what arrived, and return how many frames of it are too many.

        A `*` keep-alive costs a thousandth of a frame, so that a flood of them is limited too.
        """
        now = now_ms * self._rate
        owed = frames * _FRAME + keepalives
        if client.paid_until > now:
            owed += client.paid_until - now
        if owed <= self._burst:
            client.paid_until = now + owed
            return 0
        client.paid_until = now + self._burst
        client.overdrawn += owed - self._burst
        return max(0, -((self._overdraft - client.overdrawn) // _FRAME))

    def pass_time(self, awake_ms: int, paused_ms: int, clients: Iterable[GateClient]) -> None:
        """`paused_ms` is the time since the last call in which clients were not read."""
        if paused_ms:
            self._overdraft += paused_ms * self._rate
            self._overdraft_left_ms = _CATCH_UP_MS
        elif self._overdraft:
            self._overdraft_left_ms -= awake_ms
            if self._overdraft_left_ms <= 0:
                self._overdraft = 0
                for client in clients:
                    client.overdrawn = 0
