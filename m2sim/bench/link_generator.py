"""Load at M2's own port: it plays a stock gate, so that no client socket takes any CPU.

Each player steps to and fro on a fixed schedule. Nearly all that comes back is broadcasts, so a
kernel picks out the packets that matter: answers, and all those for a few *watchers*. A watcher
notes how long ago each step that it sees was sent.
"""

import select
import socket
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from m2sim.bench.generator import Samples
from m2sim.errors import UserError
from m2sim.protocol import CLASSIC, CM, SM, Message, frame, link
from m2sim.protocol.link import GM, HEARTBEAT_MS, MAX_SLOTS
from m2sim.protocol.records import LoginLine, cell_recog
from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.terrain import Cell

LOGINS_PER_S = 2000
WATCHERS = 50
READ_BYTES = 1 << 20
POLL_S = 0.001
_HEAD_BYTES = 20
_DATA = GM.DATA.value
_PLUS, _BANG = ord("+"), ord("!")


@dataclass(eq=False, slots=True)
class _Pacer:
    home: Cell
    moves: tuple[bytes, bytes]  # away from home, and back
    is_away: bool = False
    has_left: bool = False
    sent_s: float = 0  # of the move that is unanswered, if one is
    stepped_s: float = 0  # when the last accepted move was sent


class LinkGenerator:
    def __init__(self, address: tuple[str, int], step_s: float) -> None:
        self._socket = socket.create_connection(address, timeout=30)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._step_s = step_s
        self._buffer, self._filled = np.empty(READ_BYTES, np.uint8), 0
        self._found = np.empty((READ_BYTES // _HEAD_BYTES, 4), np.int32)
        self._is_read = np.zeros(MAX_SLOTS, np.bool_)  # by socket id: watchers and newcomers
        self._watch_every = 1
        self._pacers: dict[int, _Pacer] = {}  # by socket id
        self._by_actor: dict[int, _Pacer] = {}
        self._due: deque[tuple[float, _Pacer]] = deque()
        self._beat_s = self._visit_s = self._heard_s = 0.0
        self._last_number = 0
        self.visits_per_s = 0.0
        _scan(self._buffer[:0], self._is_read, self._found)  # compiles now, and not under load
        self.samples = Samples()
        self.dropped = 0

    def cells(self) -> list[Cell]:
        return [pacer.home for pacer in self._pacers.values()]

    def longest_wait_s(self) -> float:
        waits = (time.perf_counter() - it.sent_s for it in self._pacers.values() if it.sent_s)
        return max(waits, default=0)

    def log_in(self, count: int) -> None:
        """All enter first, and then start to step, evenly spread over one step's time."""
        self._watch_every = max(count // WATCHERS, 1)
        for _ in range(count):
            self._socket.sendall(self._login())
            self.run(1 / LOGINS_PER_S)
        deadline_s = time.perf_counter() + 60
        while len(self._pacers) + self.dropped < count and time.perf_counter() < deadline_s:
            self.run(0.1)
        self.dropped = count - len(self._pacers)
        start_s, gap_s = time.perf_counter(), self._step_s / count
        pacers = sorted(self._pacers.values(), key=lambda pacer: hash(pacer.home))
        self._due.extend((start_s + n * gap_s, pacer) for n, pacer in enumerate(pacers))

    def _login(self) -> bytes:
        number = self._last_number = self._last_number + 1
        line = LoginLine("bench", f"p{number}", 2, CLASSIC.login_version, CLASSIC.login_code)
        login = frame(CLASSIC.encode_text(line.format()), 1) + b"\0"
        self._is_read[number] = True
        return link.pack_open(number, 0, "") + link.pack(_DATA, number, 0, 0, login)

    def _logout(self) -> bytes:
        """Of whoever has played longest."""
        number = next(iter(self._pacers))
        self._pacers.pop(number).has_left = True
        return link.pack(GM.CLOSE, number)

    def run(self, seconds: float) -> None:
        end_s = time.perf_counter() + seconds
        while (now_s := time.perf_counter()) < end_s:
            self._send_due(now_s)
            while select.select(
                [self._socket], [], [], max(now_s + POLL_S - time.perf_counter(), 0)
            )[0]:
                self._read()
                if time.perf_counter() >= now_s + POLL_S:
                    break
            else:  # M2 has written nothing from `_heard_s` until now
                silence_s = now_s + POLL_S - self._heard_s
                self.samples.longest_silence_s = max(self.samples.longest_silence_s, silence_s)

    def close(self) -> None:
        self._socket.close()

    def _send_due(self, now_s: float) -> None:
        packets, due = [], self._due
        if now_s >= self._beat_s:
            self._beat_s = now_s + HEARTBEAT_MS / 1000
            packets.append(link.pack(GM.CHECKCLIENT))
        if self.visits_per_s and now_s >= self._visit_s:
            self._visit_s = now_s + 1 / self.visits_per_s
            packets += self._logout(), self._login()
        while due and due[0][0] <= now_s:
            due_s, pacer = due.popleft()
            if pacer.has_left:
                continue
            due.append((due_s + self._step_s, pacer))
            # It waits for its answer, as the stock client does, and skips the steps that it missed.
            if not pacer.sent_s and due_s > now_s - self._step_s:
                pacer.sent_s = now_s
                packets.append(pacer.moves[pacer.is_away])
        if packets:
            self._socket.sendall(b"".join(packets))

    def _read(self) -> None:
        buffer = self._buffer
        if not (size := self._socket.recv_into(buffer[self._filled :].data)):
            raise UserError("M2 closed the link.")
        now_s, size = time.perf_counter(), self._filled + size
        self._heard_s = now_s
        used, found_count, frames = _scan(buffer[:size], self._is_read, self._found)
        self.samples.messages += frames
        for ident, number, start, end in self._found[:found_count].tolist():
            if ident == GM.RECEIVE_OK:
                self._socket.sendall(link.pack(GM.RECEIVE_OK))
            elif ident == GM.CLOSE:
                self.dropped += 1
            elif ident == _DATA:
                self._on_text(number, buffer[start:end].tobytes(), now_s)
        self._filled = size - used
        buffer[: self._filled] = buffer[used:size]

    def _on_text(self, number: int, text: bytes, now_s: float) -> None:
        pacer = self._pacers.get(number)
        if pacer is None:
            self._enter(number, text)
            return
        if (at := text.find(b"+")) >= 0:
            sent_s, pacer.sent_s = pacer.sent_s, 0
            self.samples.answer_times_s.append(now_s - sent_s)
            if text[at + 1 : at + 2] == b"G":
                pacer.is_away, pacer.stepped_s = not pacer.is_away, sent_s
            else:
                self.samples.refused += 1
        if number % self._watch_every == 0:
            for seen in map(CLASSIC.unpack, text.split(b"!#")):
                mover_id = seen.recog if isinstance(seen, Message) and seen.ident == SM.WALK else 0
                if mover := self._by_actor.get(mover_id):
                    self.samples.broadcast_times_s.append(now_s - (mover.sent_s or mover.stepped_s))

    def _enter(self, number: int, text: bytes) -> None:
        new_map = CLASSIC.unpack(text.partition(b"!")[0])
        if isinstance(new_map, Message) and new_map.ident == SM.NEWMAP:
            x, y = new_map.param, new_map.tag
            away, back = (Message(CM.WALK, cell_recog(to_x, y)) for to_x in (x + 1, x))
            moves = link.pack_message(number, 0, away), link.pack_message(number, 0, back)
            self._pacers[number] = self._by_actor[new_map.recog] = _Pacer((x, y), moves)
            self._is_read[number] = number % self._watch_every == 0
            if self._due:  # the others are stepping already
                self._due.append((self._due[-1][0], self._pacers[number]))


@jit
def _scan(data: Bytes, is_read: Flags, found: Ints) -> tuple[int, int, int]:
    """Lists (ident, socket id, start, end) for the packets that matter.

    Returns the bytes used, the packets listed and the frames in all packets.
    """
    at = count = frames = 0
    while at + _HEAD_BYTES <= len(data):
        number, ident = data[at + 4] | data[at + 5] << 8, data[at + 10]
        length = (data[at + 16] | data[at + 17] << 8) & 0xFFFF  # the mask makes it signed
        length = 0x10000 - length if data[at + 19] else length
        start, end = at + _HEAD_BYTES, at + _HEAD_BYTES + length
        if end > len(data):
            break
        acks, text = 0, data[start:end]
        for index in range(length):
            acks += text[index] == _PLUS
            frames += text[index] == _BANG
        frames += ident == _DATA
        if ident != _DATA or acks or is_read[number]:
            found[count, 0], found[count, 1] = ident, number
            found[count, 2], found[count, 3] = start, end - 1
            count += 1
        at = end
    return at, count, frames
