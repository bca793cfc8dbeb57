"""The SQLite file. Every call may wait for the disk, and what it wrote is durable when it returns.

It uses a rollback journal, not a write-ahead log: at rest it is one file that is safe to copy, and
any other program's lock on it shows.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from m2sim.errors import UserError

FILE_NAME = "m2sim.sqlite3"
SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"m2sm")
LOCK_WAIT_S = 2.0

_SCHEMA = f"""
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS accounts (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    password_hash TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS characters (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    account TEXT REFERENCES accounts,
    job INTEGER NOT NULL CHECK (job BETWEEN 0 AND 2),
    sex INTEGER NOT NULL CHECK (sex BETWEEN 0 AND 1),
    hair INTEGER NOT NULL CHECK (hair BETWEEN 0 AND 127),
    map TEXT,
    x INTEGER NOT NULL CHECK (typeof(x) = 'integer'),
    y INTEGER NOT NULL CHECK (typeof(y) = 'integer'),
    played INTEGER NOT NULL CHECK (typeof(played) = 'integer')
) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class StorageError(UserError):
    """The database cannot be opened, read or written."""


class AccountRow(NamedTuple):
    key: str  # the name, case-folded
    name: str
    password_hash: str


class CharacterRow(NamedTuple):
    key: str  # the name, case-folded
    name: str
    account: str | None = None  # its key; None for a guest
    job: int = 0
    sex: int = 0
    hair: int = 0
    map: str | None = None  # None until it has been in the world
    x: int = 0
    y: int = 0
    played: int = 0  # higher is more recent


_ACCOUNTS = f"SELECT {', '.join(AccountRow._fields)} FROM accounts"
_CHARACTERS = f"SELECT {', '.join(CharacterRow._fields)} FROM characters"
_FROM_JSON = ", ".join(f"json_extract(value, '$[{i}]')" for i in range(len(CharacterRow._fields)))


class Database:
    """Use it from one thread at a time. Its methods raise StorageError."""

    def __init__(self, folder: Path | None) -> None:
        """Opens or makes the file in `folder`. With None it lives in memory."""
        self._name = str(folder / FILE_NAME) if folder else "the database in memory"
        with _explained(self._name), ExitStack() as on_failure:
            if folder:
                _prepare(folder / FILE_NAME)
            self._sql = _connect(folder and folder / FILE_NAME)
            on_failure.callback(self._sql.close)
            self._sql.execute("BEGIN EXCLUSIVE")  # fails while anyone else holds any lock
            is_new = _inspect(self._sql, self._name)
            self._sql.execute("ROLLBACK")
            for pragma in ("journal_mode = DELETE", "synchronous = EXTRA", "temp_store = MEMORY"):
                self._sql.execute(f"PRAGMA {pragma}")
            if is_new:
                self._sql.executescript(_SCHEMA)
            on_failure.pop_all()

    def close(self) -> None:
        self._sql.close()

    def account(self, key: str) -> AccountRow | None:
        with _explained(self._name):
            rows = self._sql.execute(f"{_ACCOUNTS} WHERE key = ?", [key]).fetchall()
        return AccountRow._make(rows[0]) if rows else None

    def accounts(self) -> list[AccountRow]:
        with _explained(self._name):
            return list(map(AccountRow._make, self._sql.execute(f"{_ACCOUNTS} ORDER BY key")))

    def characters(self) -> list[CharacterRow]:
        """The most recently played comes last."""
        with _explained(self._name):
            rows = self._sql.execute(f"{_CHARACTERS} ORDER BY played")
            return list(map(CharacterRow._make, rows))

    def add_account(self, row: AccountRow, max_accounts: int | None = None) -> bool:
        """False if the name is taken or there are `max_accounts` already."""
        statement = (
            "INSERT OR IGNORE INTO accounts SELECT :key, :name, :password_hash"
            " WHERE :most IS NULL OR (SELECT count(*) FROM accounts) < :most"
        )
        with self._transaction() as sql:
            return sql.execute(statement, {**row._asdict(), "most": max_accounts}).rowcount == 1

    def set_password(self, key: str, password_hash: str) -> bool:
        """False if there is no such account."""
        statement = "UPDATE accounts SET password_hash = ? WHERE key = ?"
        with self._transaction() as sql:
            return sql.execute(statement, [password_hash, key]).rowcount == 1

    def add_character(self, row: CharacterRow) -> None:
        """A guest of that name becomes this character, and keeps its place."""
        self._upsert([row], ("name", "account", "job", "sex", "hair"))

    def save_places(self, rows: Sequence[CharacterRow], forgotten_guests: Sequence[str]) -> None:
        """Never changes an owner, so a guest's late save cannot undo `add_character`."""
        self._upsert(rows, ("map", "x", "y", "played"), forgotten_guests)

    def _upsert(
        self, rows: Sequence[CharacterRow], columns: Sequence[str], forgotten: Sequence[str] = ()
    ) -> None:
        # All rows go in one statement: executemany would queue for the GIL once per row.
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns)
        with self._transaction() as sql:
            sql.execute(
                f"INSERT INTO characters SELECT {_FROM_JSON} FROM json_each(?) WHERE true"
                f" ON CONFLICT (key) DO UPDATE SET {changes}",
                [json.dumps(rows)],
            )
            sql.execute(
                "DELETE FROM characters"
                " WHERE account IS NULL AND key IN (SELECT value FROM json_each(?))",
                [json.dumps(forgotten)],
            )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with _explained(self._name), self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            yield self._sql


