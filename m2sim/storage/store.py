"""The database on a thread of its own, so that no tick waits for the disk."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Protocol, TypeVar

from m2sim.runtime.log_limit import LogLimit
from m2sim.runtime.process import now_ms
from m2sim.settings.login import StorageSettings
from m2sim.storage.bans import Bans
from m2sim.storage.characters import Characters, Place
from m2sim.storage.database import Database
from m2sim.storage.file import StorageError, sole_server

log = logging.getLogger(__name__)

T = TypeVar("T")

PLAYERS_PER_TURN = 100  # of the event loop: about a millisecond
PLAYERS_PER_SAVE = 2000
MOST_PLAYERS = 40_000  # whose pauses fit in one interval


class Whereabouts(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def place(self) -> Place: ...


Online = Callable[[], Iterable[Whereabouts]]


class Store:
    def __init__(
        self,
        database: Database,
        thread: ThreadPoolExecutor,
        settings: StorageSettings,
        exact_names: bool = False,
    ) -> None:
        self.characters = Characters(database.characters(), settings)
        try:
            database.delete_ended_bans(is_restart=True)
        except StorageError as error:  # they hold no longer, so a full disk is no reason to stop
            log.warning("cannot delete the bans that have ended: %s", error)
        self.bans = Bans(database.bans(), exact_names=exact_names)
        self._database = database
        self._thread = thread
        self._save_wanted = asyncio.Event()
        self.failure: StorageError | None = None  # of the latest save
        self._log_limit = LogLimit(log, logging.ERROR, lines=1, period_ms=600_000)
        self._is_closing = False

    async def call(self, work: Callable[[Database], T]) -> T:
        """Runs after all earlier calls. Raises StorageError."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, self._database)

    def save_soon(self) -> None:
        """A failing disk is tried again at the regular saves only."""
        if not self.failure:
            self._save_wanted.set()

    @asynccontextmanager
    async def saving(self, players: Online, save_ms: int) -> AsyncIterator[None]:
        """Save where `players` are at every interval. On leaving, save what is left or raise."""
        noting = asyncio.create_task(self._note_places_forever(players, save_ms / 1000))
        saving = asyncio.create_task(self._save_until_closed())
        try:
            yield
        finally:
            noting.cancel()
            self._is_closing = True
            self._save_wanted.set()
            await saving
            await self._save()
        if unsaved := len(self.characters.unsaved):
            raise StorageError(f"stopped with places unsaved ({unsaved}): {self.failure}")

    async def _note_places_forever(self, players: Online, interval_s: float) -> None:
        while True:
            due_s = time.monotonic() + interval_s
            for count, player in enumerate(players(), 1):
                self.characters.move(player.name, player.place)
                # A crowd is noted and saved bit by bit, or each save would delay its moves.
                if count % PLAYERS_PER_SAVE == 0:
                    self._save_wanted.set()
                if count % PLAYERS_PER_TURN == 0:
                    await asyncio.sleep(interval_s * PLAYERS_PER_TURN / MOST_PLAYERS)
            self._save_wanted.set()
            await asyncio.sleep(due_s - time.monotonic())

    async def _save_until_closed(self) -> None:
        while await self._save_wanted.wait() and not self._is_closing:
            self._save_wanted.clear()
            await self._save()

    async def _save(self) -> None:
        rows, forgotten = self.characters.take_unsaved()
        if not (rows or forgotten):
            return
        try:
            await self.call(lambda database: database.save_places(rows, forgotten))
        except StorageError as error:
            self.characters.unsaved.update(forgotten, (row.key for row in rows))
            if self._log_limit.allows("failures to save places", now_ms()):
                log.error("cannot save places, and will keep trying: %s", error)
            self.failure = error
        else:
            if self.failure:
                self._log_limit.reset()
                log.info("places are being saved again")
            self.failure = None


@asynccontextmanager
async def open_store(
    settings: StorageSettings, players: Online = tuple, *, exact_names: bool = False
) -> AsyncIterator[Store]:
    """A host with no places to save gives no `players`. See `Bans` for `exact_names`.

    Raises StorageError.
    """
    folder = Path(settings.folder) if settings.folder else None
    with ExitStack() as stack:
        if folder:
            stack.enter_context(sole_server(folder))
        database = stack.enter_context(closing(Database(folder)))
        thread = stack.enter_context(ThreadPoolExecutor(1, "storage"))
        store = Store(database, thread, settings, exact_names)
        async with store.saving(players, settings.save_ms):
            yield store
