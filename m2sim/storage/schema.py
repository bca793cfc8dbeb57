"""The tables. A new database is made as version 1 and migrated, so there is one way to each."""

import sqlite3

from m2sim.addresses import spelling
from m2sim.names import keys_of, name_key

SCHEMA_VERSION = 3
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

# Version 3 also folds more look-alikes in its keys.
_VERSION_3 = """
CREATE TABLE logins (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts,
    address TEXT NOT NULL,
    UNIQUE (account, address)
);
CREATE TABLE exemptions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('character', 'address')),
    value TEXT NOT NULL,
    reason TEXT NOT NULL,
    operator TEXT NOT NULL,
    date TEXT NOT NULL
);
CREATE TABLE changed_settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL CHECK (json_valid(value)),
    configured TEXT NOT NULL CHECK (json_valid(configured)),
    operator TEXT NOT NULL,
    date TEXT NOT NULL
) WITHOUT ROWID;
UPDATE kicks SET address = spelling(address), account_key = name_key(account),
    character_key = name_key(coalesce(
        CASE WHEN json_valid(evidence) THEN json_extract(evidence, '$.player') END, character_key
    ))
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
    3: [
        "SELECT id, account, address FROM logins",
        *(f"SELECT value FROM {table}" for table in ("exemptions", "changed_settings")),
    ],
}


def migrate(sql: sqlite3.Connection, version: int) -> None:
    """From `version`, which is 0 for an empty database. Call it inside one transaction."""
    if version < 1:
        _run(sql, _VERSION_1)
    if version < 2:
        _run(sql, _VERSION_2)
    if version < 3:
        sql.create_function("name_key", 1, lambda name: name_key(str(name)))
        sql.create_function("spelling", 1, lambda address: spelling(str(address)))
        _run(sql, _VERSION_3)
        new_keys = _rekey(sql, "accounts", "key")
        sql.create_function("new_key", 1, lambda key: new_keys.get(key, key))
        sql.execute("UPDATE characters SET account = new_key(account)")
        _rekey(sql, "characters", "account IS NULL, played DESC")
    sql.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _run(sql: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # executescript would commit first
        sql.execute(statement)


def _rekey(sql: sqlite3.Connection, table: str, precedence: str) -> dict[str, str]:
    """Gives each row today's key, and returns those that changed, by their old ones.

    Of names that fold together, one gets the common key: the one that is spelt that way, or else
    the one that had it, or else the first by `precedence`. The others are twins: see `keys_of`.
    """
    rows = sql.execute(f"SELECT key, name FROM {table} ORDER BY {precedence}").fetchall()
    keys = {old: keys_of(str(name)) for old, name in rows}
    taken, changed = {"", *(own for own, _ in keys.values())}, {}
    for old in sorted(keys, key=lambda old: old != keys[old][1]):
        own, common = keys[old]
        taken.add(new := own if common in taken else common)
        if new != old:
            changed[old] = new
    # In two steps, because one row's new key may be another's old one. No name holds a NUL.
    rename = f"UPDATE {table} SET key = ? WHERE key = ?"
    sql.executemany(rename, [(f"\0{old}", old) for old in changed])
    sql.executemany(rename, [(new, f"\0{old}") for old, new in changed.items()])
    return changed
