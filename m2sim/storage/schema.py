"""The tables. A new database is made as version 1 and migrated, so there is one way to each."""

import sqlite3

from m2sim.names import name_key

SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"m2sm")

_VERSION_1 = f"""
CREATE TABLE accounts (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    password_hash TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE characters (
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
PRAGMA application_id = {APPLICATION_ID}
"""

_VERSION_2 = """
ALTER TABLE characters
    ADD COLUMN reserved_s INTEGER NOT NULL DEFAULT 0 CHECK (typeof(reserved_s) = 'integer');
UPDATE characters SET reserved_s = strftime('%s') WHERE account IS NULL;
CREATE TABLE kicks (
    id INTEGER PRIMARY KEY,
    date_s REAL NOT NULL CHECK (date_s BETWEEN 0 AND 1e11),
    player_id INTEGER NOT NULL,
    account TEXT NOT NULL,
    certified INTEGER NOT NULL,
    address TEXT NOT NULL,
    operator TEXT NOT NULL,
    character_key TEXT NOT NULL,
    account_key TEXT NOT NULL,
    reason TEXT NOT NULL,
    evidence TEXT NOT NULL
);
CREATE INDEX kicks_by_address ON kicks (address);
CREATE TABLE bans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('character', 'account', 'address')),
    value TEXT NOT NULL,
    reason TEXT NOT NULL,
    operator TEXT NOT NULL,
    date_s REAL NOT NULL CHECK (date_s BETWEEN 0 AND 1e11),
    ends_s REAL CHECK (ends_s BETWEEN 0 AND 1e11),
    until_restart INTEGER NOT NULL
);
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    date TEXT NOT NULL,
    operator TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL,
    from_shell INTEGER NOT NULL
)
"""

# A query for each table of each version, which fails if that is not whole.
PROBES = {
    1: [
        "SELECT key, name, password_hash FROM accounts",
        "SELECT key, name, account, job, sex, hair, map, x, y, played FROM characters",
    ],
    2: [
        "SELECT reserved_s FROM characters",
        *(f"SELECT id FROM {table}" for table in ("kicks", "bans", "actions")),
    ],
}


def migrate(sql: sqlite3.Connection, version: int) -> None:
    """From `version`, which is 0 for an empty database. Call it inside one transaction."""
    if version < 1:
        _run(sql, _VERSION_1)
    if version < 2:
        _run(sql, _VERSION_2)
        for old, new in _rekey(sql, "accounts", "key"):
            sql.execute("UPDATE characters SET account = ? WHERE account = ?", [new, old])
        _rekey(sql, "characters", "account IS NULL, played DESC")
        sql.execute("PRAGMA user_version = 2")


def _run(sql: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # executescript would commit first
        sql.execute(statement)


def _rekey(sql: sqlite3.Connection, table: str, precedence: str) -> list[tuple[str, str]]:
    """Version 1 keyed names by case alone. A row whose new key is taken stays, as a twin."""
    changed = []
    for (old,) in sql.execute(f"SELECT key FROM {table} ORDER BY {precedence}").fetchall():
        statement = f"UPDATE OR IGNORE {table} SET key = ? WHERE key = ?"
        if (new := name_key(old)) not in ("", old) and sql.execute(statement, [new, old]).rowcount:
            changed.append((old, new))
    return changed
