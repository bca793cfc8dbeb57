"""Whole copies of the database, made by SQLite's own backup call, and putting one back."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from m2sim.storage import file
from m2sim.storage.file import FILE_NAME, StorageError

MAX_WAIT_S = 30  # for a writer to finish


def back_up(folder: Path, backup: Path, *, replace: bool) -> None:
    """The server may be writing meanwhile."""
    database = folder / FILE_NAME
    if os.path.lexists(backup):
        if backup.is_dir():
            raise StorageError(f"{backup} is a folder. Name the file to write.")
        if backup.exists() and backup.samefile(database):
            raise StorageError(f"{backup} is the database itself. Name another file.")
        if not replace:
            raise StorageError(f"{backup} exists. Name a new file, or replace it with --force.")
    with file.explained(str(backup), hint=""), file.drafting(backup) as draft:
        _copy(database, draft)
        draft.replace(backup)


def restore(folder: Path, backup: Path) -> Path | None:
    """Returns the name under which the database that was there is kept, if there was one."""
    database = folder / FILE_NAME
    with file.explained(str(backup), hint=""), closing(file.open_as_it_is(backup)) as sql:
        file.check_whole(sql, str(backup))  # before anything is made in the folder
    with file.sole_server(folder), file.explained(str(database)), file.drafting(database) as draft:
        _copy(backup, draft)
        with closing(file.connect_to(draft, "rw")) as sql:
            file.mark_as_used(sql)
        kept = _set_aside(database)
        draft.replace(database)
    return kept


def _copy(source: Path, draft: Path) -> None:
    deadline_s = time.monotonic() + MAX_WAIT_S

    def check_wait(status: int, _left: int, _pages: int) -> None:
        if status == sqlite3.SQLITE_BUSY and time.monotonic() > deadline_s:
            raise StorageError(f"{source} is locked by another program.")

    with file.explained(str(source)):
        original = file.open_as_it_is(source)
    with closing(original), closing(file.connect_to(draft, "rw")) as copy:
        try:
            original.backup(copy, progress=check_wait, sleep=0.01)
            file.check_whole(copy, str(source))
        except sqlite3.OperationalError:  # such as a full disk, which is the copy's trouble
            raise
        except sqlite3.DatabaseError as error:
            raise file.damaged(str(source), error) from None


def _set_aside(database: Path) -> Path | None:
    """With the journal of a write that was cut short, which would ruin any other database."""
    stamp, count = time.strftime("%Y%m%d-%H%M%S"), 1
    while os.path.lexists(kept := database.with_stem(f"before-restore-{stamp}-{count}")):
        count += 1
    for log_kind in ("journal", "wal", "shm"):
        if (log := file.beside(database, log_kind)).exists():
            log.rename(file.beside(kept, log_kind))
    return database.rename(kept) if database.exists() else None
