"""Every character, in memory, and which of them the database has yet to hear about.

A character belongs to an account, or else it is a guest's. Anyone can make guests without end and
only `storage.max_guests` are kept, so new names must not be able to push out old ones. Nine slots
in ten are therefore *reserved*: a guest keeps such a slot for `storage.guest_days` after playing.
They are handed out at a limited rate, so that a flood cannot take them all. The other guests share
the slots that are left, and there the longest idle is forgotten.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable

from m2sim.anticheat.pacing import Bucket
from m2sim.names import find_named, keys_of, name_key
from m2sim.settings.login import StorageSettings
from m2sim.storage.database import CharacterRow

Place = tuple[str, tuple[int, int]]  # a map's id and a cell

MAX_UNSAVED_KEYS = 100_000
RESERVATIONS_AT_ONCE = 1000
RESERVATION_MS = 10_000  # and then one in this long


class Characters:
    def __init__(
        self,
        rows: Iterable[CharacterRow],
        settings: StorageSettings,
        now_s: Callable[[], float] = time.time,
    ) -> None:
        """`rows` come with the most recently played last."""
        self.unsaved: set[str] = set()  # keys of the changed and the forgotten
        self.gm_keys: set[str] = set()  # of the names in AdminList.txt, which no client may create
        self._settings = settings
        self._max_reserved = settings.max_guests * 9 // 10
        self._now_s = now_s
        self._rows: dict[str, CharacterRow] = {}
        self._owned: dict[str, list[str]] = {}
        # Guests, the longest idle first
        self._reserved: OrderedDict[str, None] = OrderedDict()
        self._unreserved: OrderedDict[str, None] = OrderedDict()
        self._reservations = Bucket(RESERVATIONS_AT_ONCE)
        self._pinned: dict[str, Place] = {}
        self._played = 0
        for row in rows:
            self._rows[row.key], self._played = row, row.played
            if row.account is not None:
                self._owned.setdefault(row.account, []).append(row.key)
            else:
                (self._reserved if row.reserved_s else self._unreserved)[row.key] = None
        while len(self._reserved) > self._max_reserved:
            self._end_oldest_reservation()
        self._forget_surplus_guests()

    def find(self, name: str) -> CharacterRow | None:
        return find_named(self._rows, name)

    def is_owned(self, name: str) -> bool:
        """Whether an account has a character of this name, or of one that looks like it."""
        rows = filter(None, map(self._rows.get, keys_of(name)))
        return any(row.account is not None for row in rows)

    def of_account(self, account: str) -> list[CharacterRow]:
        return [self._rows[key] for key in sorted(self._owned.get(account, ()))]

    def owned(self) -> list[CharacterRow]:
        return [self._rows[key] for keys in self._owned.values() for key in keys]

    def add(self, row: CharacterRow) -> None:
        """An account's new character. It takes over the place of a guest of that name."""
        assert row.account is not None
        self._owned.setdefault(row.account, []).append(row.key)
        if guest := self._rows.get(row.key):
            self._reserved.pop(row.key, None)
            self._unreserved.pop(row.key, None)
            row = row._replace(map=guest.map, x=guest.x, y=guest.y)
        self._rows[row.key] = row

    def remove(self, row: CharacterRow) -> None:
        """An account's character, which the database has deleted."""
        assert row.account is not None
        if self._rows.pop(row.key, None):
            self._pinned.pop(row.key, None)
            self._owned[row.account].remove(row.key)

    def move(self, name: str, place: Place) -> None:
        row, (map_id, (x, y)) = self.find(name) or CharacterRow(name_key(name), name), place
        if self._pinned.get(row.key) == place:
            return
        self._pinned.pop(row.key, None)
        if (row.map, row.x, row.y) != (map_id, x, y):
            self.mark_played(row._replace(map=map_id, x=x, y=y))

    def pin(self, name: str, while_at: Place) -> None:
        """Keep the saved place until the character leaves `while_at`."""
        if row := self.find(name):
            self._pinned[row.key] = while_at

    def mark_played(self, row: CharacterRow) -> None:
        self._played += 1
        reserved_s = 0 if row.account is not None else self._seat_guest(row.key)
        self._rows[row.key] = row._replace(played=self._played, reserved_s=reserved_s)
        self.unsaved.add(row.key)
        self._forget_surplus_guests()

    def take_unsaved(self) -> tuple[list[CharacterRow], list[str]]:
        """The changed rows, and the keys of forgotten guests."""
        keys, self.unsaved = self.unsaved, set()
        rows = self._rows
        return [rows[key] for key in keys if key in rows], [key for key in keys if key not in rows]

    def _seat_guest(self, key: str) -> int:
        """Returns its `reserved_s`."""
        now_s = self._now_s()
        self._unreserved.pop(key, None)
        if key in self._reserved or self._make_reservation(now_s):
            self._reserved[key] = None
            self._reserved.move_to_end(key)
            return int(now_s)
        self._unreserved[key] = None
        return 0

    def _make_reservation(self, now_s: float) -> bool:
        if is_full := len(self._reserved) >= self._max_reserved:
            oldest = next(iter(self._reserved), None)
            kept_s = self._settings.guest_days * 86_400
            if oldest is None or now_s < self._rows[oldest].reserved_s + kept_s:
                return False
        if not self._reservations.try_take(int(now_s * 1000), RESERVATION_MS):
            return False
        if is_full:
            self._unreserved.move_to_end(self._end_oldest_reservation(), last=False)
        return True

    def _end_oldest_reservation(self) -> str:
        key, _ = self._reserved.popitem(last=False)
        self._rows[key] = self._rows[key]._replace(reserved_s=0)
        self._unreserved[key] = None
        self.unsaved.add(key)
        return key

    def _forget_surplus_guests(self) -> None:
        while len(self._reserved) + len(self._unreserved) > self._settings.max_guests:
            key, _ = self._unreserved.popitem(last=False)
            del self._rows[key]
            self._pinned.pop(key, None)
            # While the disk fails, new names must not pile up here. What this leaves in the
            # database is surplus again at the next start.
            if len(self.unsaved) < MAX_UNSAVED_KEYS:
                self.unsaved.add(key)
            else:
                self.unsaved.discard(key)
