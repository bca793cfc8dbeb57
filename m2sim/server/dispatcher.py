"""Gives a command to the world, and its events to the encoder and then to the observers."""

import logging
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from m2sim.server.encoder import Encoder
from m2sim.world.commands import Command, Refused
from m2sim.world.events import Answered, CommandRefused, Event, VisibilityUpdates
from m2sim.world.world import World

log = logging.getLogger(__name__)

MAX_LOGGED_FAULTS = 100  # one that recurs with every move must not fill the disk

# Hears of every command, with its time and all of its events but the visibility updates.
Observer = Callable[[int, Command, Sequence[Event]], None]


class Dispatcher:
    """A fault in the encoder or an observer is logged and counted, and costs no player anything."""

    def __init__(self, world: World, encoder: Encoder) -> None:
        self.world = world
        self.observers: list[Observer] = []
        self.now_ms = 0
        self.fault_count = 0
        self._encoder = encoder

    def run(self, command: Command) -> list[Event]:
        """Returns the events that the observers were given."""
        now_ms = self.now_ms
        observed: list[Event] = []
        for kind, group in groupby(self.world.handle(command, now_ms), type):
            alike: list[Any] = list(group)
            if kind is not VisibilityUpdates:
                observed += alike
            if kind is Answered:
                self._send(self._encoder.send_answers, alike, now_ms)
            else:
                for event in alike:
                    self._send(self._encoder.send, event)
        for observer in self.observers:
            try:
                observer(now_ms, command, observed)
            except Exception:
                self._note_fault(f"observing {type(command).__name__}")
        return observed

    def submit(self, command: Command) -> list[Event]:
        """Like `run`, but raises Refused if the world could not carry it out."""
        events = self.run(command)
        if events and isinstance(events[-1], CommandRefused):
            raise Refused(events[-1].cause)
        return events

    def _send(self, send: Callable[..., None], *arguments: object) -> None:
        try:
            send(*arguments)
        except Exception:
            self._note_fault("encoding")

    def _note_fault(self, doing: str) -> None:
        self.fault_count += 1
        if self.fault_count <= MAX_LOGGED_FAULTS:
            log.exception("failed while %s; the rest goes on", doing)
