"""How much of the disk journals may have. Room for the database comes first."""

import contextlib
import logging
import shutil
import sys
from pathlib import Path

from m2sim.server.journal.records import journals_in
from m2sim.settings.model import Settings

log = logging.getLogger(__name__)

RESERVE_BYTES = 32 << 20  # kept free for the database; on a small disk, half of it


class JournalSpace:
    def __init__(self, folder: Path, max_bytes: int, spared: Path | None = None) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._older = {old: old.stat().st_size for old in journals_in(folder) if old != spared}

    def make_room(self, written_bytes: int = 0, size_bytes: int = 0) -> float:
        """Delete the oldest journals until `size_bytes` more fit in the newest.

        Returns the free space that will be left, as a multiple of the reserve.
        """
        while True:
            disk = shutil.disk_usage(self._folder)
            reserve_left = (disk.free - size_bytes) / min(RESERVE_BYTES, disk.total // 2 or 1)
            is_over = written_bytes + size_bytes + sum(self._older.values()) > self._max_bytes
            if not self._older or (reserve_left >= 1 and not is_over):
                return reserve_left
            oldest = next(iter(self._older))
            why = "to stay within storage.journal_mb" if is_over else "as the disk is nearly full"
            log.log(logging.INFO if is_over else logging.WARNING, "deleting %s, %s", oldest, why)
            oldest.unlink(missing_ok=True)
            del self._older[oldest]


def free_reserve(settings: Settings) -> None:
    """Call it before opening the database, which cannot be opened on a full disk."""
    if settings.storage.folder:
        with contextlib.suppress(OSError):  # opening the database reports a real fault
            JournalSpace(Path(settings.storage.folder) / "journal", sys.maxsize).make_room()
