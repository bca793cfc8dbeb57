"""Gives a command to the world, and its events to the encoder, the observers and the sessions.

The sessions come last. So every observer, in any order, still finds the session of a player whom
the command removed, and hears of the command before any that follows from it.
"""

import logging
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from m2sim.runtime.log_limit import LogLimit
from m2sim.server.encoder import Encoder
from m2sim.world.commands import Command, Refused
from m2sim.world.events import Answered, CommandRefused, Event, VisibilityUpdates
from m2sim.world.world import World

log = logging.getLogger(__name__)

# Hears of every command, with its time and all of its events but the visibility updates.
Observer = Callable[[int, Command, Sequence[Event]], None]


class Dispatcher:
    """A fault in the encoder or an observer is logged and counted, and costs no player anything."""

    def __init__(self, world: World, encoder: Encoder) -> None:
        self.world = world
        self.observers: list[Observer] = []
        self.update_sessions: Callable[[Sequence[Event]], None] = lambda events: None
        self.now_ms = 0
        self.fault_count = 0
        self._encoder = encoder
        self._log_limit = LogLimit(log, logging.ERROR, lines=5, period_ms=60_000)

    def run(self, command: Command) -> list[Event]:
        """Returns the events that the observers were given."""
        now_ms = self.now_ms
        observed: list[Event] = []
        for kind, group in groupby(self.world.handle(command, now_ms), type):
            alike: list[Any] = list(group)
            if kind is not VisibilityUpdates:
                observed += alike
            if kind is Answered:
                self.call(self._encoder.send_answers, alike, now_ms)
            else:
                for event in alike:
                    self.call(self._encoder.send, event)
        for observer in self.observers:
            self.call(observer, now_ms, command, observed)
        self.call(self.update_sessions, observed)
        return observed

    def submit(self, command: Command) -> list[Event]:
        """Like `run`, but raises Refused if the world could not carry it out."""
        events = self.run(command)
        if events and isinstance(events[-1], CommandRefused):
            raise Refused(events[-1].cause)
        return events

    def call(self, function: Callable[..., None], *arguments: object) -> None:
        """Whatever it raises is logged and counted."""
        try:
            function(*arguments)
        except Exception:
            self.fault_count += 1
            name = getattr(function, "__qualname__", "an observer")
            if self._log_limit.allows(f"failures in {name}", self.now_ms):
                log.exception("failed in %s; the rest goes on", name)
