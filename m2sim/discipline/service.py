"""What an operator can do to players, for the console, GMs and signals alike.

`by` says who asks, such as `console 127.0.0.1`, and goes to the log and the database. A mistake
raises UserError. Commands in a shell write to the database themselves, and we follow them there.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from m2sim.discipline.auto_bans import MAX_COUNTED, AutoBans
from m2sim.discipline.enforcer import Enforcer
from m2sim.discipline.recorder import HistoryRecorder
from m2sim.formats.access_lists import AccessLists, read_access_lists
from m2sim.formats.findings import Finding
from m2sim.formats.lines import Reader
from m2sim.names import name_key
from m2sim.server.game_server import GameServer
from m2sim.server.gm_commands import GmCommands
from m2sim.storage.bans import Ban, BanKind, BanList, new_ban
from m2sim.storage.database import Database, KickSearch
from m2sim.storage.file import StorageError
from m2sim.storage.history import DELETE_ACCOUNT, KickRecord, OperatorAction
from m2sim.storage.store import Store
from m2sim.world import commands
from m2sim.world.commands import Command, Kick, OperatorCommand
from m2sim.world.events import Accused, Event

log = logging.getLogger(__name__)

FOLLOW_S = 0.2  # between looks at what commands have done, and between writes of the history
LOGGED_FINDINGS = 20

_ACTIONS: dict[type[OperatorCommand], str] = {
    commands.Kick: "kick",
    commands.Relocate: "move",
    commands.SpawnMonster: "spawn",
    commands.RemoveMonster: "remove",
    commands.SetDoor: "set door",
    commands.SetCastleGate: "set castle gate",
}
_ACTOR_FIELDS = "player", "monster", "target"


class Discipline:
    """Use it inside `running`. `envir` is the world's Envir folder, if it has one."""

    def __init__(
        self, game: GameServer, now_ms: Callable[[], int], store: Store, envir: Path | None
    ) -> None:
        self.on_kick: list[Callable[[KickRecord], None]] = []
        self._game = game
        self._settings = settings = game.world.settings
        self._now_ms = now_ms
        self._store = store
        self._envir = envir
        self._lists = AccessLists()
        self._recorder = HistoryRecorder(store, settings.storage.max_kicks)
        self._auto_bans = AutoBans(settings.discipline, settings.protocol.language)
        self._enforcer = Enforcer(game.sessions, store)
        self._gms = GmCommands(game, store.characters, self)
        self._last_kick_id = 0
        self._acting_operator = ""  # while the world carries out their command
        self._reload_asked_by = ""  # until that reload begins
        self._reloading = asyncio.Lock()
        self._closing = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """On leaving, it saves what is left or raises StorageError."""
        self._last_kick_id = await self._store.call(Database.last_kick_id)
        await self._count_earlier_kicks()
        await self._read_lists()
        self._game.observers.insert(0, self._observe)  # while a kicked player has a session
        self._game.messages.gm_commands = self._gms.hear
        keeping_up = asyncio.create_task(self._keep_up())
        try:
            yield self
        finally:
            self._closing.set()
            await keeping_up
            await self._gms.finish()
            await self._save()
        if unsaved := len(self._recorder.kicks) + len(self._recorder.actions):
            raise StorageError(f"stopped with {unsaved} records unsaved: {self._recorder.failure}")

    # Acting

    def note(self, by: str, action: str, detail: str = "") -> None:
        """Log and store something that an operator did."""
        entry = OperatorAction.now(by, action, detail)
        _log_action(entry)
        self._recorder.actions.append(entry)

    def submit(self, command: OperatorCommand, *, by: str) -> list[Event]:
        """Give the world an operator's command, and log it. Raises Refused."""
        fields = command._asdict()
        for name in _ACTOR_FIELDS:  # an id means nothing a month later
            if actor := self._game.world.query.actor(fields.get(name, 0)):
                fields[name] = actor.name
            else:
                fields.pop(name, None)
        self._acting_operator = by
        try:
            events = self._game.submit(command, self._now_ms())
        finally:
            self._acting_operator = ""
        detail = " ".join(f"{name}={value!r}" for name, value in fields.items())
        self.note(by, _ACTIONS[type(command)], detail)
        return events

    def kick(self, player_id: int, *, by: str) -> KickRecord:
        self.submit(Kick(player_id), by=by)
        return next(kick for kick in reversed(self._recorder.kicks) if kick.player_id == player_id)

    async def ban(
        self,
        kind: BanKind,
        value: str,
        *,
        by: str,
        reason: str = "",
        duration_s: float | None = None,
        until_restart: bool = False,
    ) -> Ban:
        """When it returns, the ban is stored and the sessions that it hits have ended."""
        wanted = new_ban(kind, value, by=by, reason=reason, duration_s=duration_s)
        (ban,) = await self._enforcer.add([wanted._replace(until_restart=until_restart)])
        self.note(by, "ban", f"{ban.id}: {ban}")
        await self._enforcer.end_banned_sessions()
        return ban

    async def lift_ban(self, id: int, *, by: str) -> Ban | None:
        """None if no ban in force has that id."""
        if ban := await self._enforcer.lift(id):
            self.note(by, "lift ban", f"{ban.id}: {ban}")
        return ban

    async def reload(self, *, by: str) -> list[Finding]:
        """Read Deny*List.txt and AdminList.txt again. Only the newly banned are dropped."""
        await self._read_lists()
        lists = self._lists
        self.note(by, "reload", f"{len(lists.denied)} denied, {len(lists.admins)} GMs")
        await self._enforcer.end_banned_sessions()
        return lists.findings

    def reload_soon(self, *, by: str) -> None:
        """For a signal handler, which cannot wait."""
        self._reload_asked_by = by

    # Looking

    @property
    def is_storage_failing(self) -> bool:
        return bool(self._store.failure or self._recorder.failure)

    def bans(self, q: str = "") -> list[Ban]:
        """Those in force that hold `q`, or that hit the address `q`."""
        text, bans = name_key(q), self._store.bans
        if not text:
            return list(bans)
        hit = bans.find(address=text)
        return [b for b in bans if b is hit or text in name_key(f"{b.value} {b.reason} {b.by}")]

    async def kicks(
        self, q: str = "", limit: int = 100, before: int | None = None
    ) -> list[KickRecord]:
        """Newest first."""
        return await self._search(KickSearch(q, before_id=before), limit)

    async def find_kick(self, id: int) -> KickRecord | None:
        return next(iter(await self._search(KickSearch(id=id), 1)), None)

    async def actions(self, limit: int = 100) -> list[OperatorAction]:
        """Newest first."""
        await self._recorder.save()
        return await self._store.call(lambda database: database.actions(limit))

    async def _search(self, search: KickSearch, limit: int) -> list[KickRecord]:
        await self._save()
        return await self._store.call(lambda database: database.kicks(search, limit))

    # Kicks

    def _observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if type(event) is Accused and (session := self._game.sessions.of_player(event.player)):
                self._last_kick_id += 1
                is_certified = bool(session.character and session.character.is_certified)
                who = event.player, session.account, is_certified, session.address
                by = self._acting_operator if isinstance(command, Kick) else ""
                self._record(KickRecord(self._last_kick_id, time.time(), *who, by, event.evidence))

    def _record(self, kick: KickRecord) -> None:
        self._recorder.kicks.append(kick)
        if ban := self._auto_bans.count(kick):
            log.warning("banning %s", ban)
            self._enforcer.add_at_once(ban)
        for listener in self.on_kick:
            listener(kick)

    async def _count_earlier_kicks(self) -> None:
        """So that a restart does not wipe the slate."""
        if self._settings.discipline.auto_ban_kicks:
            since_s = time.time() - self._settings.discipline.auto_ban_window_ms / 1000
            for kick in reversed(await self._search(KickSearch(since_s=since_s), MAX_COUNTED)):
                self._auto_bans.count(kick)

    # In the background

    async def _keep_up(self) -> None:
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), FOLLOW_S)
            try:
                await self._catch_up()
            except Exception:
                log.exception("failed while saving the history or following commands")

    async def _catch_up(self) -> None:
        if by := self._reload_asked_by:
            self._reload_asked_by = ""
            await self.reload(by=by)
        await self._save()
        with suppress(StorageError):  # nothing is skipped: the next look starts here again
            await self._follow_shell()

    async def _save(self) -> None:
        await self._enforcer.save()
        await self._recorder.save()

    async def _follow_shell(self) -> None:
        actions, bans = await self._store.call(Database.follow_shell)
        for action in actions:
            _log_action(action)
        if bans is not None:
            self._store.bans.stored = bans
            for action in actions:
                if action.action == DELETE_ACCOUNT:
                    self._enforcer.remove_account(action.detail)
            await self._enforcer.end_banned_sessions()

    async def _read_lists(self) -> None:
        def read(envir: Path) -> tuple[AccessLists, BanList]:
            reader = Reader(envir, self._settings.world.encoding)
            lists, now_s = read_access_lists(reader, earlier=self._lists), time.time()
            bans = (Ban(None, *item, "", line.where, now_s) for line, item in lists.denied)
            return lists, BanList(bans)

        if self._envir:
            async with self._reloading:
                self._lists, self._store.bans.listed = await asyncio.to_thread(read, self._envir)
            for finding in self._lists.findings[:LOGGED_FINDINGS]:
                log.warning("%s at %s: %s", finding.kind, finding.where, finding.message)
            self._gms.appoint(self._lists.admins)


def _log_action(entry: OperatorAction) -> None:
    log.info("operator %s", entry, extra={"fields": {"event": "operator", **entry._asdict()}})
