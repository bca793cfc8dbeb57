"""The slow work of logging in: hashing passwords and writing to the database, off the event loop.

Nothing new is acknowledged before it is durable.
"""

import asyncio
import logging
from collections.abc import Callable

from m2sim.names import name_key
from m2sim.server.login.passwords import hash_password, verify_password
from m2sim.server.login.requests import (
    AccountRequest,
    ChangePassword,
    CheckPassword,
    CreateCharacter,
    DeleteCharacter,
    LoginFailure,
    NewAccount,
    Outcome,
    Request,
)
from m2sim.server.login.throttle import RegistrationLimit, Throttle
from m2sim.settings.login import LoginSettings
from m2sim.storage.database import AccountRow, CharacterRow
from m2sim.storage.file import StorageError
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

CHARACTERS_PER_ACCOUNT = 2  # the stock client shows no more
_GUESSES = (LoginFailure.WRONG_PASSWORD, LoginFailure.UNKNOWN_ACCOUNT)


class AccountService:
    def __init__(
        self,
        settings: LoginSettings,
        store: Store,
        now_ms: Callable[[], int],
        is_playing: Callable[[str], object],
    ) -> None:
        self._settings = settings
        self._store = store
        self._now_ms = now_ms
        self._is_playing = is_playing
        self._throttle = Throttle()
        self._registrations = RegistrationLimit(settings)
        # One at a time: hashing takes one core at most, and parallel guesses meet the throttle.
        self._hashing = asyncio.Lock()
        self._changing_characters = asyncio.Lock()
        self._pending_hashes = 0

    async def perform(self, request: Request, address: str) -> Outcome:
        try:
            if isinstance(request, AccountRequest):
                return await self._serve_in_turn(request, address)
            change = self._create if isinstance(request, CreateCharacter) else self._delete
            async with self._changing_characters:
                return await change(request.row)
        except StorageError as error:
            log.error("cannot serve %s: %s", address, error)
            if isinstance(request, CreateCharacter | DeleteCharacter):
                return LoginFailure.CHARACTER_STORAGE
            return LoginFailure.ACCOUNT_STORAGE

    # Accounts

    async def _serve_in_turn(self, request: AccountRequest, address: str) -> Outcome:
        if self._pending_hashes >= self._settings.max_pending_hashes:
            return LoginFailure.BUSY
        self._pending_hashes += 1
        try:
            async with self._hashing:
                return await self._serve_unless_locked(request, address)
        finally:
            self._pending_hashes -= 1

    async def _serve_unless_locked(self, request: AccountRequest, address: str) -> Outcome:
        key = name_key(request.account)
        if self._throttle.is_locked(key, address, self._now_ms()):
            return LoginFailure.LOCKED
        outcome = await self._serve(request, address)
        if outcome in _GUESSES:
            self._throttle.failed(key, address, self._now_ms())
        elif isinstance(outcome, str):
            self._throttle.succeeded(key, address)
        return outcome

    async def _serve(self, request: AccountRequest, address: str) -> Outcome:
        settings, is_new = self._settings, isinstance(request, NewAccount)
        if is_new and not settings.registration:
            return LoginFailure.REGISTRATION_OFF
        account = await self._store.call(lambda database: database.account(request.account))
        if account is None:
            is_first_login = isinstance(request, CheckPassword) and settings.register_at_first_login
            if settings.registration and (is_new or is_first_login):
                return await self._register(request, address)
            return LoginFailure.UNKNOWN_ACCOUNT
        if is_new:
            return LoginFailure.ACCOUNT_TAKEN
        if not await asyncio.to_thread(verify_password, request.password, account.password_hash):
            log.info("wrong password for account %s from %s", account.name, address)
            return LoginFailure.WRONG_PASSWORD
        if isinstance(request, ChangePassword) and request.new_password != request.password:
            return await self._set_password(account, request.new_password, address)
        return account.key

    async def _register(self, request: AccountRequest, address: str) -> Outcome:
        if not self._registrations.try_take(address, self._now_ms()):
            return LoginFailure.REGISTERING_TOO_FAST
        password_hash = await asyncio.to_thread(hash_password, request.password)
        row = AccountRow(name_key(request.account), request.account, password_hash)
        most = self._settings.max_accounts
        if await self._store.call(lambda database: database.add_account(row, most)):
            log.info("registered account %s from %s", row.name, address)
            return row.key
        log.warning("cannot register an account from %s: see login.max_accounts", address)
        return LoginFailure.NO_MORE_ACCOUNTS

    async def _set_password(self, account: AccountRow, password: str, address: str) -> Outcome:
        new_hash = await asyncio.to_thread(hash_password, password)
        if not await self._store.call(lambda db: db.set_password(account.key, new_hash)):
            return LoginFailure.UNKNOWN_ACCOUNT
        log.info("account %s changed its password from %s", account.name, address)
        return account.key

    # Characters

    async def _create(self, row: CharacterRow) -> Outcome:
        account, characters = row.account, self._store.characters
        assert account is not None
        if characters.is_taken(row.name):
            return LoginFailure.NAME_TAKEN
        if len(characters.of_account(account)) >= CHARACTERS_PER_ACCOUNT:
            return LoginFailure.NO_MORE_CHARACTERS
        if guest := characters.find(row.name):
            row = row._replace(key=guest.key)
        await self._store.call(lambda database: database.add_character(row))
        characters.add(row)
        log.info("account %s created the character %s", account, row.name)
        return account

    async def _delete(self, row: CharacterRow) -> Outcome:
        assert row.account is not None
        characters = self._store.characters
        if row.key not in (own.key for own in characters.of_account(row.account)):
            return LoginFailure.NO_SUCH_CHARACTER  # it went while this request waited
        if self._is_playing(row.key):
            return LoginFailure.CHARACTER_IN_PLAY
        await self._store.call(lambda database: database.delete_character(row.key))
        characters.remove(row)
        log.info("account %s deleted the character %s", row.account, row.name)
        return row.account
