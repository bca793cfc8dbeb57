"""Slows down password guessing, and the making of accounts.

Past a few wrong passwords, each one doubles a wait. An address soon locks itself out of one
account. It takes many more failures to lock an account for everyone, or an address for all.
"""

from collections import OrderedDict
from ipaddress import ip_address
from typing import NamedTuple

from m2sim.anticheat.pacing import Bucket
from m2sim.settings.login import LoginSettings

FAILURES_PER_PAIR = 5
FAILURES_PER_ACCOUNT = 30
FAILURES_PER_ADDRESS = 30
FIRST_WAIT_MS = 2000
MAX_WAIT_MS = 60_000
MEMORY_MS = 900_000  # a count ends this long after its last failure
MAX_COUNTS = 50_000  # beyond this the oldest is dropped

_Key = tuple[str | None, str | None]  # an account and an address; None stands for any


class _Count(NamedTuple):
    failures: int
    last_ms: int


class Throttle:
    def __init__(self) -> None:
        self._counts: OrderedDict[_Key, _Count] = OrderedDict()  # the oldest first

    def is_locked(self, account: str, address: str, now_ms: int) -> bool:
        for key, allowed in _allowances(account, address).items():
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


def _allowances(account: str, address: str) -> dict[_Key, int]:
    allowances: dict[_Key, int] = {
        (account, address): FAILURES_PER_PAIR,
        (account, None): FAILURES_PER_ACCOUNT,
    }
    if not ip_address(address).is_loopback:
        allowances[None, address] = FAILURES_PER_ADDRESS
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
        if ip_address(address).is_loopback:
            return self._loopback.try_take(now_ms, refill_ms)
        own = self._by_address.get(address) or Bucket(self._per_address)
        if now_ms < own.ready_ms or not self._others.try_take(now_ms, refill_ms):
            return False
        own.take(now_ms, 3_600_000 // self._per_address)
        self._by_address[address] = own
        self._by_address.move_to_end(address)
        if len(self._by_address) > MAX_COUNTS:
            self._by_address.popitem(last=False)
        return True
