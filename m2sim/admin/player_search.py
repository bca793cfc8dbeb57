"""Finds players among those who are online."""

import asyncio

from m2sim.addresses import spelling
from m2sim.discipline import Host, Player
from m2sim.names import name_key

PLAYERS_PER_TURN = 200  # of the event loop: about a millisecond


async def find_players(host: Host, text: str) -> list[Player]:
    """By part of a name, a whole account, or an address. Whoever has that very name comes first."""
    wanted, named, others = name_key(text), list[Player](), list[Player]()
    address = spelling(wanted)
    for count, player in enumerate(filter(_is_in_game, host.online()), 1):
        if not wanted:
            others.append(player)
        elif wanted == (name := name_key(player.name)):
            named.append(player)
        elif wanted in name or wanted == name_key(player.account) or _is_from(player, address):
            others.append(player)
        if count % PLAYERS_PER_TURN == 0:
            await asyncio.sleep(0)
    return named + others


def find_player(host: Host, who: int | str) -> Player | None:
    """By id or by name. Of names that only look alike, the one that is spelled so."""
    players = filter(_is_in_game, host.online())
    if isinstance(who, int):
        return next((player for player in players if player.id == who), None)
    key = name_key(who)
    alike = (player for player in players if name_key(player.name) == key)
    return max(alike, key=lambda player: player.name.casefold() == who.casefold(), default=None)


def _is_in_game(player: Player) -> bool:
    return player.id != 0


def _is_from(player: Player, address: str) -> bool:
    """Only whole parts count, or `1` would find everyone on 127.0.0.1."""
    is_network = address.endswith((".", ":")) and player.address.startswith(address)
    return is_network or address == player.address
