"""Opening the SQLite file: making it, refusing a bad one untouched, and migrating an old one.

It uses a rollback journal, not a write-ahead log: at rest it is one file that is safe to copy, and
any other program's lock on it shows. A crash in the middle of a write leaves that journal beside
the file, and whoever opens the file next uses it to undo the write.
"""

import logging
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from m2sim.errors import UserError
from m2sim.runtime.files import make_private, make_private_folder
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
        is_unused = _check_header(path)
        if beside(path, "wal").exists():
            # Refuse a bad one before SQLite can replay a crash's log into it.
            with closing(connect_to(path, "ro")) as sql:
                check_whole(sql, str(path))
        sql = on_failure.enter_context(closing(connect_to(path, "rw")))
        sql.execute("BEGIN EXCLUSIVE")  # fails while anyone else holds any lock
        check_whole(sql, str(path))
        sql.execute("ROLLBACK")
        for pragma in ("journal_mode = DELETE", "synchronous = EXTRA", "temp_store = MEMORY"):
            sql.execute(f"PRAGMA {pragma}")
        if is_unused:
            with suppress(sqlite3.OperationalError):  # a full disk must not stop the start
                mark_as_used(sql)
        with sql:
            sql.execute("BEGIN IMMEDIATE")
            if (version := _version(sql, str(path))) < SCHEMA_VERSION:
                log.info("migrating %s from schema version %d to %d", path, version, SCHEMA_VERSION)
                migrate(sql, version)
        on_failure.pop_all()
    return sql


def open_for_reading(path: Path) -> sqlite3.Connection:
    """A database of an older version is migrated in a copy in memory."""
    with explained(str(path)), ExitStack() as opened:
        sql = opened.enter_context(closing(open_as_it_is(path)))
        if (version := _version(sql, str(path))) == SCHEMA_VERSION:
            opened.pop_all()
            return sql
        sql.backup(copy := _connect(":memory:"))
        migrate(copy, version)
        return copy


def open_as_it_is(path: Path) -> sqlite3.Connection:
    """Changes nothing, except that it undoes a write that a crash cut short."""
    _check_header(path)
    sql = connect_to(path, "rw" if beside(path, "journal").exists() else "ro")
    sql.execute("PRAGMA query_only = 1")
    return sql


def log_folder(folder: str, stored: str = "accounts, bans and kicks") -> None:
    if folder:
        log.info("storing in %s", Path(folder).absolute())
    else:
        log.warning("nothing is stored: %s are lost at the stop. See --data", stored)


@contextmanager
def sole_server(folder: Path) -> Iterator[None]:
    """Keeps other servers out of `folder`, but not `m2sim account`. It ends with the process."""
    if os.path.isfile(folder):  # noqa: PTH113 (Path.is_file can raise)
        raise StorageError(f"{folder} is a file. --data (storage.folder) names a folder.")
    path = folder / "server.lock"
    with ExitStack() as held:
        with explained(str(path)):
            make_private_folder(folder)
            if not path.exists():  # closing it while this process holds it would drop the lock
                path.touch(0o600)
            make_private(path)
            # SQLite's file locks work on every system, which Python's own do not.
            lock = held.enter_context(closing(sqlite3.connect(path, timeout=0)))
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise StorageError(
                    f"{folder / FILE_NAME} is locked by another m2sim server."
                    " Stop that one first, or use another --data folder, or --no-data."
                ) from None
        yield


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False, uri=True
    )


def connect_to(path: Path, mode: str) -> sqlite3.Connection:
    return _connect(f"{path.absolute().as_uri()}?mode={mode}")


def beside(path: Path, log_kind: str) -> Path:
    """One of the files in which SQLite keeps unfinished writes: "journal" or "wal"."""
    return path.with_name(f"{path.name}-{log_kind}")


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """An empty file to fill and then rename, so that `path` appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(0o600)  # it will hold password hashes
        yield draft


def _create(path: Path) -> None:
    make_private_folder(path.parent)
    with drafting(path) as draft:
        with closing(connect_to(draft, "rw")) as sql, sql:
            sql.execute("BEGIN")
            migrate(sql, 0)
        if not path.exists():  # or else a server and a command have started together
            for log_kind in ("journal", "wal"):  # of a file that was moved away
                beside(path, log_kind).unlink(missing_ok=True)
            draft.replace(path)
            log.info("made a new database, %s", path)


def mark_as_used(sql: sqlite3.Connection) -> None:
    """Commits once, and changes nothing else. See `_check_header`."""
    sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _check_header(path: Path) -> bool:
    """Returns whether the file is unused: new, or a backup that somebody copied here.

    SQLite would ruin such a backup by playing into it the journal of the crashed database that it
    replaces. Its header counts one commit, where that of a database in use counts more.
    """
    with path.open("rb") as file:
        header = file.read(64)
    if not header:
        raise StorageError(
            f"{path} is empty (0 bytes), as after a failed copy or a full disk."
            " Run `m2sim restore` with a backup, or delete it to start with no accounts."
        )
    if not header.startswith(b"SQLite format 3\0"):
        raise damaged(str(path), "it is not an SQLite file")
    _refuse_newer(int.from_bytes(header[60:]), str(path))
    is_unused, journal = int.from_bytes(header[24:28]) == 1, beside(path, "journal")
    with suppress(FileNotFoundError):
        if is_unused and journal.stat().st_mtime < path.stat().st_ctime:
            journal.unlink()
    return is_unused


def _version(sql: sqlite3.Connection, name: str) -> int:
    (version,) = sql.execute("PRAGMA user_version").fetchone()
    (application,) = sql.execute("PRAGMA application_id").fetchone()
    _refuse_newer(version, name)
    if application != APPLICATION_ID or version < 1:
        raise StorageError(f"{name} is not an m2sim database. Use another --data folder.")
    return int(version)


def check_whole(sql: sqlite3.Connection, name: str) -> None:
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
    return StorageError(f"{name} is corrupt ({cause}). Run `m2sim restore`, or move it away.")


@contextmanager
def explained(name: str, hint: str = " Check --data (storage.folder).") -> Iterator[None]:
    """Turns whatever goes wrong with the database `name` into a StorageError."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{name}: {error.strerror}.{hint}") from None
    except UnicodeDecodeError:  # of SQLite's own message, which quotes the damaged schema
        raise damaged(name, "its schema is unreadable") from None
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                raise StorageError(f"{name} is locked by another program.") from None
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
                raise damaged(name, ascii(str(error))[1:-1]) from None
        raise StorageError(f"{name}: {error}.") from None
