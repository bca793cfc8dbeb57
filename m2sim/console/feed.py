"""The latest kicks, rollbacks and chat. Only kicks are kept while no browser is open."""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from operator import itemgetter

from m2sim.admin.api import summarise_kick
from m2sim.admin.requests import Json
from m2sim.storage.history import KickRecord
from m2sim.world.commands import Command
from m2sim.world.events import OFFENCES, Answered, Event, Spoke, Verdict

# Each is bounded apart, so that a storm of one kind pushes out nothing of another.
MAX_KICKS = 100
MAX_ROLLBACKS = MAX_CHAT_LINES = 30  # between two frames

_NOT_ROLLBACKS = frozenset({Verdict.ACCEPTED, *OFFENCES})  # an offence has its own entry


class Feed:
    def __init__(self) -> None:
        self.viewer_count = 0
        self.last_serial = 0
        self._kicks: deque[Json] = deque(maxlen=MAX_KICKS)
        self._rollbacks: deque[Json] = deque(maxlen=MAX_ROLLBACKS)
        self._chat: deque[Json] = deque(maxlen=MAX_CHAT_LINES)

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events if self.viewer_count else ():
            if type(event) is Answered and event.verdict not in _NOT_ROLLBACKS:
                move = {"verb": event.verb, "cell": event.cell, "target": event.target}
                entry = _entry("rollback", now_ms, event) | move | {"reason": event.verdict}
                self._rollbacks.append(self.numbered(entry))
            elif type(event) is Spoke:
                line = {"text": event.text, "is_shout": event.is_shout}
                self._chat.append(self.numbered(_entry("chat", now_ms, event) | line))

    def note_kick(self, kick: KickRecord) -> None:
        self._kicks.append(self.numbered(summarise_kick(kick)))

    def since(self, serial: int, whispers: deque[Json]) -> list[Json]:
        """The entries after that one, oldest first, with one browser's whispers among them."""
        fresh = (
            entry
            for entries in (self._kicks, self._rollbacks, self._chat, whispers)
            for entry in takewhile(lambda entry: entry["serial"] > serial, reversed(entries))
        )
        return sorted(fresh, key=itemgetter("serial"))

    def numbered(self, entry: Json) -> Json:
        self.last_serial += 1
        return entry | {"serial": self.last_serial}


def _entry(type: str, at_ms: int, event: Answered | Spoke) -> Json:
    who = {"player": event.name, "player_id": event.player, "map": event.map}
    return {"type": type, "at_ms": at_ms, **who}
