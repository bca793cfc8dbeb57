"""Keeps one client's flood from delaying everybody else's answers.

A gate forwards packets faster than M2 can serve them, and all its clients share one link. So M2
reads the link at once, and serves each session only up to its *quota*, which is several times what
a player needs. The rest waits in that session's own queue. Waiting sessions take turns at a shared
budget, which is a small part of M2's time.

A new session has no quota yet, so reconnecting gains nothing, and logins come from the budget too.
What a session leaves waiting when it closes is never served.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping

from m2sim.protocol.link import GM, Packet
from m2sim.server.session import Session, SessionState

QUOTA_PACKET_MS = 60  # a session earns one packet in this time
MAX_QUOTA = 64
BUDGET_PER_MS = 10  # in packets
MAX_BUDGET = 2000
LOGIN_COST = 20  # packets
TURN_PACKETS = 32
MAX_WAITING_BYTES = 64 << 20  # beyond this all is served as it comes, and the link backs up
_QUEUED_PACKET_BYTES = 200  # what Python adds to the payload

_DATA = GM.DATA.value


class FairShare:
    def __init__(self) -> None:
        self._waiting: OrderedDict[Session, None] = OrderedDict()  # in the order of their turns
        self._waiting_bytes = 0
        self._budget = MAX_BUDGET
        self._budget_ms = 0

    def take_in(
        self, sessions: Mapping[int, Session], packets: Iterable[Packet], now_ms: int
    ) -> Iterator[Packet]:
        """Yields those that need not wait. Serve each before the next: it may open a session."""
        for packet in packets:
            session = sessions.get(packet.socket)
            if session is None or packet.ident != _DATA:
                yield packet
            elif session.quota and not session.unserved:
                session.quota -= 1
                yield packet
            else:
                session.unserved.append(packet)
                self._waiting_bytes += _QUEUED_PACKET_BYTES + len(packet.payload)
                self._waiting[session] = None
                yield from self._take(session, now_ms, from_budget=len(self._waiting) == 1)

    def turns(self, now_ms: int) -> Iterator[tuple[Session, Iterator[Packet]]]:
        """Call it each tick, and serve each turn before taking the next."""
        while self._waiting and self._has_budget(now_ms):
            session = next(iter(self._waiting))
            self._waiting.move_to_end(session)
            if session.state is SessionState.CLOSED:
                self.forget(session)
            else:
                yield session, self._take(session, now_ms, from_budget=True)

    def excuse(self, session: Session, frozen_ms: int) -> None:
        """What piled up in a backlog of ours is no flood."""
        session.quota = max(session.quota, MAX_QUOTA + frozen_ms // QUOTA_PACKET_MS)

    def forget(self, session: Session) -> None:
        self._waiting.pop(session, None)
        payload_bytes = sum(len(packet.payload) for packet in session.unserved)
        self._waiting_bytes -= _QUEUED_PACKET_BYTES * len(session.unserved) + payload_bytes
        session.unserved.clear()

    def _take(self, session: Session, now_ms: int, *, from_budget: bool) -> Iterator[Packet]:
        earned = (now_ms - (session.quota_ms or session.opened_ms)) // QUOTA_PACKET_MS
        if earned and session.player_id and not session.quota:
            session.quota, session.quota_ms = min(earned, MAX_QUOTA), now_ms
        turn_left = TURN_PACKETS if from_budget else 0
        while session.unserved:
            if session.quota:
                session.quota -= 1
            elif (turn_left and self._has_budget(now_ms)) or self._is_full():
                turn_left = max(turn_left - 1, 0)
                self._budget -= 1 if session.player_id else LOGIN_COST
            else:
                return
            packet = session.unserved.popleft()
            self._waiting_bytes -= _QUEUED_PACKET_BYTES + len(packet.payload)
            yield packet
        self._waiting.pop(session, None)

    def _has_budget(self, now_ms: int) -> bool:
        earned = (now_ms - self._budget_ms) * BUDGET_PER_MS
        self._budget = min(max(self._budget, -LOGIN_COST) + earned, MAX_BUDGET)
        self._budget_ms = now_ms
        return self._budget > 0

    def _is_full(self) -> bool:
        return self._waiting_bytes > MAX_WAITING_BYTES
