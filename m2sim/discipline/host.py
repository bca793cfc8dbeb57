"""What discipline asks of a host, which is our own M2 or the guard in front of somebody else's.

A host has two duties besides: it holds each login against `store.bans`, and it reports each offence
to `Discipline.record`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from m2sim.dismissal import Dismissal

OPERATOR = "operator"  # the reason in the evidence of a kick that an operator asked for


class Player(NamedTuple):
    """A client that has said who it is."""

    id: int  # 0 until it is in the game
    name: str
    account: str  # as the client gave it
    certified: bool  # the account is proved, and not just claimed
    address: str
    session: Any  # the host's own, by which it finds the connection again


class Host(Protocol):
    def online(self) -> Iterable[Player]:
        """Callers may take their time: it must stay valid while players come and go."""

    def turn_away(self, player: Player, dismissal: Dismissal) -> None:
        """Close the session and tell the player why. It may have ended already."""

    def kick(self, player: Player) -> None:
        """Close the session, and before returning, record an offence with the reason OPERATOR."""
