"""What waits to go to each client.

The gate pays a system call for every packet, so broadcasts wait in a send buffer to share one,
until the oldest has waited long enough. An answer goes at once, and takes along whatever was
waiting, so each client's order is kept.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from m2sim.protocol.link import GM, MAX_TEXT_BYTES, pack, pack_frames
from m2sim.runtime.jit import Ints
from m2sim.server.links import GateLink
from m2sim.server.send_buffers import BUFFER_BYTES, SendBuffers
from m2sim.server.session import Session

log = logging.getLogger(__name__)


class Output:
    def __init__(self, sessions: Mapping[int, Session]) -> None:
        """`sessions` is by player id."""
        self._sessions = sessions
        self._buffers = SendBuffers(on_full=lambda id: self.answer(sessions[id]))
        self.post = self._buffers.post
        self._urgent: dict[Session, list[bytes]] = {}  # payloads to go ahead of the send buffer
        self._answered: dict[GateLink, list[Ints]] = defaultdict(list)  # ids to flush at once
        self._unsent: dict[GateLink, list[bytes]] = {}  # packets

    def open(self, session: Session) -> None:
        """Call it once the session has a player id."""
        self._buffers.open(session.player_id, session.link.number, session.socket, session.slot)

    def close(self, session: Session, last_words: Sequence[bytes] | None) -> None:
        """Send what waits, `last_words` and GM_CLOSE. None: the client is gone, so send nothing."""
        self.answer(session, *last_words or ())
        payloads = self._urgent.pop(session)
        if last_words is not None:
            client = session.socket, session.slot
            self.control(session.link, pack_frames(*client, payloads) + pack(GM.CLOSE, *client))

    def broadcast(self, payload: bytes, player_ids: Iterable[int]) -> None:
        text = np.frombuffer(bytearray(payload + b"!#"), np.uint8)
        if len(text) <= BUFFER_BYTES:
            self.post(text, np.array([*player_ids, 0], np.int32))  # 0 ends the viewers
        else:
            for player_id in player_ids:
                self.answer(self._sessions[player_id], payload)

    def answer(self, session: Session, *payloads: bytes) -> None:
        urgent = self._urgent.setdefault(session, [])
        if broadcasts := self._buffers.take(session.player_id):
            urgent.append(broadcasts)
        for payload in payloads:
            if len(payload) <= MAX_TEXT_BYTES:
                urgent.append(payload)
            else:
                log.error("not sending a message of %d bytes: no packet holds it", len(payload))

    def answer_all(self, sessions: Sequence[Session], payloads: Sequence[bytes]) -> None:
        """Like `answer` for each pair, but quicker. Each payload must fit a send buffer."""
        viewers = np.zeros(2 * len(sessions), np.int32)
        viewers[::2] = [session.player_id for session in sessions]
        self.post(np.frombuffer(bytearray(b"!#".join(payloads) + b"!#"), np.uint8), viewers)
        for link in {session.link for session in sessions}:
            self._answered[link].append(viewers)

    def control(self, link: GateLink, packet: bytes) -> None:
        self._unsent.setdefault(link, []).append(packet)

    def set_time(self, now_ms: int) -> None:
        self._buffers.now_ms = now_ms

    def flush_broadcasts(self, links: Iterable[GateLink], wait_ms: int) -> None:
        """Like `flush`, but also write the broadcasts that have waited `wait_ms` or more."""
        self._pack_urgent()
        for link in links:
            if packets := self._buffers.pack(link.number, wait_ms):
                self.control(link, packets)
        self.flush()

    def flush(self) -> None:
        """Write all that is urgent, in one write to each gate."""
        self._pack_urgent()
        for link, unsent in self._unsent.items():
            link.write(b"".join(unsent))
        self._unsent.clear()

    def _pack_urgent(self) -> None:
        for session, payloads in self._urgent.items():
            if broadcasts := self._buffers.take(session.player_id):
                payloads.append(broadcasts)
            self.control(session.link, pack_frames(session.socket, session.slot, payloads))
        self._urgent.clear()
        for link, player_ids in self._answered.items():
            self.control(link, self._buffers.pack_now(link.number, np.concatenate(player_ids)))
        self._answered.clear()
