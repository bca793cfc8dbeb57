"""Certs: the numbers with which a client that has logged in proves its account.

A cert is not used up: the stock client shows the same one again after a notice, and after a logout
to character selection hours later. So it lasts while its character plays, and a lifetime beyond
its last use or logout.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from m2sim.names import keys_of

CERTS_PER_ACCOUNT = 4  # a further login ends the one that was used longest ago
_NUMBERS = range(2, 1 << 31)


@dataclass(slots=True)
class _Cert:
    number: int
    expires_ms: int
    character: str | None = None  # the key of the one that entered with it


class Certs:
    """Accounts and characters are given by their keys, unless a name is asked for."""

    def __init__(
        self, life_ms: int, now_ms: Callable[[], int], is_playing: Callable[[str], object]
    ) -> None:
        self._life_ms = life_ms
        self._now_ms = now_ms
        self._is_playing = is_playing
        self._by_account: dict[str, list[_Cert]] = {}

    def issue(self, account: str) -> int:
        certs = self._by_account.setdefault(account, [])
        if len(certs) == CERTS_PER_ACCOUNT:
            certs.remove(min(certs, key=lambda cert: (self._is_in_play(cert), cert.expires_ms)))
        certs.append(_Cert(secrets.choice(_NUMBERS), self._now_ms() + self._life_ms))
        return certs[-1].number

    def use(self, account_name: str, number: int) -> str | None:
        """The account's key, if the cert is good. Its lifetime then starts again."""
        for account in keys_of(account_name):
            for cert in self._by_account.get(account, ()):
                if cert.number == number and self._is_good(cert):
                    cert.expires_ms = self._now_ms() + self._life_ms
                    return account
        return None

    def revoke(self, account: str) -> None:
        self._by_account.pop(account, None)

    def holders(self) -> list[str]:
        """The accounts that have a good cert. The others are forgotten."""
        self._by_account = {
            account: certs
            for account, certs in self._by_account.items()
            if any(map(self._is_good, certs))
        }
        return list(self._by_account)

    def entered(self, account: str, character: str, number: int) -> None:
        """From now on the character keeps that cert alive, and no other."""
        for cert in self._by_account.get(account, ()):
            if cert.number == number:
                cert.character = character
            elif cert.character == character:
                cert.character = None

    def left(self, account: str, character: str) -> None:
        for cert in self._by_account.get(account, ()):
            if cert.character == character:
                cert.expires_ms = self._now_ms() + self._life_ms

    def _is_good(self, cert: _Cert) -> bool:
        return self._now_ms() < cert.expires_ms or self._is_in_play(cert)

    def _is_in_play(self, cert: _Cert) -> bool:
        return bool(cert.character and self._is_playing(cert.character))
