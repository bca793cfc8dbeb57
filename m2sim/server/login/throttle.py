"""Slows down password guessing, and the making of accounts.

Past a few wrong passwords, each one doubles a wait. An address soon locks itself out of one
account. It takes many more failures to lock an account for all addresses, or an address for all
accounts. A stranger can cause those, so they do not hold where the account has logged in before.
"""

from collections import OrderedDict
from collections.abc import Collection
from typing import NamedTuple

from m2sim.addresses import is_loopback, limit_key
from m2sim.anticheat.pacing import Bucket
from m2sim.settings.login import LoginSettings

FAILURES_PER_PAIR = 5
FAILURES_PER_ACCOUNT = 30
FAILURES_PER_ADDRESS = 30
FIRST_WAIT_MS = 2000
MAX_WAIT_MS = 60_000
MEMORY_MS = 900_000  # a count ends this long after its last failure
MAX_COUNTS = 50_000  # beyond this the oldest is dropped

# An account, and an address or its `limit_key`. None stands for any.
_Key = tuple[str | None, str | None]


class _Count(NamedTuple):
    failures: int
    last_ms: int


class Throttle:
    def __init__(self) -> None:
        self._counts: OrderedDict[_Key, _Count] = OrderedDict()  # the oldest first

    def is_locked(self, account: str, address: str, known: Collection[str], now_ms: int) -> bool:
        """`known` are the addresses from which the account has logged in before."""
        allowances, network = _allowances(account, address), limit_key(address)
        if address in known:
            allowances = {(account, address): FAILURES_PER_PAIR}
        elif any(limit_key(each) == network for each in known):  # IPv6 hosts change their address
            allowances = {(account, network): FAILURES_PER_PAIR}
        for key, allowed in allowances.items():
            failures, last_ms = self._counts.get(key, (0, 0))
            if failures >= allowed:
                wait_ms = FIRST_WAIT_MS << min(failures - allowed, 16)
                if now_ms < last_ms + min(wait_ms, MAX_WAIT_MS):
                    return True
        return False

    def failed(self, account: str, address: str, now_ms: int) -> None:
        for key in _allowances(account, address):
            failures, last_ms = self._counts.pop(key, (0, now_ms))
            self._counts[key] = _Count(failures + 1 if now_ms - last_ms < MEMORY_MS else 1, now_ms)
        while len(self._counts) > MAX_COUNTS:
            self._counts.popitem(last=False)

    def succeeded(self, account: str, address: str) -> None:
        """The wider counts stay, or a guesser could clear them with an account of their own."""
        self._counts.pop((account, address), None)
        self._counts.pop((account, limit_key(address)), None)


def _allowances(account: str, address: str) -> dict[_Key, int]:
    allowances: dict[_Key, int] = {
        (account, address): FAILURES_PER_PAIR,
        (account, limit_key(address)): FAILURES_PER_PAIR,
        (account, None): FAILURES_PER_ACCOUNT,
    }
    if not is_loopback(address):
        allowances[None, limit_key(address)] = FAILURES_PER_ADDRESS
    return allowances


class RegistrationLimit:
    """Loopback has an allowance of its own, so a local flood does not stop others registering."""

    def __init__(self, settings: LoginSettings) -> None:
        self._per_minute = settings.registrations_per_minute
        self._per_address = settings.registrations_per_address_per_hour
        self._loopback, self._others = Bucket(self._per_minute), Bucket(self._per_minute)
        self._by_address: OrderedDict[str, Bucket] = OrderedDict()  # the oldest first

    def try_take(self, address: str, now_ms: int) -> bool:
        refill_ms = 60_000 // self._per_minute
        if is_loopback(address):
            return self._loopback.try_take(now_ms, refill_ms)
        key = limit_key(address)
        own = self._by_address.get(key) or Bucket(self._per_address)
        if now_ms < own.ready_ms or not self._others.try_take(now_ms, refill_ms):
            return False
        own.take(now_ms, 3_600_000 // self._per_address)
        self._by_address[key] = own
        self._by_address.move_to_end(key)
        if len(self._by_address) > MAX_COUNTS:
            self._by_address.popitem(last=False)
        return True
