"""Thousands of walking clients in one thread, light enough to share a machine with the server.

Each waits for its answer, as the stock client does. It reads its socket just before a move and
then until the answer, and leaves broadcasts in the socket's buffer in between. It has no map: it
walks on until it is refused, then picks another heading.
"""

import heapq
import select
import socket
import time
from array import array
from dataclasses import dataclass, field
from random import Random

from m2sim.errors import UserError
from m2sim.protocol import CLASSIC, CM, Message, frame
from m2sim.protocol.records import LoginLine, cell_recog
from m2sim.terrain import Cell
from m2sim.terrain.directions import OFFSETS

LOGINS_PER_S = 600
TURN_SHARE = 0.1
READ_BYTES = 1 << 16  # a larger buffer would be mapped afresh for every read


@dataclass
class Samples:
    # Packed, since a long run has millions
    answer_times_s: "array[float]" = field(default_factory=lambda: array("d"))
    broadcast_times_s: "array[float]" = field(default_factory=lambda: array("d"))  # at the link
    longest_silence_s: float = 0  # of M2, at the link
    refused: int = 0
    messages: int = 0


@dataclass(eq=False, slots=True)
class _Walker:
    socket: socket.socket
    heading: int
    cell: Cell | None = None
    target: Cell = (0, 0)
    due_s: float = 0
    sent_s: float = 0
    unread: bytes = b""


class Generator:
    def __init__(self, address: tuple[str, int], step_s: float) -> None:
        if not hasattr(select, "poll"):
            raise UserError("bench needs poll(), which this system lacks.")
        self._address = address
        self._step_s = step_s
        self._random = Random(1)
        self._waiting: dict[int, _Walker] = {}  # for the server, by file descriptor
        self._poll = select.poll()  # unlike epoll, it takes no system call to change
        self._due: list[tuple[float, int, _Walker]] = []
        self._walkers: list[_Walker] = []
        self.samples = Samples()
        self.dropped = 0

    def cells(self) -> list[Cell]:
        return [walker.cell for walker in self._walkers if walker.cell]

    def longest_wait_s(self) -> float:
        """Of those who are still waiting, so that an answer that never comes is not missed."""
        return max((time.perf_counter() - it.sent_s for it in self._waiting.values()), default=0)

    def log_in(self, count: int) -> None:
        for number in range(count):
            try:
                connection = socket.create_connection(self._address, timeout=10)
            except OSError as error:
                raise UserError(f"connection {number + 1} failed: {error}.") from None
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setblocking(False)
            self._walkers.append(_Walker(connection, self._random.randrange(8)))
            line = LoginLine("bench", f"p{number}", 2, CLASSIC.login_version, CLASSIC.login_code)
            self._send(self._walkers[-1], CLASSIC.encode_text(line.format()))
            self.run(1 / LOGINS_PER_S)

    def run(self, seconds: float) -> None:
        due, clock = self._due, time.perf_counter
        end_s = clock() + seconds
        while (now_s := clock()) < end_s:
            # A few at a time, so that answers are not left waiting behind our own sending.
            for _ in range(8):
                if due and due[0][0] <= now_s:
                    self._step(heapq.heappop(due)[2])
            next_s = min(due[0][0], end_s) if due else end_s
            for descriptor, _ in self._poll.poll(max(next_s - clock(), 0) * 1000):
                self._on_readable(self._waiting[descriptor])

    def resume(self) -> None:
        """Call it after a pause, or all the walkers would step at once."""
        for _, _, walker in self._due:
            walker.due_s = self._next_due_s(walker)
        self._due = sorted((walker.due_s, number, walker) for _, number, walker in self._due)

    def close(self) -> None:
        for walker in self._walkers:
            walker.socket.close()

    def _step(self, walker: _Walker) -> None:
        if self._read(walker) is None:
            return
        assert walker.cell
        if self._random.random() < TURN_SHARE:
            walker.heading = self._random.randrange(8)
        (x, y), (dx, dy) = walker.cell, OFFSETS[walker.heading]
        walker.target = x + dx, y + dy
        self._send(
            walker, CLASSIC.header(CM.WALK, cell_recog(x + dx, y + dy), 0, walker.heading, 0)
        )

    def _send(self, walker: _Walker, payload: bytes) -> None:
        walker.sent_s = time.perf_counter()
        try:
            walker.socket.send(frame(payload, 1))
        except OSError:
            self.dropped += 1
        else:
            self._waiting[walker.socket.fileno()] = walker
            self._poll.register(walker.socket, select.POLLIN)

    def _stop_waiting(self, walker: _Walker) -> None:
        del self._waiting[walker.socket.fileno()]
        self._poll.unregister(walker.socket)

    def _read(self, walker: _Walker) -> bytes | None:
        """None if the connection has ended."""
        try:
            data = walker.socket.recv(READ_BYTES)
        except BlockingIOError:
            return b""
        except OSError:
            data = b""
        if not data:
            self.dropped += 1
            return None
        self.samples.messages += data.count(b"!")
        return data

    def _on_readable(self, walker: _Walker) -> None:
        data = self._read(walker)
        if data is None:
            self._stop_waiting(walker)
            return
        data = walker.unread + data
        due_s = self._answered(walker, data) if walker.cell else self._entered(walker, data)
        if due_s is None:
            walker.unread = data[-1:] if walker.cell else data
        else:
            walker.unread, walker.due_s = b"", due_s
            self._stop_waiting(walker)
            heapq.heappush(self._due, (due_s, walker.socket.fileno(), walker))

    def _entered(self, walker: _Walker, data: bytes) -> float | None:
        first, found, _ = data[1:].partition(b"!")
        if not found:
            return None
        new_map = CLASSIC.unpack(first)
        assert isinstance(new_map, Message)
        walker.cell = new_map.param, new_map.tag
        return time.perf_counter() + self._random.random() * self._step_s

    def _answered(self, walker: _Walker, data: bytes) -> float | None:
        at = data.find(b"+")  # only an ack holds this character
        if at in (-1, len(data) - 1):
            return None
        self.samples.answer_times_s.append(time.perf_counter() - walker.sent_s)
        if data[at + 1 : at + 2] == b"G":
            walker.cell = walker.target
        else:
            self.samples.refused += 1
            walker.heading = self._random.randrange(8)
        return self._next_due_s(walker)

    def _next_due_s(self, walker: _Walker) -> float:
        # Each walker keeps a fixed schedule, and skips the steps that it missed. If it counted from
        # its last send, one pause of this process would synchronise all walkers for good.
        missed = (time.perf_counter() - walker.due_s) // self._step_s
        return walker.due_s + (missed + 1) * self._step_s