@contextmanager
def sole_server(folder: Path) -> Iterator[None]:
    """Keeps other servers out of `folder`, but not `m2sim account`. It ends with the process."""
    if os.path.isfile(folder):  # noqa: PTH113 (Path.is_file can raise)
        raise StorageError(f"{folder} is a file. --data (storage.folder) names a folder.")
    path = folder / "server.lock"
    with ExitStack() as held:
        with _explained(str(path)):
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


def _connect(path: Path | None, mode: str = "rw") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}" if path else ":memory:"
    return sqlite3.connect(
        uri, LOCK_WAIT_S, isolation_level=None, check_same_thread=False, uri=True
    )


def _prepare(path: Path) -> None:
    """Make a missing file. Refuse a bad one before SQLite can replay a crash's log into it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # it holds password hashes
    with path.open("rb") as file:
        header = file.read(64)
    if header.startswith(b"SQLite format 3\0"):
        _refuse_newer(int.from_bytes(header[60:]), str(path))
    elif header:
        raise _damaged(str(path), "it is not an SQLite file")
    if path.with_name(f"{path.name}-wal").exists():
        with closing(_connect(path, "ro")) as sql:
            _inspect(sql, str(path))


def _inspect(sql: sqlite3.Connection, name: str) -> bool:
    """True if the database is empty, False if it is ours and whole."""
    (version,) = sql.execute("PRAGMA user_version").fetchone()
    (application,) = sql.execute("PRAGMA application_id").fetchone()
    _refuse_newer(version, name)
    if not (version or application or sql.execute("SELECT 1 FROM sqlite_master").fetchall()):
        return True
    if (application, version) != (APPLICATION_ID, SCHEMA_VERSION):
        raise StorageError(f"{name} is not an m2sim database. Use another --data folder.")
    [(verdict,)] = sql.execute("PRAGMA integrity_check(1)").fetchall()
    if verdict != "ok":
        raise _damaged(name, verdict.splitlines()[-1])
    for query in (_ACCOUNTS, _CHARACTERS):
        sql.execute(f"{query} LIMIT 0")
    return False


def _refuse_newer(version: int, name: str) -> None:
    if version > SCHEMA_VERSION:
        raise StorageError(
            f"{name} was written by a newer m2sim: its schema version is {version}, and this one"
            f" reads {SCHEMA_VERSION}. Upgrade m2sim, or use another --data folder."
        )


def _damaged(name: str, cause: object) -> StorageError:
    return StorageError(f"{name} is corrupt ({cause}). Restore a copy, or move it away.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"{name}: {error.strerror}. Check --data (storage.folder).") from None
    except UnicodeDecodeError:  # of SQLite's own message, which quotes the damaged schema
        raise _damaged(name, "its schema is unreadable") from None
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                raise StorageError(f"{name} is locked by another program.") from None
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
                raise _damaged(name, ascii(str(error))[1:-1]) from None
        raise StorageError(f"{name}: {error}.") from None
