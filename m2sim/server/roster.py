"""The sessions that have a player id, and the handing out of those ids.

An id's low 16 bits are a seat, which no two players hold at once, so that kernels can use it as a
row number. The bits above count the seat's owners, so that a client does not mistake the next one
for the last. That count wraps; `Session.serial` never does.
"""

from m2sim.server.session import Session
from m2sim.world.events import FIRST_WORLD_ID

SEATS = 1 << 16  # seat 0 stays empty, because id 0 means nobody


class Roster:
    """Only `Sessions` changes it."""

    def __init__(self) -> None:
        self.by_player: dict[int, Session] = {}
        self._free_ids: list[int] = []

    def add(self, session: Session) -> None:
        session.player_id = self._free_ids.pop() if self._free_ids else len(self.by_player) + 1
        self.by_player[session.player_id] = session

    def discard(self, session: Session) -> None:
        if self.by_player.pop(session.player_id, None):
            self._free_ids.append((session.player_id + SEATS) % FIRST_WORLD_ID)
