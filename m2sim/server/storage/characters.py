"""Every character, in memory, and which of them the database has yet to hear about.

A name is one character, whatever its case. It belongs to an account, or else it is a guest's and
may be forgotten.
"""

from collections import OrderedDict
from collections.abc import Iterable

from m2sim.definitions import Place
from m2sim.server.storage.database import CharacterRow

MAX_UNSAVED_KEYS = 100_000


class Characters:
    def __init__(self, rows: Iterable[CharacterRow], max_guests: int) -> None:
        """`rows` come with the most recently played last."""
        self.unsaved: set[str] = set()  # keys of the changed and the forgotten
        self._max_guests = max_guests
        self._rows: dict[str, CharacterRow] = {}
        self._owned: dict[str, list[str]] = {}
        self._guests: OrderedDict[str, None] = OrderedDict()  # the longest idle first
        self._played = 0
        for row in rows:
            self._rows[row.key], self._played = row, row.played
            if row.account is None:
                self._guests[row.key] = None
            else:
                self._owned.setdefault(row.account, []).append(row.key)
        self._forget_surplus_guests()

    def find(self, name: str) -> CharacterRow | None:
        return self._rows.get(name.casefold())

    def of_account(self, account: str) -> list[CharacterRow]:
        return [self._rows[key] for key in sorted(self._owned.get(account, ()))]

    def add(self, row: CharacterRow) -> None:
        """An account's new character. It takes over the place of a guest of that name."""
        assert row.account is not None
        self._owned.setdefault(row.account, []).append(row.key)
        if guest := self._rows.get(row.key):
            del self._guests[row.key]
            row = row._replace(map=guest.map, x=guest.x, y=guest.y)
        self._rows[row.key] = row

    def move(self, name: str, place: Place) -> None:
        key, (map_id, (x, y)) = name.casefold(), place
        row = self._rows.get(key) or CharacterRow(key, name)
        if (row.map, row.x, row.y) != (map_id, x, y):
            self.mark_played(row._replace(map=map_id, x=x, y=y))

    def mark_played(self, row: CharacterRow) -> None:
        self._played += 1
        self._rows[row.key] = row._replace(played=self._played)
        self.unsaved.add(row.key)
        if row.account is None:
            self._guests[row.key] = None
            self._guests.move_to_end(row.key)
            self._forget_surplus_guests()

    def take_unsaved(self) -> tuple[list[CharacterRow], list[str]]:
        """The changed rows, and the keys of forgotten guests."""
        keys, self.unsaved = self.unsaved, set()
        rows = self._rows
        return [rows[key] for key in keys if key in rows], [key for key in keys if key not in rows]

    def _forget_surplus_guests(self) -> None:
        while len(self._guests) > self._max_guests:
            key, _ = self._guests.popitem(last=False)
            del self._rows[key]
            # While the disk fails, new names must not pile up here. What this leaves in the
            # database is surplus again at the next start.
            if len(self.unsaved) < MAX_UNSAVED_KEYS:
                self.unsaved.add(key)
            else:
                self.unsaved.discard(key)
