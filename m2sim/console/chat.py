"""The chat that is one browser's alone: its player's whispers, and the lines that were refused.

The wire cannot tell these. It does not echo a whisper, and its `name=> text` is ambiguous. The
server answers each line once and in order, so an answer belongs to the oldest line that has none.
"""

from collections import deque
from collections.abc import Callable, Sequence

from m2sim.admin.requests import Json
from m2sim.console.feed import MAX_CHAT_LINES, Feed
from m2sim.server.m2 import M2
from m2sim.world.commands import Command, Say
from m2sim.world.events import Event, Told, Whispered


class PrivateChat:
    """`own_id` gives the id of the browser's player, or 0."""

    def __init__(self, m2: M2, feed: Feed, own_id: Callable[[], int]) -> None:
        self.unanswered: deque[str] = deque(maxlen=MAX_CHAT_LINES)
        self.refused: deque[str] = deque(maxlen=MAX_CHAT_LINES)
        self.whispers: deque[Json] = deque(maxlen=MAX_CHAT_LINES)
        self._m2 = m2
        self._feed = feed
        self._own_id = own_id

    def listen(self) -> None:
        self._m2.game.observers.append(self._observe)
        self._m2.game.messages.on_told.append(self._take_answer)

    def stop_listening(self) -> None:
        self._m2.game.observers.remove(self._observe)
        self._m2.game.messages.on_told.remove(self._take_answer)
        self.unanswered.clear()

    def _observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        if type(command) is not Say:
            return
        for event in events:
            if type(event) is Whispered and self._own_id() in (event.player, event.listener):
                listener = self._m2.world.query.player(event.listener)
                line = {"player": event.name, "player_id": event.player, "text": event.text}
                line |= {"type": "chat", "to": listener and listener.name}
                self.whispers.append(self._feed.numbered(line))
        if command.player == self._own_id():
            self._settle(any(type(event) is Told and event.is_refusal for event in events))

    def _take_answer(self, told: Told) -> None:
        if told.player == self._own_id():
            self._settle(told.is_refusal)

    def _settle(self, is_refused: bool) -> None:
        if self.unanswered:
            line = self.unanswered.popleft()
            if is_refused:
                self.refused.append(line)
