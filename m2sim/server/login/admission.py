"""Certs, and the directory that holds the game gate's login line against them.

A cert is not used up: the stock client shows the same one again after a notice, and after a logout
to character selection hours later. So it lasts while its character plays, and a lifetime beyond
its last use or logout.
"""

import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from m2sim.definitions import Place
from m2sim.dismissal import Dismissal
from m2sim.language import Text
from m2sim.names import keys_of, name_key
from m2sim.protocol.records import LoginLine
from m2sim.server.directory import Character
from m2sim.storage.store import Store

CERTS_PER_ACCOUNT = 4  # a further login ends the one that was used longest ago
_NUMBERS = range(2, 1 << 31)

_WRONG_CERT = Text(
    "The cert is wrong or has expired. Log in at the LoginGate.",
    "登录凭证错误或已过期，请重新登录。",
)
_BLANK_NAME = Text("A name cannot be blank.", "名字不能为空。")
_NOT_OWNED = Text("This account has no such character.", "此账号下没有这个角色。")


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
        self.revocations: Counter[str] = Counter()  # one for each account that an operator deleted

    def issue(self, account: str) -> int:
        certs = self._by_account.setdefault(account, [])
        if len(certs) == CERTS_PER_ACCOUNT:
            certs.remove(min(certs, key=lambda cert: (self._is_in_play(cert), cert.expires_ms)))
        certs.append(_Cert(secrets.choice(_NUMBERS), self._now_ms() + self._life_ms))
        return certs[-1].number

    def use(self, account_name: str, number: int) -> str | None:
        """The account's key, if the cert is good. Its lifetime then starts again."""
        now_ms = self._now_ms()
        for account in keys_of(account_name):
            for cert in self._by_account.get(account, ()):
                if cert.number == number and (now_ms < cert.expires_ms or self._is_in_play(cert)):
                    cert.expires_ms = now_ms + self._life_ms
                    return account
        return None

    def revoke(self, account: str) -> None:
        self._by_account.pop(account, None)
        self.revocations[account] += 1

    def entered(self, account: str, character: str, number: int | None) -> None:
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

    def _is_in_play(self, cert: _Cert) -> bool:
        return bool(cert.character and self._is_playing(cert.character))


class StoredDirectory:
    """Unless a cert is `required`, anyone may enter under any name, even an account's."""

    def __init__(self, store: Store, certs: Certs, *, required: bool) -> None:
        self._store = store
        self._certs = certs
        self._required = required

    def admit(self, login: LoginLine, address: str) -> Character:
        row = self._store.characters.find(login.character)
        owner = row.account if row else None
        self._store.bans.check(login.character, [login.account, owner or ""], address)
        account = self._certs.use(login.account, login.cert)
        is_owner = account is not None and account == owner
        if self._required and account is None:
            raise Dismissal("not_admitted", _WRONG_CERT)
        if self._required and not is_owner:
            raise Dismissal("not_admitted", _NOT_OWNED)
        if row is None:
            if not name_key(login.character):
                raise Dismissal("name", _BLANK_NAME)
            return Character(login.character)
        if row.account is not None:
            self._certs.entered(row.account, row.key, login.cert if is_owner else None)
        self._store.characters.mark_played(row)
        place = None if row.map is None else Place(row.map, (row.x, row.y))
        is_same_spelling = row.name.casefold() == login.character.casefold()
        name = login.character if row.account is None and is_same_spelling else row.name
        return Character(name, row.sex, row.hair, place, row.job, row.key, is_owner)

    def displaced(self, name: str, place: Place) -> None:
        """The map may be missing only from this run, so just logging in must not lose the place."""
        self._store.characters.pin(name, while_at=place)

    def remember(self, name: str, place: Place) -> None:
        self._store.characters.move(name, place)
        self._store.save_soon()
        if (row := self._store.characters.find(name)) and row.account is not None:
            self._certs.left(row.account, row.key)
