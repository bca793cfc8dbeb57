"""Giving a journal's inputs to a fresh world, and comparing the verdicts."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pydantic import ValidationError

from m2sim.definitions import WorldDef
from m2sim.errors import UserError
from m2sim.server.journal.header import changes_since, other_lists, with_recorded_step
from m2sim.server.journal.records import (
    ENTERED,
    JournalError,
    JournalReader,
    Record,
    RecordedOutcome,
    command_in,
    outcomes_in,
    outcomes_of,
)
from m2sim.settings.model import Settings
from m2sim.terrain import Grid
from m2sim.world.commands import Command, Join
from m2sim.world.world import World

MAX_LISTED = 1000
NOTHING = "none"  # stands for an outcome that only the other run has


class Difference(NamedTuple):
    at_ms: int
    player: str
    recorded: str
    replayed: str


@dataclass
class Comparison:
    inputs: int = 0
    last_ms: int = 0
    verdicts: int = 0
    kicks: int = 0
    difference_count: int = 0
    differences: list[Difference] = field(default_factory=list)  # the first of them
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # recorded, replayed
    stopped: str = ""  # why the server stopped recording inputs, if it did
    other_lists: list[str] = field(default_factory=list)  # that read differently now


def replay(journal: JournalReader, definition: WorldDef, settings: Settings) -> Comparison:
    others = other_lists(journal, definition)
    # An earlier release may have read the same files differently, so its journals are not refused.
    if others and not changes_since(journal):
        raise JournalError(
            f"{journal.path} was recorded in a world with other {others[0]}. "
            "Give that world with --world."
        )
    result = _Replay(journal, with_recorded_step(journal, definition), settings).run()
    return replace(result, other_lists=others)


class _Replay:
    """Pairs each player's n-th recorded outcome with their n-th replayed one."""

    def __init__(self, journal: JournalReader, definition: WorldDef, settings: Settings) -> None:
        self._journal = journal
        self._definition = definition
        self._unreadable: set[str] = set()  # maps that failed to open during the next command
        self._world = World(replace(definition, load_grid=self._load_grid), settings)
        self._names: dict[int, str] = {}
        self._recorded: dict[int, deque[tuple[int, RecordedOutcome]]] = defaultdict(deque)
        self._replayed: dict[int, deque[tuple[int, RecordedOutcome]]] = defaultdict(deque)
        self._has_places = journal.header["version"] > 1
        self._result = Comparison()

    def run(self) -> Comparison:
        for number, record in enumerate(self._journal, start=2):
            try:
                self._take(record)
            except UserError:
                raise
            except Exception as error:  # a wrong value can fail anywhere in the world
                cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
                text = f"{self._journal.path}, record {number}, is damaged: {cause}."
                raise JournalError(text) from None
        for player_id in self._names:
            self._settle(player_id)
        self._result.differences.sort()
        return self._result

    def _take(self, record: Record) -> None:
        if type(record[0]) is not int or not self._result.last_ms <= record[0] < 1 << 62:
            raise ValueError(f"its time is {record[0]!r}")
        for outcome in outcomes_in(record):
            if outcome.player not in self._names:
                raise ValueError(f"player {outcome.player!r} never joined")
            self._result.verdicts += outcome.what != ENTERED
            self._result.kicks += outcome.what.startswith("kick")
            self._recorded[outcome.player].append((record[0], outcome))
            self._compare(outcome.player)
        match command_in(record), record:
            case None, [_, "map", map_id, fingerprint]:
                self._check_map(map_id, fingerprint)
            case None, [_, "unreadable", map_id]:
                self._unreadable.add(map_id)
            case None, [_, "stop", cause]:
                self._result.stopped = cause
            case command, [at_ms, *_] if command is not None:
                self._give(command, at_ms)
                self._unreadable.clear()

    def _load_grid(self, map_id: str) -> Grid:
        if map_id in self._unreadable:
            raise JournalError(f"map {map_id} could not be read at that time")
        return self._definition.load_grid(map_id)

    def _give(self, command: Command, at_ms: int) -> None:
        self._result.inputs += 1
        self._result.last_ms = at_ms
        if isinstance(command, Join):
            self._names[command.player] = command.name
        for outcome in map(RecordedOutcome._make, outcomes_of(self._world.handle(command, at_ms))):
            if self._has_places or outcome.what != ENTERED:
                self._replayed[outcome.player].append((at_ms, outcome))
                self._compare(outcome.player)

    def _check_map(self, map_id: str, fingerprint: str) -> None:
        known = map_id in self._definition.maps
        if not known or self._definition.load_grid(map_id).fingerprint() != fingerprint:
            raise JournalError(
                f"{self._journal.path} was recorded on another version of map {map_id!r}. "
                "Give the world that had it with --world."
            )

    def _compare(self, player_id: int) -> None:
        recorded, replayed = self._recorded[player_id], self._replayed[player_id]
        while recorded and replayed:
            (at_ms, then), (_, now) = recorded.popleft(), replayed.popleft()
            if then.what != now.what:
                self._differ(at_ms, player_id, then.what, now.what)
            elif self._has_places and then != now:
                self._differ(at_ms, player_id, then.what, f"{now.what} elsewhere", (then, now))

    def _settle(self, player_id: int) -> None:
        for at_ms, outcome in self._recorded[player_id]:
            self._differ(at_ms, player_id, outcome.what, NOTHING)
        for at_ms, outcome in self._replayed[player_id]:
            # A crash can fall between the last input and the verdicts that it led to.
            if not (self._journal.is_cut_short and at_ms == self._result.last_ms):
                self._differ(at_ms, player_id, NOTHING, outcome.what)

    def _differ(
        self,
        at_ms: int,
        player_id: int,
        recorded: str,
        replayed: str,
        places: tuple[RecordedOutcome, ...] = (),
    ) -> None:
        result = self._result
        result.difference_count += 1
        result.changes[recorded, replayed] += 1
        if len(result.differences) < MAX_LISTED:
            if places:
                recorded, replayed = (f"{it.what} at {it.x},{it.y} on {it.map}" for it in places)
            result.differences.append(Difference(at_ms, self._names[player_id], recorded, replayed))
