"""Keeps the bans in memory in step with the database, and ends the sessions that they hit."""

import asyncio
import itertools
import logging

from m2sim.dismissal import Dismissal
from m2sim.errors import UserError
from m2sim.language import Text
from m2sim.server.session import Session, SessionState
from m2sim.server.sessions import Sessions
from m2sim.storage.bans import Ban
from m2sim.storage.database import MAX_BANS, Database
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

MAX_AUTOMATIC_BANS = MAX_BANS // 2  # stored; the rest is kept for operators
MAX_UNSAVED_BANS = 10_000  # beyond this the oldest is dropped
SESSIONS_PER_TURN = 100  # of the event loop: about a millisecond

_DELETED = Text("This account has been deleted.", "此账号已被删除。")


class Enforcer:
    def __init__(self, sessions: Sessions, store: Store) -> None:
        self._sessions = sessions
        self._store = store
        self._bans = store.bans
        self._waiting: list[Ban] = []  # automatic ones that the database has yet to be offered
        self._unsaved_ids = itertools.count(-1, -1)  # the database's are positive

    async def add(self, bans: list[Ban], max_bans: int = MAX_BANS) -> list[Ban]:
        """Returns them with their ids."""

        def write(database: Database) -> tuple[list[Ban], list[Ban]]:
            with database.transaction():
                return database.delete_ended_bans(), database.add_bans(bans, max_bans)

        ended, stored = await self._store.call(write)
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
        if any(ban.kind != "character" for ban in bans):  # a character's one session has ended
            await self.end_banned_sessions()

    async def lift(self, id: int) -> Ban | None:
        ban = next((ban for ban in self._bans if ban.id == id), None)
        if ban and id < 0:
            self._bans.unsaved.discard(ban)
        elif ban:
            await self._store.call(lambda database: database.delete_ban(ban))
            self._bans.stored.discard(ban)
        return ban

    async def end_banned_sessions(self) -> None:
        for count, session in enumerate(self._admitted(), 1):
            assert session.character is not None
            name = session.character.name
            accounts = [session.account, self._owner_of(session) or ""]
            ban = self._bans.find(name, accounts, session.address)
            if ban and session.state is not SessionState.CLOSED:
                self._sessions.turn_away(session, ban.dismissal())
            if count % SESSIONS_PER_TURN == 0:
                await asyncio.sleep(0)

    def remove_account(self, key: str) -> None:
        """The database has deleted it already."""
        for session in self._admitted():
            if self._owner_of(session) == key:
                self._sessions.turn_away(session, Dismissal("account_deleted", _DELETED))
        for row in self._store.characters.of_account(key):
            self._store.characters.remove(row)
        for listener in self._store.on_account_deleted:
            listener(key)

    def _admitted(self) -> list[Session]:
        by_gate = self._sessions.by_gate.values()
        return [each for sessions in by_gate for each in sessions.values() if each.character]

    def _owner_of(self, session: Session) -> str | None:
        row = session.character and self._store.characters.find(session.character.name)
        return row.account if row else None
