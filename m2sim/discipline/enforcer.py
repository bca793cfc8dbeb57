"""Keeps the bans in memory in step with the database, and ends the sessions that they hit."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Callable

from m2sim.discipline.host import Host, Player
from m2sim.errors import UserError
from m2sim.storage.bans import Ban
from m2sim.storage.database import MAX_BANS, Database, KickSearch
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

MAX_AUTOMATIC_BANS = MAX_BANS // 2  # stored; the rest is kept for operators
MAX_UNSAVED_BANS = 10_000  # beyond this the oldest is dropped
MAX_DROPPED = 200  # whom a ban has closed, remembered by name, account and address
SESSIONS_PER_TURN = 100  # of the event loop: about a millisecond


class Enforcer:
    def __init__(self, host: Host, store: Store) -> None:
        self.on_bans_changed: list[Callable[[], None]] = []
        self.dropped: deque[tuple[str, str, str]] = deque(maxlen=MAX_DROPPED)
        self._host = host
        self._store = store
        self._bans = store.bans
        self._waiting: list[Ban] = []  # automatic ones that `save` has not yet tried to store
        self._unsaved_ids = itertools.count(-1, -1)  # the database's are positive

    async def add(self, bans: list[Ban], max_bans: int = MAX_BANS) -> list[Ban]:
        """Returns them with their ids."""

        def write(database: Database) -> tuple[list[Ban], list[Ban]]:
            with database.transaction():
                for ban in self._bans.lapsed:
                    database.delete_ban(ban)
                return database.delete_ended_bans(), database.add_bans(bans, max_bans)

        ended, stored = await self._store.call(write)
        self._bans.lapsed = []
        for ban in ended:
            self._bans.stored.discard(ban)
        for ban in stored:
            self._bans.stored.add(ban)
        return stored

    def add_at_once(self, ban: Ban) -> None:
        """It holds from now, or a kicked cheat would be back before the disk had it."""
        self._bans.unsaved.add(ban)
        self._bans.unsaved.trim(MAX_UNSAVED_BANS)
        if len(self._waiting) < MAX_UNSAVED_BANS:
            self._waiting.append(ban)

    async def save(self) -> None:
        """An automatic ban that cannot be stored still holds, but no longer than this run."""
        bans, self._waiting = self._waiting, []
        if not bans:
            return
        try:
            await self.add(bans, MAX_AUTOMATIC_BANS)
        except UserError as error:
            log.error("%d automatic bans will end with this run: %s", len(bans), error)
            for ban in bans:
                self._bans.unsaved.add(ban._replace(id=next(self._unsaved_ids), until_restart=True))
        for ban in bans:
            self._bans.unsaved.discard(ban)
        # A banned character's only session has ended with the kick.
        if any(ban.kind != "character" for ban in bans):
            await self.end_banned_sessions()

    async def lift(self, id: int) -> Ban | None:
        ban = next((ban for ban in self._bans if ban.id == id), None)
        if ban and id < 0:
            self._bans.unsaved.discard(ban)
        elif ban:
            await self._store.call(lambda database: database.delete_ban(ban))
            self._bans.stored.discard(ban)
        return ban

    async def hit_by(self, ban: Ban) -> list[Player]:
        """Of those who are online."""
        hits, players = self._bans.hits(ban), []
        for count, player in enumerate(self._host.online(), 1):
            if hits(player.name, player.account, player.address):
                players.append(player)
            if count % SESSIONS_PER_TURN == 0:
                await asyncio.sleep(0)
        return players

    async def others(self, ban: Ban) -> list[Ban]:
        """The bans that keep out some of the same people, as far as we have seen them."""
        found, search = self._bans.sharing(ban), KickSearch(account_or_address=ban.value)
        if ban.kind == "character":
            search = KickSearch(character=ban.value)
        kicks = await self._store.call(lambda database: database.kicks(search, 1))
        seen = [*self.dropped, *((it.evidence.player, it.account, it.address) for it in kicks)]
        hits = self._bans.hits(ban)
        for name, account, address in dict.fromkeys(seen):
            if hits(name, account, address):
                found += self._bans.against(name, [account], address)
        return [other for other in dict.fromkeys(found) if other != ban]

    async def end_banned_sessions(self) -> None:
        for listener in self.on_bans_changed:
            listener()
        for count, player in enumerate(self._host.online(), 1):
            if ban := self._bans.find(player.name, [player.account], player.address):
                self.dropped.append((player.name, player.account, player.address))
                self._host.turn_away(player, ban.dismissal())
            if count % SESSIONS_PER_TURN == 0:
                await asyncio.sleep(0)
