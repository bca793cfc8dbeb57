"""Carries kicks and operators' actions to the database, without making a tick wait."""

import asyncio
import logging
from collections import deque

from m2sim.runtime.log_limit import LogLimit
from m2sim.runtime.process import now_ms
from m2sim.storage.database import Database
from m2sim.storage.file import StorageError
from m2sim.storage.history import KickRecord, OperatorAction
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

MAX_UNSAVED = 5000  # of each, while the disk fails or lags. Beyond this the oldest are dropped.
KICKS_PER_WRITE = 200  # so that other users of the storage thread never wait long


class HistoryRecorder:
    def __init__(self, store: Store, max_kicks: int) -> None:
        self.kicks: deque[KickRecord] = deque(maxlen=MAX_UNSAVED)
        self.actions: deque[OperatorAction] = deque(maxlen=MAX_UNSAVED)
        self.failure: StorageError | None = None  # of the latest write
        self._store = store
        self._max_kicks = max_kicks
        self._log_limit = LogLimit(log, logging.ERROR, lines=1, period_ms=600_000)
        self._writing = asyncio.Lock()

    async def save(self) -> None:
        """Write what waits now. What cannot be written is kept for the next call."""
        async with self._writing:
            kicks, actions = list(self.kicks), list(self.actions)
            if not (kicks or actions):
                return
            try:
                for start in range(0, len(kicks) or 1, KICKS_PER_WRITE):
                    await self._write(kicks[start : start + KICKS_PER_WRITE], actions)
                    actions = []
            except StorageError as error:
                if self._log_limit.allows("failures to save the history", now_ms()):
                    log.error("cannot save the history, and will keep trying: %s", error)
                self.failure = error
            else:
                self.failure = None
                self._log_limit.reset()

    async def _write(self, kicks: list[KickRecord], actions: list[OperatorAction]) -> None:
        def write(database: Database) -> None:
            with database.transaction():
                if kicks:
                    database.add_kicks(kicks, self._max_kicks)
                if actions:
                    database.add_actions(actions)

        await self._store.call(write)
        while kicks and self.kicks and self.kicks[0].id <= kicks[-1].id:
            self.kicks.popleft()
        for action in actions:
            if self.actions and self.actions[0] is action:
                self.actions.popleft()
