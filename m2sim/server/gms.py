"""Who is a GM: a character in AdminList.txt that entered with its cert, from a listed address."""

import logging
from collections.abc import Sequence

from m2sim.formats.access_lists import Admin
from m2sim.formats.lines import Entry
from m2sim.names import keys_of, name_key
from m2sim.storage.characters import Characters
from m2sim.storage.database import CharacterRow

log = logging.getLogger(__name__)


def is_listed_as(name: str, listed: str) -> bool:
    """A look-alike of a listed name is not that name, or its owner would become a GM."""
    return name.casefold() in keys_of(listed)


def describe_owner(listed: str, row: CharacterRow | None) -> str:
    """For the operator. `row` is the character that the listed name finds."""
    if row is None or row.account is None:
        return f"no account owns {listed!r}. `m2sim account character` creates it"
    if not is_listed_as(row.name, listed):
        return f"{listed!r} is no GM: account {row.account!r} has the look-alike {row.name!r}"
    return f"{listed!r} belongs to account {row.account!r}"


class Gms:
    def __init__(self, characters: Characters) -> None:
        self._characters = characters
        self._admins: dict[str, list[Admin]] = {}

    def appoint(self, entries: Sequence[Entry[Admin]]) -> None:
        self._admins = {}
        for line, admin in entries:
            self._admins.setdefault(name_key(admin.name), []).append(admin)
            owner = describe_owner(admin.name, self._characters.find(admin.name))
            log.info("%s: %s", line.where, owner)
        self._characters.gm_keys = set(self._admins)

    def entries_of(self, name: str) -> list[Admin]:
        find = self._characters.find
        return [
            admin
            for admin in self._admins.get(name_key(name), ())
            if is_listed_as(name, admin.name) and find(admin.name) is find(name)  # not its twin
        ]
