"""Recording a run: every input to the world, and the verdicts that a replay must reproduce.

The server encodes each record while its values are still in the CPU's cache, and queues the line.
A thread compresses and writes, which needs no GIL. Whatever goes wrong there, such as a full disk,
ends the journal and not the server. `records` says what is in the file.
"""

import contextlib
import errno
import logging
import threading
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from m2sim.errors import UserError
from m2sim.runtime.files import make_private, make_private_folder, private
from m2sim.server.journal import records
from m2sim.server.journal.header import header_of
from m2sim.server.journal.records import Record, encode
from m2sim.server.journal.space import JournalSpace
from m2sim.world.commands import Command
from m2sim.world.events import Event
from m2sim.world.world import World

log = logging.getLogger(__name__)

WRITE_EVERY_S = 0.1
MAX_QUEUED_RECORDS = 500_000
RECORDS_PER_WRITE = 500
INPUT_SHARE = 0.9  # of the disk bound; the rest is kept for the evidence of later kicks
LAST_RESERVE_SHARE = 1 / 16  # with less of the reserve left, even this journal is deleted
_GZIP = 31


class Journal:
    def __init__(self, path: Path, header: Record, max_bytes: int) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._file = open(path, "xb", buffering=0, opener=private)  # noqa: SIM115
        self._packer = zlib.compressobj(1, wbits=_GZIP)
        self._queue: deque[bytes] = deque([encode(header)])
        self._written_bytes = 0
        self._space = JournalSpace(path.parent, max_bytes, spared=path)
        self._disk_is_short = False
        self._takes_inputs = self._is_running = True
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._write_until_closed, name="journal")
        self._thread.start()

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        if not self._is_running:
            return
        if self._takes_inputs and self._written_bytes > self._max_bytes * INPUT_SHARE:
            self._stop_inputs(now_ms, "it reached storage.journal_mb")
        elif self._takes_inputs and self._disk_is_short:
            self._stop_inputs(now_ms, "the disk is nearly full")
        elif self._takes_inputs and len(self._queue) > MAX_QUEUED_RECORDS:
            self._stop_inputs(now_ms, "the disk could not keep up")
        if self._takes_inputs:
            self._queue.extend(map(encode, records.records_of(now_ms, command, events)))
        if len(self._queue) <= 2 * MAX_QUEUED_RECORDS:
            self._queue.extend(map(encode, records.evidence_of(now_ms, events)))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _stop_inputs(self, now_ms: int, cause: str) -> None:
        log.warning("%s records only kicks from here on: %s", self._path, cause)
        self._takes_inputs = False
        self._queue.append(encode(records.stop_record(now_ms, cause)))

    def _write_until_closed(self) -> None:
        try:
            with self._file:
                while not self._closing.wait(WRITE_EVERY_S):
                    self._drain()
                    self._give_way()
                self._drain()
                self._write(self._packer.flush())
        except OSError as error:
            self._is_running = False
            self._queue.clear()
            log.error("%s has stopped, and the server goes on: %s", self._path, error.strerror)
            if error.errno == errno.ENOSPC or not self._written_bytes:
                log.warning("deleting %s, to leave room for the characters", self._path)
                with contextlib.suppress(OSError):
                    self._path.unlink()

    def _give_way(self, size_bytes: int = 0) -> None:
        """Keeps the reserve free. Other programs fill the disk too, so it also runs when idle."""
        reserve_left = self._space.make_room(self._written_bytes, size_bytes)
        self._disk_is_short = reserve_left < 1
        if reserve_left < LAST_RESERVE_SHARE:
            raise OSError(errno.ENOSPC, "the disk is full")

    def _drain(self) -> None:
        while count := min(len(self._queue), RECORDS_PER_WRITE):
            lines = b"".join(self._queue.popleft() + b"\n" for _ in range(count))
            # A sync flush makes everything so far readable, even if the next write never comes.
            self._write(self._packer.compress(lines) + self._packer.flush(zlib.Z_SYNC_FLUSH))

    def _write(self, data: bytes) -> None:
        needed_bytes = self._written_bytes + len(data)
        if needed_bytes > self._max_bytes:
            raise OSError(0, "it is as large as storage.journal_mb allows")
        self._give_way(len(data))
        while data:
            data = data[self._file.write(data) :]
        self._written_bytes = needed_bytes


@contextlib.contextmanager
def recording(world: World) -> Iterator[Journal | None]:
    """The run's journal, or None if the disk is full."""
    storage, started = world.settings.storage, datetime.now(UTC)
    path = records.path_for(Path(storage.folder), started)
    try:
        make_private_folder(path.parent)
        for each in [path.parent, *records.journals_in(path.parent)]:
            make_private(each)
        journal = Journal(path, header_of(world, started), storage.journal_mb << 20)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise UserError(f"{path}: {error.strerror}. Check --data (storage.folder).") from None
        log.error("the disk is full, so this run has no journal")
        yield None
        return
    log.info("recording to %s", path)
    with contextlib.closing(journal):
        yield journal
