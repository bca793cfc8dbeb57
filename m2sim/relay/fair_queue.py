"""Keeps one client's flood from delaying everybody else, at a gate and in M2.

The host serves at once all that a player needs, and puts the rest here. Each sender's input waits
in order, and senders take turns. All turns are paid from one token bucket, counted in frames, so
floods get only a small part of the host's time, however many connections they come from. The more
senders wait, the shorter a turn is, so that each still has one about every ROUND_MS.
"""

from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Generic, TypeVar

ROUND_MS = 100
MAX_TURN_FRAMES = 32

Sender = TypeVar("Sender")
Item = TypeVar("Item")


class FairQueue(Generic[Sender, Item]):
    """`take_turn(sender, items, frames, now_ms)` removes and serves about that many frames from
    the front of `items`, and returns what they cost. The host bounds how much may wait.
    """

    def __init__(
        self,
        take_turn: Callable[[Sender, deque[Item], int, int], int],
        frames_per_ms: int,
        burst_frames: int,
    ) -> None:
        self.waiting: OrderedDict[Sender, deque[Item]] = OrderedDict()  # in the order of turns
        self._take_turn = take_turn
        self._frames_per_ms = frames_per_ms
        self._tokens = self._burst_frames = burst_frames
        self._filled_ms = 0

    def items_of(self, sender: Sender) -> deque[Item]:
        """To append to. A sender that was not waiting goes last."""
        return self.waiting.setdefault(sender, deque())

    def pay_if_idle(self, frames: int, now_ms: int) -> bool:
        """While nobody waits, the host may serve input without queueing it."""
        if self.waiting or not self._has_tokens(now_ms):
            return False
        self._tokens -= frames
        return True

    def excuse(self, paused_ms: int) -> None:
        """What piled up while the host read nothing may be served without delay."""
        self._tokens += paused_ms * self._frames_per_ms

    def take_turns(self, now_ms: int) -> None:
        while self.waiting and self._has_tokens(now_ms):
            sender, items = next(iter(self.waiting.items()))
            self.waiting.move_to_end(sender)
            frames = min(ROUND_MS * self._frames_per_ms // len(self.waiting), MAX_TURN_FRAMES)
            cost = self._take_turn(sender, items, max(frames, 1), now_ms)
            self._tokens -= cost
            if not items:
                self.waiting.pop(sender, None)

    def _has_tokens(self, now_ms: int) -> bool:
        if self._tokens < self._burst_frames:
            earned = max(now_ms - self._filled_ms, 0) * self._frames_per_ms
            self._tokens = min(self._tokens + earned, self._burst_frames)
        self._filled_ms = now_ms
        return self._tokens > 0
