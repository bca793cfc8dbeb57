"""M2 as a host of `discipline`."""

from collections.abc import Callable, Iterable

from m2sim.discipline import Player
from m2sim.dismissal import Dismissal
from m2sim.server.game_server import GameServer
from m2sim.server.session import Session
from m2sim.world.commands import Kick


class M2Host:
    def __init__(self, game: GameServer, now_ms: Callable[[], int]) -> None:
        self._game = game
        self._now_ms = now_ms

    def online(self) -> Iterable[Player]:
        return map(player_of, self._game.sessions.admitted())

    def turn_away(self, player: Player, dismissal: Dismissal) -> None:
        self._game.sessions.turn_away(player.session, dismissal)

    def kick(self, player: Player) -> None:
        self._game.submit(Kick(player.id), self._now_ms())


def player_of(session: Session) -> Player:
    assert session.character is not None
    name, is_certified = session.character.name, session.character.is_certified
    return Player(session.player_id, name, session.account, is_certified, session.address, session)
