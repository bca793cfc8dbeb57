"""What an operator is shown of the guard's connections. Nothing here changes them."""

from collections.abc import Iterator
from typing import NamedTuple

from m2sim.guard.actions import MOVES
from m2sim.guard.core import Guard
from m2sim.guard.phases import ENDED, IN_GAME, Phase
from m2sim.guard.session import GuardSession
from m2sim.settings.model import Settings

PRESENT_MS = 6000  # over which a player's present pace is measured


class Online(NamedTuple):
    id: int
    name: str  # as claimed, or as the server shows it, unless `confirmed`
    account: str
    address: str
    upstream: str
    confirmed: bool  # by a plain login line and SM_LOGON
    in_game: bool
    understood: bool
    exempt: bool
    pace: float  # of its moves, as a multiple of the allowed one
    lead_ms: int
    held: int  # frames
    session: GuardSession


class Census(NamedTuple):
    connections: int
    players: int  # those that the server treats as such
    understood: int
    unreadable: int


class Hit(NamedTuple):
    name: str
    account: str
    address: str
    setting: str  # "mode" or "attack_mode"
    early: int  # actions that `pace` holds
    longest_wait_ms: int
    offences: int  # for which `kick` closes


def online(guard: Guard, now_ms: int) -> Iterator[Online]:
    """It stays valid while players come and go."""
    return (describe(it, now_ms) for it in list(guard.sessions) if it.phase not in ENDED)


def describe(session: GuardSession, now_ms: int) -> Online:
    character = session.judge.character
    return Online(
        id=session.id,
        name=character.name,
        account=character.account,
        address=session.address,
        upstream=session.upstream,
        confirmed=session.phase is Phase.CONFIRMED,
        in_game=session.phase in IN_GAME,
        understood=_is_understood(session),
        exempt=session.judge.is_exempt,
        pace=_present_pace(session, now_ms),
        lead_ms=character.budget.speed.lead_left_ms(now_ms),
        held=len(session.pacer.held),
        session=session,
    )


def _is_understood(session: GuardSession) -> bool:
    return bool(session.client.login) and not session.client.fault and not session.is_a_mystery()


def _present_pace(session: GuardSession, now_ms: int) -> float:
    step_ms, moves, last_ms, first_ms = session.judge.settings.step_ms, 0, 0, 0
    for action in reversed(session.judge.character.recent):
        if action.arrived_ms < now_ms - PRESENT_MS:
            break
        if action.kind.clock == MOVES:
            moves, first_ms, last_ms = moves + 1, action.arrived_ms, last_ms or action.arrived_ms
    # Only a silence longer than a step slows it down.
    took_ms = max(last_ms, now_ms - step_ms) - first_ms
    return round(max(moves - 1, 0) * step_ms / max(took_ms, step_ms), 2)


def census(guard: Guard) -> Census:
    sessions = [it for it in guard.sessions if it.phase not in ENDED]
    doubtful = [it for it in sessions if not _is_understood(it)]
    return Census(
        connections=len(sessions),
        players=sum(it.has_entered for it in sessions),
        understood=len(sessions) - len(doubtful),
        unreadable=sum(bool(it.client.fault) or it.is_a_mystery() for it in doubtful),
    )


def would_close(guard: Guard, settings: Settings) -> int:
    """How many connections `guard.apply` would close with these settings."""
    sessions = (it for it in guard.sessions if it.phase not in ENDED and not it.judge.is_exempt)
    return 0 if settings.guard.only_reports() else sum(bool(it.client.fault) for it in sessions)


def would_hit(guard: Guard) -> list[Hit]:
    """Whom `pace` and `kick` have hit or would have, since the guard started. The worst first."""
    hits = (
        Hit(
            it.name,
            it.account,
            it.address,
            setting,
            tally.early,
            tally.longest_wait_ms,
            tally.offences,
        )
        for it in guard.characters.values()
        if it.tallies
        for setting, tally in it.tallies.items()
    )
    return sorted(hits, key=lambda it: (-it.offences, -it.early))
