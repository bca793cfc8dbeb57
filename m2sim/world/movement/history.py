"""A player's latest actions, for the evidence of a kick and for `@why`.

Every action is written here and few are ever read, so they are packed into a ring of bytes. As
objects they would be most of what the garbage collector walks, and freeing each long after it was
last used would wait for memory.
"""

from struct import Struct

from m2sim.anticheat.evidence import PastAction
from m2sim.world.commands import Verb
from m2sim.world.events import Verdict
from m2sim.world.movement.action_queue import Action

RECENT_ACTIONS = 16

_ENTRY = Struct("<qBqqBqq")  # the fields of a `PastAction`, with each word as its index in `_WORDS`
_ENTRY_BYTES, _pack_entry = _ENTRY.size, _ENTRY.pack_into
_WORDS = [*Verb, *Verdict, None]
_INDEXES = {word: index for index, word in enumerate(_WORDS)}


class History:
    __slots__ = ("_entries", "count")

    def __init__(self) -> None:
        self._entries = bytearray(RECENT_ACTIONS * _ENTRY_BYTES)
        self.count = 0  # of the actions that have arrived, so also the next one's `number`

    def note(self, action: Action) -> None:
        """Call it when an action has to wait, and whenever it gets a verdict."""
        if self.count - action.number <= RECENT_ACTIONS:
            at, (x, y) = action.number % RECENT_ACTIONS * _ENTRY_BYTES, action.target
            _pack_entry(
                self._entries, at, action.arrived_ms, _INDEXES[action.verb], x, y,
                _INDEXES[action.verdict], action.lead_ms, action.credit_ms,
            )  # fmt: skip

    def recent(self) -> list[PastAction]:
        """Oldest first."""
        entries = [
            PastAction(at_ms, str(_WORDS[verb]), x, y, str(_WORDS[verdict] or "waiting"), *figures)
            for at_ms, verb, x, y, verdict, *figures in _ENTRY.iter_unpack(self._entries)
        ]
        numbers = range(max(self.count - RECENT_ACTIONS, 0), self.count)
        return [entries[number % RECENT_ACTIONS] for number in numbers]
