"""Which of a link's packets M2 serves at once, and which wait in the fair queue.

A gate forwards packets faster than M2 can serve them, and all its clients share one link. So M2
reads the link at once, and serves each session only up to its *quota*, which is several times what
a player needs. A session earns none until it plays, so reconnecting gains nothing. What a session
leaves waiting when it closes is never served.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping

from m2sim.protocol.link import GM, Packet
from m2sim.relay.fair_queue import FairQueue
from m2sim.server.links import GateLink
from m2sim.server.session import Session, SessionState

QUOTA_PACKET_MS = 60  # a session earns one packet in this time
MAX_QUOTA = 64
QUEUE_PACKETS_PER_MS = 10
QUEUE_BURST_PACKETS = 2000
LOGIN_COST = 20  # a login takes as long as this many moves
MAX_WAITING_BYTES = 64 << 20  # beyond this all is served as it comes, and the link backs up
_QUEUED_PACKET_BYTES = 200  # what Python adds to the payload

_DATA = GM.DATA.value


class Intake:
    """Call `take_turns` after each read and each tick. It gives `serve` packets that waited."""

    def __init__(self, serve: Callable[[GateLink, list[Packet]], None]) -> None:
        self._serve = serve
        self._queue = FairQueue(self._take_turn, QUEUE_PACKETS_PER_MS, QUEUE_BURST_PACKETS)
        self.take_turns = self._queue.take_turns
        self._waiting_bytes = 0

    def sift(
        self, sessions: Mapping[int, Session], packets: Iterable[Packet], now_ms: int
    ) -> Iterator[Packet]:
        """Yields those that need not wait. Serve each before the next: it may open a session."""
        queue, waiting = self._queue, self._queue.waiting
        for packet in packets:
            session = sessions.get(packet.socket)
            if session is None or packet.ident != _DATA:
                yield packet
            elif session not in waiting and (session.quota or _earn_quota(session, now_ms)):
                session.quota -= 1
                yield packet
            elif queue.pay_if_idle(1 if session.player_id else LOGIN_COST, now_ms):
                yield packet
            else:
                (unserved := queue.items_of(session)).append(packet)
                self._waiting_bytes += _QUEUED_PACKET_BYTES + len(packet.payload)
                while unserved and self._waiting_bytes > MAX_WAITING_BYTES:
                    yield from self._pop(unserved, 1)

    def excuse(self, session: Session, frozen_ms: int) -> None:
        """What piled up in a backlog of ours is no flood."""
        session.quota = max(session.quota, MAX_QUOTA + frozen_ms // QUOTA_PACKET_MS)

    def forget(self, session: Session) -> None:
        if unserved := self._queue.waiting.pop(session, None):
            self._pop(unserved, len(unserved))

    def _take_turn(self, session: Session, unserved: deque[Packet], count: int, now_ms: int) -> int:
        if session.state is SessionState.CLOSED:
            self.forget(session)
            return 0
        count, cost = (count, 1) if session.player_id else (1, LOGIN_COST)
        packets = self._pop(unserved, count)
        self._serve(session.link, packets)
        return cost * len(packets)

    def _pop(self, unserved: deque[Packet], count: int) -> list[Packet]:
        packets = [unserved.popleft() for _ in range(min(count, len(unserved)))]
        self._waiting_bytes -= sum(_QUEUED_PACKET_BYTES + len(it.payload) for it in packets)
        return packets


def _earn_quota(session: Session, now_ms: int) -> int:
    earned = (now_ms - (session.quota_ms or session.opened_ms)) // QUOTA_PACKET_MS
    if earned and session.player_id:
        session.quota, session.quota_ms = min(earned, MAX_QUOTA), now_ms
    return session.quota
