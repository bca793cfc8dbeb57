"""Holding a client's actions until they are due, and refusing those that cannot wait.

The stream keeps its order, so whatever follows a held action waits too. A stock client waits for
each ack, so it is held for a step at most. A client that does not wait can build up a backlog. An
action that has waited MAX_HOLD_MS is refused in the server's place, before the 10 s after which a
stock client gives up.

A refusal must not make the player look worse to the server. The moves behind a refused one start
from cells that the server never heard of, and would look like teleports. So they are refused too,
until one starts from the last cell that was passed on. And a RunGate drops a frame whose counter
repeats the last, which a refusal can bring about, so we mend that.

Acks carry no sequence number, so ours must follow those of the actions that were passed on. The
server leaves some actions unanswered, so we wait for that only so long.
"""

from collections import deque
from dataclasses import dataclass

from m2sim.guard.actions import MOVES, Action, Cell, Verdict
from m2sim.guard.client_stream import PROBE, Piece
from m2sim.guard.counts import GuardCounts
from m2sim.guard.ends import Ends
from m2sim.guard.judge import Judge
from m2sim.guard.outlet import GAP_MS, MAX_BYTES, Outlet
from m2sim.guard.server_stream import ServerStream

MAX_HOLD_MS = 8000  # enough to work off the moves of a 10 s stall
ACK_WAIT_MS = 1000
REMEMBERED_REFUSALS = 64

_START, _END = b"#!"  # as numbers, which `in` finds several times as fast
_FAIL = b"#+FAIL/!"  # with no tick, because the client compares ticks with the server's


@dataclass(slots=True)
class _Held:
    data: bytes
    action: Action | None
    since_ms: int


class Pacer:
    __slots__ = (
        "_acted_ms",
        "_counts",
        "_judge",
        "_last_frame",
        "_last_move",
        "_outlet",
        "_refused_cells",
        "_server",
        "_skipped_counter",
        "_to_client",
        "_unanswered",
        "held",
        "held_bytes",
    )

    def __init__(self, ends: Ends, judge: Judge, server: ServerStream, counts: GuardCounts) -> None:
        self.held: deque[_Held] = deque()
        self.held_bytes = 0
        self._outlet = Outlet(ends.to_server)
        self._to_client = ends.to_client
        self._judge, self._server, self._counts = judge, server, counts
        self._unanswered = self._acted_ms = 0
        self._last_frame = self._skipped_counter = b""
        self._last_move: Action | None = None  # that was passed on
        self._refused_cells: list[Cell] = []  # since then

    def put(self, pieces: list[Piece], size: int, now_ms: int) -> bool:
        """The pieces of one read. What need not wait passes in one write. True if that is all."""
        passed = b""
        frames = len(pieces) - (pieces[-1][0][-1] != _END)
        may_pass = not self.held and self._outlet.has_room(now_ms, frames, size)
        for data, action in pieces:
            if may_pass and action:
                is_in_doubt = self._refused_cells or action.verdict == "refused"
                is_refused = is_in_doubt and self._is_refused(data, action)
                may_pass = not is_refused and not self._judge.hold_until(action, now_ms)
            if may_pass:
                passed += self._pass(data, action, now_ms, "passed")
            else:
                self._hold(data, action, now_ms)
        if passed:
            self._outlet.write(passed, now_ms, frames if may_pass else passed.count(b"!"))
        return may_pass

    def _hold(self, data: bytes, action: Action | None, now_ms: int) -> None:
        self.held_bytes += len(data)
        last = self.held[-1].data if self.held else b"!"
        if not last.endswith(b"!") and len(last) + len(data) <= MAX_BYTES:
            data = self.held.pop().data + data
        while len(data) > MAX_BYTES:
            self.held.append(_Held(data[:MAX_BYTES], None, now_ms))
            data = data[MAX_BYTES:]
        self.held.append(_Held(data, action, now_ms))

    def release(self, now_ms: int) -> int:
        """Deal with the first piece that is held, if it is due. Returns when to call again."""
        first = self.held[0]
        data, action = first.data, first.action
        if (turn_ms := self._outlet.turn_ms(now_ms, len(data))) > now_ms:
            return turn_ms
        is_overdue = now_ms - first.since_ms > MAX_HOLD_MS
        if action and self._is_refused(data, action, is_overdue):
            if not self._may_refuse(now_ms):
                return now_ms + GAP_MS
            passed = self._refuse(data, action)
            self._judge.cut_short(now_ms)
        elif action and (due_ms := self._judge.hold_until(action, now_ms)):
            return due_ms
        else:
            passed = self._pass(data, action, now_ms, "held")
            if action and action.kind.clock == MOVES:
                self._counts.held_moves += 1
                self._counts.held_ms += now_ms - first.since_ms
        self.held_bytes -= len(self.held.popleft().data)
        self._outlet.take_turn(passed, now_ms)
        return now_ms + GAP_MS

    def _is_refused(self, data: bytes, action: Action, is_overdue: bool = False) -> bool:
        if _START not in data:  # the server has its start already
            return False
        if action.verdict == "refused" or (is_overdue and self._judge.paces(action)):
            return True
        if action.kind.clock != MOVES or not self._refused_cells:
            return False
        is_back = self._last_move and action.steps_from(self._last_move.cell())
        return not is_back and any(map(action.steps_from, reversed(self._refused_cells)))

    def _may_refuse(self, now_ms: int) -> bool:
        if now_ms - self._acted_ms >= ACK_WAIT_MS:
            self._unanswered = 0
        return not self._unanswered and not self._server.unfinished

    def _refuse(self, data: bytes, action: Action) -> bytes:
        """Returns what is left without the frame: the probes before it."""
        action.verdict = "refused"
        if action.kind.clock == MOVES:
            self._counts.refused_moves += 1
            self._refused_cells = [*self._refused_cells[1 - REMEMBERED_REFUSALS :], action.cell()]
        self._skipped_counter = _counter(data)
        self._to_client(_FAIL)
        return PROBE * data.count(PROBE)

    def _pass(self, data: bytes, action: Action | None, now_ms: int, verdict: Verdict) -> bytes:
        if action:
            action.verdict = verdict
            self._unanswered += 1
            self._acted_ms = now_ms
            if action.kind.clock == MOVES:
                self._last_move = action
                self._refused_cells.clear()
        if _START in data:
            self._last_frame = data = self._renumbered(data) if self._skipped_counter else data
        return data

    def _renumbered(self, data: bytes) -> bytes:
        """The counter goes back by one, so that the client's next differs from it too."""
        counter, skipped, self._skipped_counter = _counter(data), self._skipped_counter, b""
        if counter == _counter(self._last_frame) != skipped and counter.isdigit():
            return data.replace(b"#" + counter, b"#%d" % ((int(counter) - 2) % 9 + 1), 1)
        return data

    def answered(self) -> None:
        self._unanswered = max(self._unanswered - 1, 0)

    def begin_counting_acks(self, now_ms: int) -> None:
        """`answered` has not been called for a while. The latest action may still be open."""
        self._unanswered = int(now_ms - self._acted_ms < ACK_WAIT_MS)

    def credit_freeze(self, frozen_ms: int) -> None:
        for piece in self.held:
            piece.since_ms += frozen_ms


def _counter(data: bytes) -> bytes:
    return data.partition(b"#")[2][:1]
