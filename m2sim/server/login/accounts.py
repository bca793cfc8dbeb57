"""The slow work of logging in: hashing passwords and writing to the database, off the event loop.

Nothing new is acknowledged before it is durable.
"""

import asyncio
import logging
from collections.abc import Callable

from m2sim.server.login.exchanges import CheckPassword, LoginFailure, Request
from m2sim.server.login.passwords import hash_password, verify_password
from m2sim.server.login.throttle import Throttle
from m2sim.server.storage.database import AccountRow, CharacterRow, StorageError
from m2sim.server.storage.store import Store
from m2sim.settings.login import LoginSettings

log = logging.getLogger(__name__)

CHARACTERS_PER_ACCOUNT = 2  # the stock client shows no more


class AccountService:
    def __init__(self, settings: LoginSettings, store: Store, now_ms: Callable[[], int]) -> None:
        self._settings = settings
        self._store = store
        self._now_ms = now_ms
        self._throttle = Throttle()
        # One at a time: hashing takes one core at most, and parallel guesses meet the throttle.
        self._checking = asyncio.Lock()
        self._creating = asyncio.Lock()
        self._pending_hashes = 0

    async def perform(self, request: Request, address: str) -> LoginFailure | None:
        """None is success."""
        try:
            if isinstance(request, CheckPassword):
                return await self._check_in_turn(request, address)
            async with self._creating:
                return await self._create(request.row)
        except StorageError as error:
            log.error("cannot serve %s: %s", address, error)
            is_login = isinstance(request, CheckPassword)
            return LoginFailure.ACCOUNT_STORAGE if is_login else LoginFailure.CHARACTER_STORAGE

    async def _check_in_turn(self, request: CheckPassword, address: str) -> LoginFailure | None:
        if self._pending_hashes >= self._settings.max_pending_hashes:
            return LoginFailure.BUSY
        self._pending_hashes += 1
        try:
            async with self._checking:
                return await self._check(request, address)
        finally:
            self._pending_hashes -= 1

    async def _check(self, request: CheckPassword, address: str) -> LoginFailure | None:
        key = request.account.casefold()
        if self._throttle.is_locked(key, address, self._now_ms()):
            return LoginFailure.LOCKED
        account = await self._store.call(lambda database: database.account(key))
        if account is None:
            failure = await self._register(request, address)
        elif await asyncio.to_thread(verify_password, request.password, account.password_hash):
            failure = None
        else:
            log.info("wrong password for account %s from %s", account.name, address)
            failure = LoginFailure.WRONG_PASSWORD
        if failure:
            self._throttle.failed(key, address, self._now_ms())
        else:
            self._throttle.succeeded(key, address)
        return failure

    async def _register(self, request: CheckPassword, address: str) -> LoginFailure | None:
        if not self._settings.registration:
            return LoginFailure.UNKNOWN_ACCOUNT
        password_hash = await asyncio.to_thread(hash_password, request.password)
        row = AccountRow(request.account.casefold(), request.account, password_hash)
        most = self._settings.max_accounts
        if await self._store.call(lambda database: database.add_account(row, most)):
            log.info("registered account %s from %s", row.name, address)
            return None
        log.warning("cannot register an account from %s: see login.max_accounts", address)
        return LoginFailure.NO_MORE_ACCOUNTS

    async def _create(self, row: CharacterRow) -> LoginFailure | None:
        assert row.account is not None
        characters = self._store.characters
        if (namesake := characters.find(row.name)) and namesake.account is not None:
            return LoginFailure.NAME_TAKEN
        if len(characters.of_account(row.account)) >= CHARACTERS_PER_ACCOUNT:
            return LoginFailure.NO_MORE_CHARACTERS
        await self._store.call(lambda database: database.add_character(row))
        characters.add(row)
        log.info("account %s created the character %s", row.account, row.name)
        return None
