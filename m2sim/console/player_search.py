"""Finds players among those who are online."""

import asyncio

from m2sim.names import name_key
from m2sim.server.m2 import M2
from m2sim.server.session import Session
from m2sim.world.queries import ActorInfo

PLAYERS_PER_TURN = 200  # of the event loop: about a millisecond


async def find_players(m2: M2, text: str) -> list[ActorInfo]:
    """By part of a name, a whole account, or an address. Whoever has that very name comes first."""
    wanted, found = name_key(text), list[ActorInfo]()
    for count, player in enumerate(m2.world.query.players(), 1):
        name, session = name_key(player.name), m2.game.sessions.of_player(player.id)
        if wanted == name:
            found.insert(0, player)
        elif wanted in name or (session and _matches_session(wanted, session)):
            found.append(player)
        if count % PLAYERS_PER_TURN == 0:
            await asyncio.sleep(0)
    return found


def _matches_session(wanted: str, session: Session) -> bool:
    """Only whole parts count, or `1` and `e` would find every guest on 127.0.0.1."""
    is_network = wanted.endswith((".", ":")) and session.address.startswith(wanted)
    return is_network or wanted in (session.address, name_key(session.account))
