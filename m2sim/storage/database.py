"""Reading and writing the tables. A call may wait for the disk, and is durable when it returns."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from m2sim.errors import UserError
from m2sim.names import keys_of, name_key
from m2sim.storage import file
from m2sim.storage.bans import Ban, BanList
from m2sim.storage.history import KickRecord, OperatorAction, read_evidence

MAX_BANS = 20_000
MAX_ACTIONS = 10_000
ADDRESSES_PER_ACCOUNT = 50  # from which it has logged in; the longest unused is forgotten
ROWS_PER_SOURCE = 100  # in a full history, those beyond a source's latest 100 go first


class AccountRow(NamedTuple):
    key: str  # see `names.keys_of`
    name: str
    password_hash: str


class CharacterRow(NamedTuple):
    key: str  # see `names.keys_of`
    name: str
    account: str | None = None  # its key; None for a guest
    job: int = 0
    sex: int = 0
    hair: int = 0
    map: str | None = None  # None until it has been in the world
    x: int = 0
    y: int = 0
    played: int = 0  # higher is more recent
    reserved_s: int = 0  # when a guest with a reserved slot last played, as Unix time


class KickSearch(NamedTuple):
    """Each condition that is given must hold."""

    text: str = ""  # part of the character, account, address, reason or date
    character: str | None = None
    account_or_address: str | None = None
    id: int | None = None
    before_id: int | None = None
    since_s: float = 0


_ACCOUNTS = f"SELECT {', '.join(AccountRow._fields)} FROM accounts"
_CHARACTERS = f"SELECT {', '.join(CharacterRow._fields)} FROM characters"
_ACTIONS = "SELECT date, operator, action, detail FROM actions"
_KICKS = """
SELECT id, date_s, player_id, account, certified, address, operator, evidence FROM kicks
WHERE (:character IS NULL OR character_key = :character)
  AND (:owner IS NULL OR :owner IN (account_key, address))
  AND (:id IS NULL OR id = :id) AND (:before_id IS NULL OR id < :before_id) AND date_s >= :since_s
  AND (instr(character_key, :text) OR instr(account_key, :text) OR instr(address, :text)
    OR instr(reason, :text)
    OR :text GLOB '????-*' AND instr(datetime(date_s, 'unixepoch'), :date) = 1)
