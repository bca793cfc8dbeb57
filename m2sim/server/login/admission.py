"""Holds the game gate's login line against the stored characters, the bans and the certs."""

from m2sim.definitions import Place
from m2sim.dismissal import NAME_OWNED, Dismissal
from m2sim.language import Text
from m2sim.names import name_key
from m2sim.protocol.records import LoginLine
from m2sim.server.directory import Character
from m2sim.server.login.certs import Certs
from m2sim.storage.store import Store

_WRONG_CERT = Text(
    "The cert is wrong or has expired. Log in at the LoginGate.",
    "登录凭证错误或已过期，请重新登录。",
)
_BLANK_NAME = Text("A name cannot be blank.", "名字不能为空。")
_NOT_OWNED = Text("This account has no such character.", "此账号下没有这个角色。")


class StoredDirectory:
    """An account's character needs its cert. Any other name is a guest's, unless `required`."""

    def __init__(self, store: Store, certs: Certs, *, required: bool) -> None:
        self._store = store
        self.certs = certs
        self._required = required

    def admit(self, login: LoginLine, address: str) -> Character:
        row = self._store.characters.find(login.character)
        owner = row.account if row else None
        self._store.bans.check(login.character, [login.account, owner or ""], address)
        account = self.certs.use(login.account, login.cert)
        is_owner = account is not None and account == owner
        if self._required and account is None:
            raise Dismissal("not_admitted", _WRONG_CERT)
        if self._required and not is_owner:
            raise Dismissal("not_admitted", _NOT_OWNED)
        if owner is not None and not is_owner:
            raise Dismissal("not_admitted", NAME_OWNED)
        if row is None:
            if not (key := name_key(login.character)):
                raise Dismissal("name", _BLANK_NAME)
            return Character(login.character, key=key)
        if owner is not None:
            self.certs.entered(owner, row.key, login.cert)
        self._store.characters.mark_played(row)
        place = None if row.map is None else Place(row.map, (row.x, row.y))
        is_same_spelling = row.name.casefold() == login.character.casefold()
        name = login.character if row.account is None and is_same_spelling else row.name
        return Character(name, row.sex, row.hair, place, row.job, row.key, is_owner)

    def key_of(self, name: str) -> str | None:
        row = self._store.characters.find(name)
        return row.key if row else None

    def is_owned(self, name: str) -> bool:
        return self._store.characters.is_owned(name)

    def displaced(self, name: str, place: Place) -> None:
        """The map may be missing only from this run, so just logging in must not lose the place."""
        self._store.characters.pin(name, while_at=place)

    def remember(self, name: str, place: Place) -> None:
        self._store.characters.move(name, place)
        self._store.save_soon()
        if (row := self._store.characters.find(name)) and row.account is not None:
            self.certs.left(row.account, row.key)
