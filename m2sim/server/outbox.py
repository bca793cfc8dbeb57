"""What waits to go to each client.

The gate pays a system call for every packet, so news of others waits to share one: clients are
dealt into shifts, and each tick sends one shift. An answer goes at once, and takes along whatever
was waiting, so each client's order is kept. Nothing waits longer than one round of the shifts.
"""

from collections import deque
from collections.abc import Iterable

from m2sim.protocol.link import pack_frames
from m2sim.server.sessions import GateLink, Session


class Outbox:
    def __init__(self, shift_count: int) -> None:
        self.sessions: dict[int, Session] = {}  # by player id
        self.pending: dict[int, list[bytes]] = {}  # each session's own list, by player id
        self._shifts: deque[dict[int, Session]] = deque({} for _ in range(shift_count))
        self._urgent: dict[Session, None] = {}  # an ordered set
        self._links: dict[GateLink, None] = {}

    def add(self, session: Session) -> None:
        self.sessions[session.player_id] = session
        self.pending[session.player_id] = session.pending
        min(self._shifts, key=len)[session.player_id] = session

    def remove(self, session: Session) -> None:
        self._pack([session])
        self.pending.pop(session.player_id, None)
        for table in (self.sessions, *self._shifts):
            table.pop(session.player_id, None)

    def broadcast(self, payload: bytes, player_ids: Iterable[int]) -> None:
        pending = self.pending
        for player_id in player_ids:
            pending[player_id].append(payload)

    def answer(self, session: Session, *payloads: bytes) -> None:
        session.pending += payloads
        self._urgent[session] = None

    def control(self, link: GateLink, packet: bytes) -> None:
        link.unsent.append(packet)
        self._links[link] = None

    def release_next_shift(self) -> None:
        self._shifts.rotate(-1)
        self._pack(self._shifts[0].values())

    def flush(self) -> None:
        """Write all that is due, in one write to each gate."""
        self._pack(self._urgent)
        self._urgent.clear()
        for link in self._links:
            link.write(b"".join(link.unsent))
            link.unsent.clear()
        self._links.clear()

    def _pack(self, sessions: Iterable[Session]) -> None:
        for session in sessions:
            if pending := session.pending:
                self.control(session.link, pack_frames(session.socket, session.slot, pending))
                pending.clear()
