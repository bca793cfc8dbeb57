"""The slow work of logging in: hashing passwords and writing to the database, off the event loop.

Nothing new is acknowledged before it is durable.

Hashes are made one at a time, so they take one core at most and parallel guesses meet the throttle.
The queue for that holds one request of each account and of each address. Their others wait outside
it, so a flood delays a bystander by one hash, however many connections it has.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from m2sim.addresses import limit_key
from m2sim.names import name_key
from m2sim.runtime.log_limit import LogLimit
from m2sim.server.login.access import Access
from m2sim.server.login.fields import CHARACTERS_PER_ACCOUNT
from m2sim.server.login.passwords import hash_password, verify_password
from m2sim.server.login.requests import (
    AccountRequest,
    ChangePassword,
    CheckPassword,
    CreateCharacter,
    DeleteCharacter,
    LoginFailure,
    NewAccount,
    Request,
    Result,
)
from m2sim.server.login.throttle import RegistrationLimit, Throttle
from m2sim.settings.login import LoginSettings
from m2sim.storage.database import AccountRow, CharacterRow
from m2sim.storage.file import StorageError
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

_GUESSES = (LoginFailure.WRONG_PASSWORD, LoginFailure.UNKNOWN_ACCOUNT)


class AccountService:
    def __init__(
        self,
        settings: LoginSettings,
        store: Store,
        access: Access,
        now_ms: Callable[[], int],
        is_playing: Callable[[str], object],
    ) -> None:
        self._settings = settings
        self._store = store
        self._access = access
        self._now_ms = now_ms
        self._is_playing = is_playing
        self._log_limit = LogLimit(log, logging.ERROR)
        self._throttle = Throttle()
        self._registrations = RegistrationLimit(settings)
        self._locks: WeakValueDictionary[tuple[str | None, ...], asyncio.Lock] = (
            WeakValueDictionary()
        )
        self._pending: Counter[str] = Counter()  # requests that wait for a hash, by `limit_key`

    async def perform(self, request: Request, address: str) -> Result:
        try:
            if isinstance(request, AccountRequest):
                return await self._serve_in_turn(request, address)
            change = self._create if isinstance(request, CreateCharacter) else self._delete
            async with self._lock("characters", request.row.account), self._lock("characters"):
                return await _to_the_end(change(request.row))
        except StorageError as error:
            if self._log_limit.allows("requests that the database failed", self._now_ms()):
                log.error("cannot serve %s: %s", address, error)
            if isinstance(request, CreateCharacter | DeleteCharacter):
                return LoginFailure.CHARACTER_STORAGE
            return LoginFailure.ACCOUNT_STORAGE

    def _lock(self, *name: str | None) -> asyncio.Lock:
        """It serves in the order of arrival, and lasts while anyone holds it or waits for it."""
        return self._locks.setdefault(name, asyncio.Lock())

    # Accounts

    async def _serve_in_turn(self, request: AccountRequest, address: str) -> Result:
        account, source = name_key(request.account), limit_key(address)
        async with self._lock("pair", account, source), self._lock("account", account):
            is_full = self._pending.total() >= self._settings.max_pending_hashes
            if is_full and self._pending[source]:  # others cannot take an address's one place
                return LoginFailure.BUSY
            self._pending[source] += 1
            try:
                async with self._lock("address", source), self._lock("hashing"):
                    return await _to_the_end(self._serve_unless_locked(request, address))
            finally:
                self._pending -= Counter([source])

    async def _serve_unless_locked(self, request: AccountRequest, address: str) -> Result:
        account = await self._store.call(lambda database: database.account(request.account))
        key = account.key if account else name_key(request.account)
        known = await self._store.call(lambda database: database.login_addresses(key))
        if self._throttle.is_locked(key, address, known, self._now_ms()):
            return LoginFailure.LOCKED
        result = await self._serve(request, account, address)
        if result in _GUESSES:
            self._throttle.failed(key, address, self._now_ms())
        elif isinstance(result, AccountRow):
            self._throttle.succeeded(key, address)
            if known[:1] != [address]:
                with suppress(StorageError):  # a full disk must not keep anyone out
                    await self._store.call(lambda db: db.add_login_address(key, address))
        return result

    async def _serve(
        self, request: AccountRequest, account: AccountRow | None, address: str
    ) -> Result:
        settings, is_new = self._settings, isinstance(request, NewAccount)
        if is_new and not settings.registration:
            return LoginFailure.REGISTRATION_OFF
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
        return account

    async def _register(self, request: AccountRequest, address: str) -> Result:
        if not self._registrations.try_take(address, self._now_ms()):
            return LoginFailure.REGISTERING_TOO_FAST
        password_hash = await asyncio.to_thread(hash_password, request.password)
        row = AccountRow(name_key(request.account), request.account, password_hash)
        most = self._settings.max_accounts
        if not await self._store.call(lambda database: database.add_account(row, most)):
            log.warning("cannot register an account from %s: see login.max_accounts", address)
            return LoginFailure.NO_MORE_ACCOUNTS
        self._access.password_set(row)
        log.info("registered account %s from %s", row.name, address)
        return row

    async def _set_password(self, account: AccountRow, password: str, address: str) -> Result:
        new_hash = await asyncio.to_thread(hash_password, password)
        if not await self._store.call(lambda database: database.set_password(account, new_hash)):
            return LoginFailure.WRONG_PASSWORD  # an operator has reset it meanwhile
        changed = account._replace(password_hash=new_hash)
        self._access.password_set(changed)
        log.info("account %s changed its password from %s", account.name, address)
        return changed

    # Characters

    async def _create(self, row: CharacterRow) -> Result:
        account, characters = row.account, self._store.characters
        assert account is not None
        if guest := characters.find(row.name):
            row = row._replace(key=guest.key)
        is_listed = name_key(row.name) in characters.gm_keys
        if is_listed or characters.is_owned(row.name) or self._is_playing(row.key):
            return LoginFailure.NAME_TAKEN
        if len(characters.of_account(account)) >= CHARACTERS_PER_ACCOUNT:
            return LoginFailure.NO_MORE_CHARACTERS
        if not await self._store.call(lambda database: database.add_character(row)):
            return LoginFailure.NAME_TAKEN
        self._access.character_added(row)
        log.info("account %s created the character %s", account, row.name)
        return row

    async def _delete(self, row: CharacterRow) -> Result:
        assert row.account is not None
        if row.key not in (own.key for own in self._store.characters.of_account(row.account)):
            return LoginFailure.NO_SUCH_CHARACTER  # it went while this request waited
        if self._is_playing(row.key):
            return LoginFailure.CHARACTER_IN_PLAY
        await self._store.call(lambda database: database.delete_character(row.key))
        self._access.character_deleted(row)
        log.info("account %s deleted the character %s", row.account, row.name)
        return row


async def _to_the_end(work: Awaitable[Result]) -> Result:
    """Closing a connection drops its request from a queue, but must not leave one half done."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
