"""Holding a client's moves to the pace.

The stream keeps its order, so whatever follows a held move waits too. A stock client waits for each
ack, so it is held for a step at most. A client that does not wait can build up a backlog. A move
that has waited MAX_HOLD_MS is refused in the server's place, before the 10 s after which a
stock client gives up.

Acks carry no sequence number, so ours must follow those of the actions that were passed on. The
server leaves some actions unanswered, so we wait for that only so long.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from m2sim.guard.core import GuardCounts
from m2sim.guard.streams import MOVES, PROBE

MAX_HOLD_MS = 8000  # enough to work off the moves of a 10 s stall
ACK_WAIT_MS = 1000
FRAMES_PER_RELEASE = 12  # a RunGate drops a client for one read of over 15
REFUSED = -1  # the kind of a move that is never to be passed on

_FAIL = b"#+FAIL/!"  # with no tick, because the client compares ticks with the server's
Write = Callable[[bytes], object]


@dataclass(slots=True)
class _Piece:
    data: bytes
    kind: int
    arrived_ms: int


@dataclass(slots=True, eq=False)
class Pacer:
    _to_server: Write
    _to_client: Write
    _try_move: Callable[[int], bool]  # takes a move from the budget, if one is due at that time
    _may_interject: Callable[[], bool]  # false while the client is inside a frame of the server's
    _counts: GuardCounts
    held: deque[_Piece] = field(default_factory=deque)
    held_bytes: int = 0
    is_mid_frame: bool = False  # the server has the start of a frame, but not its end
    _unanswered: int = 0
    _acted_ms: int = 0
    _sent_counter: bytes = b""
    _received_counter: bytes = b""

    def try_pass(self, data: bytes, kind: int, now_ms: int) -> bool:
        """A short cut for the usual read, which is one move that is due."""
        if self.held or kind not in MOVES or not self._try_move(now_ms):
            return False
        self._to_server(self._pass(data, kind, now_ms))
        return True

    def put(self, data: bytes, kind: int, now_ms: int) -> None:
        """A piece from `ClientStream`. Call `release` after those of one read."""
        self.held_bytes += len(data)
        if self.held and not (last := self.held[-1]).data.endswith(b"!"):
            last.data, last.kind, last.arrived_ms = last.data + data, kind, now_ms
        else:
            self.held.append(_Piece(data, kind, now_ms))

    def holds_a_frame(self) -> bool:
        """A whole one, that is. Only the last piece can be unfinished."""
        return bool(self.held) and self.held[0].data.endswith(b"!")

    def answered(self) -> None:
        self._unanswered = max(self._unanswered - 1, 0)

    def credit_freeze(self, frozen_ms: int) -> None:
        for piece in self.held:
            piece.arrived_ms += frozen_ms

    def release(self, now_ms: int, most_frames: int, *, whole_frames_for_ms: int = 0) -> None:
        """Pass on what is due. An unfinished frame may be made to wait for its end."""
        passed: list[bytes] = []
        refusals = 0
        while self.held and len(passed) < most_frames:
            piece = self.held[0]
            waited_ms = now_ms - piece.arrived_ms
            is_overdue = waited_ms > MAX_HOLD_MS and piece.kind in MOVES and not self.is_mid_frame
            if is_overdue or piece.kind == REFUSED:
                if not self._may_refuse(now_ms):
                    break
                refusals += 1
                if rest := self._withhold(piece.data):
                    passed.append(rest)
            elif self._may_pass(piece, now_ms, waited_ms < whole_frames_for_ms):
                passed.append(self._pass(piece.data, piece.kind, now_ms))
                if waited_ms and piece.kind in MOVES:
                    self._counts.held_moves += 1
                    self._counts.held_ms += waited_ms
            else:
                break
            self.held_bytes -= len(self.held.popleft().data)
        if refusals:
            self._counts.refused_moves += refusals
            self._to_client(_FAIL * refusals)
        if passed:
            self._to_server(b"".join(passed))

    def _may_pass(self, piece: _Piece, now_ms: int, must_be_whole: bool) -> bool:
        if piece.kind in MOVES:
            return self._try_move(now_ms)
        return not must_be_whole or piece.data.endswith(b"!") or b"#" not in piece.data

    def _may_refuse(self, now_ms: int) -> bool:
        if now_ms - self._acted_ms >= ACK_WAIT_MS:
            self._unanswered = 0
        return not self._unanswered and self._may_interject()

    def _withhold(self, data: bytes) -> bytes:
        """What is left without the frame: whatever came before it, and the probes inside it."""
        before, _, frame = data.partition(b"#")
        self._received_counter = frame[:1]
        return before + PROBE * frame.count(PROBE)

    def _pass(self, data: bytes, kind: int, now_ms: int) -> bytes:
        if kind:
            self._unanswered += 1
            self._acted_ms = now_ms
        if self.is_mid_frame:
            if not self._sent_counter:  # the last piece ended at the `#`, so this is the counter
                self._sent_counter = self._received_counter = data[:1]
        elif at := data.find(b"#") + 1:
            data = self._renumbered(data, at)
            self.is_mid_frame = True
        if data.endswith(b"!"):
            self.is_mid_frame = False
        return data

    def _renumbered(self, data: bytes, at: int) -> bytes:
        """A RunGate drops a frame whose counter repeats the last, which a refusal can bring about.

        The counter goes back by one, so that the client's next differs from it too.
        """
        sent = received = data[at : at + 1]
        if received == self._sent_counter != self._received_counter and received.isdigit():
            sent = b"%d" % (int(received) - 1 if received > b"1" else 9)
            data = data[:at] + sent + data[at + 1 :]
        self._sent_counter, self._received_counter = sent, received
        return data
