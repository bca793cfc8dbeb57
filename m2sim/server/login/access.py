"""Whatever takes away access also ends the certs and the sessions that it gave.

A client can do that on the login ports, and an operator with `m2sim account` from another process.
That command only writes to the database, so the server looks there for changes by others.
"""

import asyncio
import logging
from collections.abc import Collection

from m2sim.dismissal import NAME_OWNED, Dismissal
from m2sim.language import Text
from m2sim.server.login.certs import Certs
from m2sim.server.sessions import Sessions
from m2sim.storage.database import AccountRow, CharacterRow, Database
from m2sim.storage.file import StorageError
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

FOLLOW_S = 0.2  # between looks at the database

_NEW_PASSWORD = (
    "password_changed",
    Text(
        "This account's password has been changed. Log in again.",
        "此账号的密码已修改，请重新登录。",
    ),
)
_NO_ACCOUNT = "account_deleted", Text("This account has been deleted.", "此账号已被删除。")
_NO_CHARACTER = "character_deleted", Text("This character has been deleted.", "此角色已被删除。")


class Access:
    """Call each method as soon as the database has made the change, with no await in between."""

    def __init__(self, store: Store, certs: Certs, sessions: Sessions) -> None:
        self._store = store
        self._characters = store.characters
        self._certs = certs
        self._sessions = sessions
        self._accounts: dict[str, AccountRow] = {}
        self._data_version: int | None = None
        self._is_unreadable = False

    def is_current(self, account: AccountRow) -> bool:
        """Whether it still has that password. Hashes are salted, so a namesake's differs too."""
        return self._accounts.get(account.key) == account

    def password_set(self, account: AccountRow) -> None:
        if account.key in self._accounts:
            self._revoke(account.key, *_NEW_PASSWORD)
        self._accounts[account.key] = account

    def character_added(self, row: CharacterRow) -> None:
        self._end_sessions([row.key], "not_admitted", NAME_OWNED)  # a guest's
        self._characters.add(row)

    def character_deleted(self, row: CharacterRow) -> None:
        self._end_sessions([row.key], *_NO_CHARACTER)  # first, or leaving would store a guest
        self._characters.remove(row)

    def end_banned_certs(self) -> None:
        """They stay dead when the ban is lifted. `discipline` ends the sessions."""
        for account in self._certs.holders():
            if self._store.bans.find(accounts=[account]):
                self._certs.revoke(account)

    async def catch_up(self) -> None:
        """Follow now, so that no request is served on access that has just ended."""
        if not self._is_unreadable:  # or each request would wait for a locked database
            await self._follow()

    async def follow_forever(self) -> None:
        while True:
            await asyncio.sleep(FOLLOW_S)
            try:
                await self._follow()
            except Exception:
                log.exception("failed while following changes to accounts")

    async def _follow(self) -> None:
        try:
            tables = await self._store.call(self._read_if_changed)
        except StorageError:
            self._is_unreadable = True
            return
        self._is_unreadable = False
        if tables:
            self._take_over(*tables)

    def _read_if_changed(
        self, database: Database
    ) -> tuple[dict[str, AccountRow], dict[str, CharacterRow]] | None:
        if (version := database.data_version()) == self._data_version:
            return None
        accounts = {row.key: row for row in database.accounts()}
        owned = {row.key: row for row in database.characters() if row.account is not None}
        self._data_version = version
        return accounts, owned

    def _take_over(self, accounts: dict[str, AccountRow], owned: dict[str, CharacterRow]) -> None:
        earlier, self._accounts = self._accounts, accounts
        for key, account in earlier.items():
            if accounts.get(key) != account:
                self._revoke(key, *(_NEW_PASSWORD if key in accounts else _NO_ACCOUNT))
        for row in self._characters.owned():
            if row.key in owned and owned[row.key].account == row.account:
                del owned[row.key]
            else:
                self.character_deleted(row)
        for row in owned.values():
            self.character_added(row)

    def _revoke(self, account: str, reason: str, text: Text) -> None:
        self._certs.revoke(account)
        self._end_sessions([row.key for row in self._characters.of_account(account)], reason, text)

    def _end_sessions(self, characters: Collection[str], reason: str, text: Text) -> None:
        for session in self._sessions.admitted():
            if session.character and session.character.key in characters:
                self._sessions.turn_away(session, Dismissal(reason, text))