ORDER BY id DESC LIMIT :limit
"""
_PRUNE = """
DELETE FROM {table} WHERE id IN (
    SELECT id FROM (
        SELECT id, row_number() OVER (PARTITION BY {source} ORDER BY id DESC) AS age FROM {table}
    ) ORDER BY age > ? DESC, id LIMIT ?
)
"""


class Database:
    """Use it from one thread at a time. Its methods raise StorageError."""

    def __init__(self, folder: Path | None, *, read_only: bool = False) -> None:
        """Opens or makes the file in `folder`. With None it lives in memory."""
        self._name = str(folder / file.FILE_NAME) if folder else "the database in memory"
        open_file = file.open_for_reading if read_only else file.open_for_writing
        self._sql = open_file(folder / file.FILE_NAME) if folder else file.open_in_memory()
        self._followed_id: int = self.read("SELECT coalesce(max(id), 0) FROM actions")[0][0]

    def close(self) -> None:
        self._sql.close()

    def data_version(self) -> int:
        """It changes when another program has written."""
        return int(self.read("PRAGMA data_version")[0][0])

    # Accounts

    def account(self, name: str) -> AccountRow | None:
        query = f"{_ACCOUNTS} WHERE key IN (:own, :common) ORDER BY key = :own DESC"
        own, common = keys_of(name)
        rows = self.read(query, {"own": own, "common": common})
        return AccountRow._make(rows[0]) if rows else None

    def accounts(self) -> list[AccountRow]:
        return list(map(AccountRow._make, self.read(f"{_ACCOUNTS} ORDER BY key")))

    def add_account(self, row: AccountRow, max_accounts: int | None = None) -> bool:
        """False if the name is taken or there are `max_accounts` already."""
        statement = (
            "INSERT OR IGNORE INTO accounts SELECT :key, :name, :password_hash"
            " WHERE :most IS NULL OR (SELECT count(*) FROM accounts) < :most"
        )
        with self.transaction() as sql:
            return sql.execute(statement, {**row._asdict(), "most": max_accounts}).rowcount == 1

    def set_password(self, account: AccountRow, password_hash: str) -> bool:
        """False if the account is gone, or has had another password set since it was read."""
        statement = "UPDATE accounts SET password_hash = ? WHERE key = ? AND password_hash = ?"
        values = password_hash, account.key, account.password_hash
        with self.transaction() as sql:
            return sql.execute(statement, values).rowcount == 1

    def login_addresses(self, key: str) -> list[str]:
        """Those from which the account has logged in, the latest first."""
        query = "SELECT address FROM logins WHERE account = ? ORDER BY id DESC"
        return [address for (address,) in self.read(query, [key])]

    def add_login_address(self, key: str, address: str) -> None:
        with self.transaction() as sql:
            sql.execute(
                "INSERT OR REPLACE INTO logins SELECT NULL, key, ? FROM accounts WHERE key = ?",
                [address, key],
            )
            sql.execute(
                "DELETE FROM logins WHERE id IN"
                " (SELECT id FROM logins WHERE account = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [key, ADDRESSES_PER_ACCOUNT],
            )

    def delete_account(self, key: str) -> list[str]:
        """With its characters, whose names it returns."""
        with self.transaction() as sql:
            names = sql.execute("SELECT name FROM characters WHERE account = ?", [key]).fetchall()
            sql.execute("DELETE FROM characters WHERE account = ?", [key])
            sql.execute("DELETE FROM logins WHERE account = ?", [key])
            sql.execute("DELETE FROM accounts WHERE key = ?", [key])
        return [name for (name,) in names]

    # Characters

    def characters(self) -> list[CharacterRow]:
        """The most recently played comes last."""
        return list(map(CharacterRow._make, self.read(f"{_CHARACTERS} ORDER BY played")))

    def add_character(self, row: CharacterRow) -> bool:
        """False if its account is gone, or one has it. A guest of that name keeps its place."""
        is_free = (
            "json_extract(value, '$[2]') IN (SELECT key FROM accounts) AND NOT EXISTS (SELECT 1"
            " FROM characters WHERE key = json_extract(value, '$[0]') AND account IS NOT NULL)"
        )
        return self._upsert([row], ("name", "account", "job", "sex", "hair"), is_free) == 1

    def delete_character(self, key: str) -> None:
        with self.transaction() as sql:
            sql.execute("DELETE FROM characters WHERE key = ?", [key])

    def save_places(self, rows: Sequence[CharacterRow], forgotten_guests: Sequence[str]) -> None:
        """A late save undoes nothing: it changes no owner and restores no deleted character."""
        is_guest_or_stored = (
            "json_extract(value, '$[2]') IS NULL"
            " OR json_extract(value, '$[0]') IN (SELECT key FROM characters)"
        )
        with self.transaction() as sql:
            self._upsert(rows, ("map", "x", "y", "played", "reserved_s"), is_guest_or_stored)
            sql.execute(
                "DELETE FROM characters"
                " WHERE account IS NULL AND key IN (SELECT value FROM json_each(?))",
                [json.dumps(forgotten_guests)],
            )

    def _upsert(self, rows: Sequence[CharacterRow], columns: Sequence[str], where: str) -> int:
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns)
        with self.transaction() as sql:
            return sql.execute(
                f"INSERT INTO characters {_from_json(len(CharacterRow._fields))} WHERE {where}"
                f" ON CONFLICT (key) DO UPDATE SET {changes}",
                [json.dumps(rows)],
            ).rowcount

    # Bans

    def bans(self) -> BanList:
        rows = self.read("SELECT * FROM bans ORDER BY id")
        try:
            return BanList(Ban(*row)._replace(until_restart=bool(row[-1])) for row in rows)
        except UserError as error:
            raise file.damaged(self._name, f"in a ban, {error}") from None

    def add_bans(self, bans: Sequence[Ban], max_bans: int = MAX_BANS) -> list[Ban]:
        """Returns them with their ids. Raises UserError if they would make over `max_bans`."""
        with self.transaction() as sql:
            if sql.execute("SELECT count(*) FROM bans").fetchone()[0] + len(bans) > max_bans:
                raise UserError(f"there are {max_bans:,} bans already. Lift some, or ban a range.")
            statement = "INSERT INTO bans VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            return [ban._replace(id=sql.execute(statement, ban).lastrowid) for ban in bans]

    def delete_ban(self, ban: Ban) -> None:
        with self.transaction() as sql:
            sql.execute("DELETE FROM bans WHERE id = ?", [ban.id])

    def delete_ended_bans(self, *, is_restart: bool = False) -> list[Ban]:
        query = "SELECT * FROM bans WHERE ends_s <= ? OR until_restart AND ?"
        ended = list(map(Ban._make, self.read(query, [time.time(), is_restart])))
        if ended:
            with self.transaction():
                for ban in ended:
                    self.delete_ban(ban)
        return ended

    # History

    def last_kick_id(self) -> int:
        return int(self.read("SELECT coalesce(max(id), 0) FROM kicks")[0][0])

    def add_kicks(self, kicks: Sequence[KickRecord], max_kicks: int) -> None:
        rows = [
            (
                *kick[:-1],
                name_key(kick.evidence.player),
                name_key(kick.account),
                kick.evidence.reason,
                json.dumps(kick.evidence.to_json(), separators=(",", ":")),
            )
            for kick in kicks
        ]
        with self.transaction() as sql:
            sql.execute(f"INSERT OR REPLACE INTO kicks {_from_json(11)}", [json.dumps(rows)])
            _prune(sql, "kicks", max_kicks, source="address")

    def kicks(self, search: KickSearch, limit: int) -> list[KickRecord]:
        """Newest first."""
        text, character, owner, id, before_id, since_s = search
        values = {
            "text": name_key(text),
            "date": name_key(text).replace("t", " ").rstrip("z"),
            "character": character and name_key(character),
            "owner": owner and name_key(owner),
            "id": _in_range(id),
            "before_id": _in_range(before_id),
            "limit": _in_range(limit),
            "since_s": since_s,
        }
        return [self._kick(*row) for row in self.read(_KICKS, values)]

    def _kick(self, *row: Any) -> KickRecord:
        try:
            record = KickRecord._make((*row[:-1], read_evidence(row[-1])))
        except ValueError:
            raise file.damaged(self._name, f"the evidence of kick {row[0]} is unreadable") from None
        return record._replace(certified=bool(record.certified))

    def add_actions(self, actions: Sequence[OperatorAction], *, from_shell: bool = False) -> None:
        """`from_shell`: done by a command beside the server, which must be told."""
        with self.transaction() as sql:
            rows = json.dumps([(None, *action, from_shell) for action in actions])
            sql.execute(f"INSERT INTO actions {_from_json(6)}", [rows])
            _prune(sql, "actions", MAX_ACTIONS, source="operator, action")

    def actions(self, limit: int, text: str = "") -> list[OperatorAction]:
        """Those that hold `text`, newest first."""
        line = "date || ' ' || replace(date, 'T', ' ') || ' ' || operator || ': ' || action"
        query = f"{_ACTIONS} WHERE instr(lower({line} || ' ' || detail), lower(?))"
        rows = self.read(f"{query} ORDER BY id DESC LIMIT ?", [text, min(limit, MAX_ACTIONS)])
        return list(map(OperatorAction._make, rows))

    def knows_name(self, name: str) -> bool:
        """Whether a character or an account is stored under it, or is in the history."""
        query = (
            "SELECT 1 FROM kicks WHERE :key IN (character_key, account_key) UNION ALL"
            " SELECT 1 FROM characters WHERE key = :key UNION ALL"
            " SELECT 1 FROM accounts WHERE key = :key LIMIT 1"
        )
        return bool(self.read(query, {"key": name_key(name)}))

    def follow_shell(self) -> tuple[list[OperatorAction], BanList | None]:
        """What commands have done since the last call, and the bans if there was anything."""
        query = "SELECT id, date, operator, action, detail FROM actions WHERE from_shell AND id > ?"
        if not (rows := self.read(f"{query} ORDER BY id", [self._followed_id])):
            return [], None
        bans = self.bans()
        self._followed_id = rows[-1][0]
        return [OperatorAction._make(row[1:]) for row in rows], bans

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All that is written inside is kept, or none of it. One inside another joins it."""
        if self._sql.in_transaction:
            yield self._sql
            return
        with file.explained(self._name), self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            yield self._sql

    def read(self, query: str, values: Sequence[object] | dict[str, Any] = ()) -> list[Any]:
        with file.explained(self._name):
            return self._sql.execute(query, values).fetchall()


def _in_range(number: int | None) -> int | None:
    """SQLite takes no more than 64 bits."""
    return number and max(0, min(number, 1 << 62))


def _from_json(columns: int) -> str:
    """Many rows go in one statement: executemany would queue for the GIL once for each."""
    cells = ", ".join(f"json_extract(value, '$[{i}]')" for i in range(columns))
    return f"SELECT {cells} FROM json_each(?)"


def _prune(sql: sqlite3.Connection, table: str, most: int, *, source: str) -> None:
    """The noisiest source goes first, so that nobody can wash out the history with a flood."""
    if (surplus := sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0] - most) > 0:
        sql.execute(_PRUNE.format(table=table, source=source), [ROWS_PER_SOURCE, surplus])
