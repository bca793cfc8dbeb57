"""The world's events, as log lines."""

import logging
from collections.abc import Sequence

from m2sim.world import events
from m2sim.world.actors import Player
from m2sim.world.commands import Command
from m2sim.world.events import Event, Verdict

log = logging.getLogger("m2sim.world")


def log_events(now_ms: int, command: Command, happened: Sequence[Event]) -> None:
    for event in happened:
        if type(event) is events.Answered and not log.isEnabledFor(logging.DEBUG):
            continue  # nearly every event is one
        match event:
            case events.Answered(player, action, verdict, cell):
                if verdict is not Verdict.ACCEPTED:
                    where = {"map": player.occupancy.spec.id, "cell": cell, "target": action.target}
                    figures = {"verb": action.verb, "lead_ms": action.lead_ms}
                    _log(logging.DEBUG, "rollback", player.name, reason=verdict, **where, **figures)
            case events.Accused(player, proof):
                what = "kick" if proof.kicked else "offence"
                where = {"map": proof.map, "cell": proof.cell, "target": proof.target}
                _log(
                    logging.WARNING,
                    what,
                    player.name,
                    reason=proof.reason,
                    **where,
                    **proof.figures,
                )
            case events.Left(player, (map_id, cell)):
                _log(logging.INFO, "logout", player.name, map=map_id, cell=cell)
            case events.MapFailed(map_id, cause):
                log.error("map %s cannot be entered: %s", map_id, cause)
            case events.Crashed(player, error):
                log.error("failed while serving %r, who was removed", player.name, exc_info=error)


def log_login(player: Player, address: str) -> None:
    """The world never learns addresses, so that journals hold none."""
    _log(
        logging.INFO, "login", player.name, map=player.place.map, cell=player.cell, address=address
    )


def _log(level: int, what: str, player: str, **fields: object) -> None:
    details = " ".join(
        f"{name}={value[0]},{value[1]}" if isinstance(value, tuple) else f"{name}={value}"
        for name, value in fields.items()
    )
    structured = {"event": what, "player": player, **fields}
    log.log(level, "%s player=%r %s", what, player, details, extra={"fields": structured})
