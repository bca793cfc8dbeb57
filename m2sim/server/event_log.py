"""The world's events, as log lines."""

import logging
from collections.abc import Sequence

from m2sim.runtime.log_limit import LogLimit
from m2sim.world import events
from m2sim.world.commands import Command
from m2sim.world.events import Event, Verdict

log = logging.getLogger("m2sim.world")


class EventLog:
    def __init__(self) -> None:
        # Every step at a portal to a broken map tries that map again.
        self._limit = LogLimit(log, logging.ERROR, lines=1, period_ms=60_000)

    def observe(self, now_ms: int, command: Command, happened: Sequence[Event]) -> None:
        logs_rollbacks = log.isEnabledFor(logging.DEBUG)
        for event in happened:
            if type(event) is events.Answered and not logs_rollbacks:
                continue  # nearly every event is one
            match event:
                case events.Answered() if event.verdict is not Verdict.ACCEPTED:
                    where = {"map": event.map, "cell": event.cell, "target": event.target}
                    figures = {"verb": event.verb, "lead_ms": event.lead_ms}
                    fields = {"reason": event.verdict, **where, **figures}
                    _log(logging.DEBUG, "rollback", event.name, **fields)
                case events.Accused(_, evidence):
                    what = "kick" if evidence.kicked else "offence"
                    where = {"map": evidence.map, "cell": evidence.cell, "target": evidence.target}
                    fields = {"reason": evidence.reason, **where, **evidence.figures}
                    _log(logging.WARNING, what, evidence.player, **fields)
                case events.Left(_, name, (map_id, cell)):
                    _log(logging.INFO, "logout", name, map=map_id, cell=cell)
                case events.MapFailed(map_id, cause):
                    if self._limit.allows(f"failures to enter map {map_id}", now_ms):
                        log.error("map %s cannot be entered: %s", map_id, cause)
                case events.Crashed(_, name, traceback):
                    log.error("failed while serving %r, who was removed: %s", name, traceback)


def log_login(entered: events.Entered, address: str) -> None:
    """The world never learns addresses, so that journals hold none."""
    _log(logging.INFO, "login", entered.name, map=entered.map, cell=entered.cell, address=address)


def _log(level: int, what: str, player: str, **fields: object) -> None:
    details = " ".join(
        f"{name}={value[0]},{value[1]}" if isinstance(value, tuple) else f"{name}={value}"
        for name, value in fields.items()
    )
    structured = {"event": what, "player": player, **fields}
    log.log(level, "%s player=%r %s", what, player, details, extra={"fields": structured})
