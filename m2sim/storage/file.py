"""Opening the SQLite file: making it, refusing a bad one untouched, and migrating an old one.

It uses a rollback journal, not a write-ahead log: at rest it is one file that is safe to copy, and
any other program's lock on it shows.
"""

import logging
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from m2sim.errors import UserError
from m2sim.storage.schema import APPLICATION_ID, PROBES, SCHEMA_VERSION, migrate

log = logging.getLogger(__name__)

FILE_NAME = "m2sim.sqlite3"
LOCK_WAIT_S = 2.0


class StorageError(UserError):
    """The database cannot be opened, read or written."""


def open_in_memory() -> sqlite3.Connection:
    sql = _connect(":memory:")
    sql.execute("PRAGMA temp_store = MEMORY")
    migrate(sql, 0)
    return sql


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Makes a missing file, and brings an old one up to date."""
    with explained(str(path)), ExitStack() as on_failure:
        if not path.exists():
            _create(path)
        _check_header(path)
        if path.with_name(f"{path.name}-wal").exists():
            # Refuse a bad one before SQLite can replay a crash's log into it.
            with closing(_connect_to(path, "ro")) as sql:
                _check_whole(sql, str(path))
        sql = on_failure.enter_context(closing(_connect_to(path, "rw")))
        sql.execute("BEGIN EXCLUSIVE")  # fails while anyone else holds any lock
        _check_whole(sql, str(path))
        sql.execute("ROLLBACK")
        for pragma in ("journal_mode = DELETE", "synchronous = EXTRA", "temp_store = MEMORY"):
            sql.execute(f"PRAGMA {pragma}")
        with sql:
            sql.execute("BEGIN IMMEDIATE")
            if (version := _version(sql, str(path))) < SCHEMA_VERSION:
                log.info("migrating %s from schema version %d to %d", path, version, SCHEMA_VERSION)
                migrate(sql, version)
        on_failure.pop_all()
    return sql


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Changes nothing. A database of an older version is migrated in a copy in memory."""
    with explained(str(path)), ExitStack() as opened:
        _check_header(path)
        sql = opened.enter_context(closing(_connect_to(path, "ro")))
        if (version := _version(sql, str(path))) == SCHEMA_VERSION:
            opened.pop_all()
            return sql
        sql.backup(copy := _connect(":memory:"))
        migrate(copy, version)
        return copy


@contextmanager
def sole_server(folder: Path) -> Iterator[None]:
    """Keeps other servers out of `folder`, but not `m2sim account`. It ends with the process."""
    if os.path.isfile(folder):  # noqa: PTH113 (Path.is_file can raise)
        raise StorageError(f"{folder} is a file. --data (storage.folder) names a folder.")
    path = folder / "server.lock"
    with ExitStack() as held:
        with explained(str(path)):
            folder.mkdir(parents=True, exist_ok=True)
            # SQLite's file locks work on every system, which Python's own do not.
            lock = held.enter_context(closing(sqlite3.connect(path, timeout=0)))
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise StorageError(
                    f"{folder / FILE_NAME} is locked by another m2sim server."
                    " Stop it, or give this one another --data folder."
                ) from None
        yield


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, LOCK_WAIT_S, isolation_level=None, check_same_thread=False, uri=True
    )


def _connect_to(path: Path, mode: str) -> sqlite3.Connection:
    return _connect(f"{path.absolute().as_uri()}?mode={mode}")


def _create(path: Path) -> None:
    """The file appears whole or not at all, so an empty one is never our own doing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(0o600)  # it holds password hashes
        with closing(_connect_to(draft, "rw")) as sql, sql:
            sql.execute("BEGIN")
            migrate(sql, 0)
        if not path.exists():  # or else a server and a command have started together
            for log_kind in ("journal", "wal"):  # of a file that was moved away
                path.with_name(f"{path.name}-{log_kind}").unlink(missing_ok=True)
            draft.replace(path)
            log.info("made a new database, %s", path)


def _check_header(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(64)
    if not header:
        raise StorageError(
            f"{path} is empty (0 bytes), as after a failed copy or a full disk."
            " Restore a copy, or delete it to start with no accounts or characters."
        )
    if not header.startswith(b"SQLite format 3\0"):
        raise damaged(str(path), "it is not an SQLite file")
    _refuse_newer(int.from_bytes(header[60:]), str(path))


def _version(sql: sqlite3.Connection, name: str) -> int:
    (version,) = sql.execute("PRAGMA user_version").fetchone()
    (application,) = sql.execute("PRAGMA application_id").fetchone()
    _refuse_newer(version, name)
    if application != APPLICATION_ID or version < 1:
        raise StorageError(f"{name} is not an m2sim database. Use another --data folder.")
    return int(version)


def _check_whole(sql: sqlite3.Connection, name: str) -> None:
    version = _version(sql, name)
    [(verdict,)] = sql.execute("PRAGMA integrity_check(1)").fetchall()
    if verdict != "ok":
        raise damaged(name, verdict.splitlines()[-1])
    for earlier in range(1, version + 1):
        for query in PROBES[earlier]:
            sql.execute(f"{query} LIMIT 0")


def _refuse_newer(version: int, name: str) -> None:
    if version > SCHEMA_VERSION:
        raise StorageError(
            f"{name} was written by a newer m2sim: its schema version is {version}, and this one"
            f" reads {SCHEMA_VERSION}. Upgrade m2sim, or use another --data folder."
        )


def damaged(name: str, cause: object) -> StorageError:
    return StorageError(f"{name} is corrupt ({cause}). Restore a copy, or move it away.")


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns whatever goes wrong with the database `name` into a StorageError."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{name}: {error.strerror}. Check --data (storage.folder).") from None
    except UnicodeDecodeError:  # of SQLite's own message, which quotes the damaged schema
        raise damaged(name, "its schema is unreadable") from None
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                raise StorageError(f"{name} is locked by another program.") from None
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
                raise damaged(name, ascii(str(error))[1:-1]) from None
        raise StorageError(f"{name}: {error}.") from None
