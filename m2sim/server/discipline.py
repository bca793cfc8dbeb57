"""What only M2 adds to `Discipline`: commands to the world, the folder's lists, and GMs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from m2sim.discipline import Discipline
from m2sim.errors import UserError
from m2sim.formats.access_lists import AccessLists, read_access_lists
from m2sim.formats.findings import Finding
from m2sim.formats.lines import Reader
from m2sim.server.game_server import GameServer
from m2sim.server.gm_commands import GmCommands
from m2sim.server.gms import Gms
from m2sim.server.host import M2Host, player_of
from m2sim.storage.bans import Ban, BanList
from m2sim.storage.store import Store
from m2sim.world import commands
from m2sim.world.events import Event

log = logging.getLogger(__name__)

LOGGED_FINDINGS = 20

_ACTIONS: dict[type[commands.OperatorCommand], str] = {
    commands.Kick: "kick",
    commands.Relocate: "move",
    commands.SpawnMonster: "spawn",
    commands.RemoveMonster: "remove",
    commands.SetDoor: "set door",
    commands.SetCastleGate: "set castle gate",
}
_ACTOR_FIELDS = "player", "monster", "target"


class M2Discipline(Discipline):
    """`envir` is the world's Envir folder, if it has one."""

    def __init__(
        self, game: GameServer, now_ms: Callable[[], int], store: Store, envir: Path | None
    ) -> None:
        super().__init__(M2Host(game, now_ms), store, game.world.settings)
        self._game = game
        self._now_ms = now_ms
        self._envir = envir
        self._lists = AccessLists()
        self._gms = Gms(store.characters)
        self._gm_commands = GmCommands(game, self._gms, self)
        self._reloading = asyncio.Lock()
        game.sessions.on_offence.append(lambda by, evidence: self.record(player_of(by), evidence))
        game.messages.gm_commands = self._gm_commands.hear

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        await self._read_lists()
        for finding in self._lists.findings:
            if finding.kind == "file_unreadable":  # going on would let in those whom it names
                raise UserError(f"{finding.where}: {finding.message} Mend it or move it away.")
        async with super().running():
            try:
                yield self
            finally:
                await self._gm_commands.finish()

    def submit(self, command: commands.OperatorCommand, *, by: str) -> list[Event]:
        """Give the world an operator's command, and log it. Raises Refused."""
        fields = command._asdict()
        for name in _ACTOR_FIELDS:  # the log gives names, because ids are used again
            if actor := self._game.world.query.actor(fields.get(name, 0)):
                fields[name] = actor.name
            else:
                fields.pop(name, None)
        detail = " ".join(f"{name}={value!r}" for name, value in fields.items())
        with self.acting(by, _ACTIONS[type(command)], detail):
            return self._game.submit(command, self._now_ms())

    async def reload(self, *, by: str) -> list[Finding]:
        """Read Deny*List.txt and AdminList.txt again. Only the newly banned are dropped."""
        await self._read_lists()
        lists = self._lists
        self.note(by, "reload", f"{len(lists.denied)} denied, {len(lists.admins)} GMs")
        await self.end_banned_sessions()
        return lists.findings

    async def _read_lists(self) -> None:
        def read(envir: Path) -> tuple[AccessLists, BanList]:
            reader = Reader(envir, self.settings.world.encoding)
            lists, now_s = read_access_lists(reader, earlier=self._lists), time.time()
            bans = (Ban(None, *item, "", line.where, now_s) for line, item in lists.denied)
            return lists, BanList(bans)

        if self._envir:
            async with self._reloading:
                self._lists, self._store.bans.listed = await asyncio.to_thread(read, self._envir)
            for finding in self._lists.findings[:LOGGED_FINDINGS]:
                log.warning("%s at %s: %s", finding.kind, finding.where, finding.message)
            self._gms.appoint(self._lists.admins)
