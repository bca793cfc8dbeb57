"""The latest kicks, rollbacks and chat. Only kicks are kept while no browser is open."""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from operator import itemgetter

from m2sim.console.requests import Json
from m2sim.world.commands import Command
from m2sim.world.events import OFFENCES, Accused, Answered, Event, Spoke, Verdict
from m2sim.world.evidence import Evidence

MAX_KICKS = 100
MAX_OTHERS = 30  # between two frames; in a storm of rollbacks a browser sees the latest

_NOT_ROLLBACKS = frozenset({Verdict.ACCEPTED, *OFFENCES})  # an offence has its own entry


class Feed:
    def __init__(self) -> None:
        self.viewer_count = 0
        self.last_id = 0
        self._kicks: deque[tuple[Json, Evidence]] = deque(maxlen=MAX_KICKS)
        self._others: deque[Json] = deque(maxlen=MAX_OTHERS)

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if type(event) is Accused:
                self._note_offence(event.player, event.evidence)
            elif not self.viewer_count:
                continue
            elif type(event) is Answered and event.verdict not in _NOT_ROLLBACKS:
                entry = self._entry("rollback", now_ms, event.player, event.name, event.map)
                entry.update(cell=event.cell, target=event.target)
                self._others.append(entry | {"reason": event.verdict, "verb": event.verb})
            elif type(event) is Spoke:
                entry = self._entry("chat", now_ms, event.player, event.name, event.map)
                self._others.append(entry | {"text": event.text})

    def _note_offence(self, player_id: int, evidence: Evidence) -> None:
        type = "kick" if evidence.kicked else "offence"
        entry = self._entry(type, evidence.at_ms, player_id, evidence.player, evidence.map)
        entry.update(cell=evidence.cell, target=evidence.target)
        self._kicks.append((entry | {"reason": evidence.reason, "rule": evidence.rule}, evidence))

    def _entry(self, type: str, at_ms: int, player_id: int, name: str, map_id: str) -> Json:
        self.last_id += 1
        who = {"player": name, "player_id": player_id, "map": map_id}
        return {"id": self.last_id, "type": type, "at_ms": at_ms, **who}

    def since(self, last_id: int) -> list[Json]:
        """The entries after that one, oldest first."""

        def is_new(entry: Json) -> bool:
            return bool(entry["id"] > last_id)

        kicks = takewhile(is_new, (entry for entry, _ in reversed(self._kicks)))
        return sorted([*kicks, *takewhile(is_new, reversed(self._others))], key=itemgetter("id"))

    def kicks(self) -> list[Json]:
        """Newest first."""
        return [entry for entry, _ in reversed(self._kicks)]

    def explain(self, id: int) -> Json | None:
        found = (entry | proof.to_json() for entry, proof in self._kicks if entry["id"] == id)
        return next(found, None)
