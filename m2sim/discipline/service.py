"""What an operator can do to players, for the console, GMs and signals alike.

`by` says who asks, such as `console 127.0.0.1`, and goes to the log and the database. A mistake
raises UserError. Commands in a shell write to the database themselves, and we follow them there.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Self

from m2sim.addresses import AddressRange, spelling
from m2sim.anticheat.evidence import Evidence
from m2sim.discipline.auto_bans import MAX_COUNTED, AutoBans
from m2sim.discipline.enforcer import Enforcer
from m2sim.discipline.host import OPERATOR, Host, Player
from m2sim.discipline.recorder import HistoryRecorder
from m2sim.errors import UserError
from m2sim.language import Text
from m2sim.names import exact_key, name_key
from m2sim.runtime.log_limit import LogLimit
from m2sim.runtime.process import now_ms
from m2sim.settings.model import Settings
from m2sim.storage.bans import Ban, BanKind, BanList, new_ban, refuse_an_address
from m2sim.storage.database import Database, KickSearch
from m2sim.storage.file import StorageError
from m2sim.storage.history import KickRecord, OperatorAction
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

FOLLOW_S = 0.5  # between looks at what commands have done, and between writes of the history

_OWN_BAN = Text("a ban of {value} would lock you out too.", "封禁 {value} 会把你自己也挡在外面。")


class Discipline:
    """Use it inside `running`. A host may replace `settings` at any time.

    `may_ban` says whether a kick counts towards an automatic ban.
    """

    def __init__(
        self,
        host: Host,
        store: Store,
        settings: Settings,
        may_ban: Callable[[KickRecord], bool] = lambda kick: True,
    ) -> None:
        self.host = host
        self.settings = settings
        self.last_kick_id = 0
        self.on_kick: list[Callable[[KickRecord], None]] = []
        self._store = store
        self._may_ban = may_ban
        self._recorder = HistoryRecorder(store, settings.storage.max_kicks)
        self._auto_bans = AutoBans(exact_key if store.bans.exact_names else name_key)
        self._enforcer = Enforcer(host, store)
        self.on_bans_changed = self._enforcer.on_bans_changed  # a host may have more to close
        self.hit_by, self.other_bans = self._enforcer.hit_by, self._enforcer.others
        self._acting_operator = ""  # while the host carries out their command
        self._next_job: Callable[[], Awaitable[object]] | None = None
        self._closing = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """On leaving, it saves what is left or raises StorageError."""
        self.last_kick_id = await self._store.call(Database.last_kick_id)
        await self._count_earlier_kicks()
        keeping_up = asyncio.create_task(self._keep_up())
        try:
            yield self
        finally:
            self._closing.set()
            await keeping_up
            await self._save()
        if unsaved := len(self._recorder.kicks) + len(self._recorder.actions):
            raise StorageError(f"stopped with {unsaved} records unsaved: {self._recorder.failure}")

    def record(self, player: Player, evidence: Evidence) -> None:
        """The host reports each offence here, whether or not it kicked the player for it."""
        self.last_kick_id += 1
        who = player.id, player.account, player.certified, spelling(player.address)
        by = self._acting_operator if evidence.reason == OPERATOR else ""
        kick = KickRecord(self.last_kick_id, time.time(), *who, by, evidence)
        self._recorder.kicks.append(kick)
        if ban := self._count(kick):
            log.warning("banning %s", ban)
            self._enforcer.add_at_once(ban)
        for listener in self.on_kick:
            listener(kick)

    def _count(self, kick: KickRecord) -> Ban | None:
        return self._auto_bans.count(kick, self.settings) if self._may_ban(kick) else None

    # Acting

    def note(self, by: str, action: str, detail: str = "") -> None:
        """Log and store something that an operator did."""
        entry = OperatorAction.now(by, action, detail)
        _log_action(entry)
        self._recorder.actions.append(entry)

    @contextmanager
    def acting(self, by: str, action: str, detail: str) -> Iterator[None]:
        """Note the action if it succeeds. A kick that it causes is recorded as theirs."""
        self._acting_operator = by
        try:
            yield
        finally:
            self._acting_operator = ""
        self.note(by, action, detail)

    def kick(self, player: Player, *, by: str) -> KickRecord:
        with self.acting(by, "kick", f"player={player.name!r}"):
            self.host.kick(player)
        return next(kick for kick in reversed(self._recorder.kicks) if kick.player_id == player.id)

    async def ban(
        self,
        kind: BanKind,
        value: str,
        *,
        by: str,
        reason: str = "",
        duration_s: float | None = None,
        until_restart: bool = False,
        sparing: Player | None = None,
    ) -> Ban:
        """When it returns, the ban is stored and the sessions that it hits have ended.

        A GM gives their own player as `sparing`, and a ban that would hit them is refused.
        """
        wanted = await self.draft_ban(kind, value, by=by, reason=reason, duration_s=duration_s)
        if sparing and BanList([wanted]).find(sparing.name, [sparing.account], sparing.address):
            raise UserError(_OWN_BAN.cause(value=wanted.value))
        (ban,) = await self._enforcer.add([wanted._replace(until_restart=until_restart)])
        self.note(by, "ban", f"{ban.id}: {ban}")
        await self._enforcer.end_banned_sessions()
        return ban

    async def draft_ban(
        self,
        kind: BanKind,
        value: str,
        *,
        by: str,
        reason: str = "",
        duration_s: float | None = None,
    ) -> Ban:
        """One that is checked, and not yet in force."""
        ban = new_ban(kind, value, by=by, reason=reason, duration_s=duration_s)
        try:
            refuse_an_address(kind, ban.value)
        except UserError:
            await self._recorder.save()
            is_known = await self._store.call(lambda database: database.knows_name(ban.value))
            if not (is_known or await self.hit_by(ban)):
                raise
        return ban

    async def lift_ban(self, id: int, *, by: str) -> Ban | None:
        """None if no ban in force has that id."""
        if ban := await self._enforcer.lift(id):
            self.note(by, "lift ban", f"{ban.id}: {ban}")
        return ban

    async def end_banned_sessions(self) -> None:
        """For a host that has changed `store.bans.listed`."""
        await self._enforcer.end_banned_sessions()

    def do_soon(self, job: Callable[[], Awaitable[object]]) -> None:
        """For a signal handler, which cannot wait. It replaces a job that has not yet begun."""
        self._next_job = job

    # Looking

    @property
    def is_storage_failing(self) -> bool:
        return bool(self._store.failure or self._recorder.failure)

    def bans(self, q: str = "") -> list[Ban]:
        """Those in force that hold `q`, or that hit an address in the range `q`."""
        text, bans = spelling(name_key(q)), self._store.bans
        if not text:
            return list(bans)
        hits = set[Ban]()
        with suppress(UserError):
            hits.update(bans.overlapping(AddressRange.parse(text)))
        return [b for b in bans if b in hits or text in name_key(f"{b.value} {b.reason} {b.by}")]

    async def kicks(
        self, q: str = "", limit: int = 100, before: int | None = None
    ) -> list[KickRecord]:
        """Newest first."""
        return await self._search(KickSearch(spelling(q.strip()), before_id=before), limit)

    async def find_kick(self, id: int) -> KickRecord | None:
        return next(iter(await self._search(KickSearch(id=id), 1)), None)

    async def actions(self, limit: int = 100, q: str = "") -> list[OperatorAction]:
        """Newest first."""
        await self._recorder.save()
        return await self._store.call(lambda database: database.actions(limit, q.strip()))

    async def _search(self, search: KickSearch, limit: int) -> list[KickRecord]:
        await self._save()
        return await self._store.call(lambda database: database.kicks(search, limit))

    async def _count_earlier_kicks(self) -> None:
        """Kicks from before a restart still count towards an automatic ban."""
        if self.settings.discipline.auto_ban_kicks:
            since_s = time.time() - self.settings.discipline.auto_ban_window_ms / 1000
            for kick in reversed(await self._search(KickSearch(since_s=since_s), MAX_COUNTED)):
                self._count(kick)

    # In the background

    async def _keep_up(self) -> None:
        log_limit = LogLimit(log, logging.ERROR, lines=1, period_ms=60_000)
        while not self._closing.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(FOLLOW_S):
                    await self._closing.wait()
            try:
                await self._catch_up()
            except Exception:
                if log_limit.allows("failures in the background", now_ms()):
                    log.exception("failed while saving the history or following commands")

    async def _catch_up(self) -> None:
        if job := self._next_job:
            self._next_job = None
            await job()
        await self._save()
        with suppress(StorageError):  # the next look finds the same actions again
            await self._follow_shell()

    async def _save(self) -> None:
        await self._enforcer.save()
        await self._recorder.save()

    async def _follow_shell(self) -> None:
        actions, bans = await self._store.call(Database.follow_shell)
        for action in actions:
            _log_action(action)
        if bans is not None:
            self._store.bans.replace_stored(bans)
            await self._enforcer.end_banned_sessions()


def _log_action(entry: OperatorAction) -> None:
    log.info("operator %s", entry, extra={"fields": {"event": "operator", **entry._asdict()}})
