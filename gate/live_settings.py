"""The settings that can change while the guard runs, from its page or from its settings file.

The later change wins. A change made on the page is stored with what was *configured* for that
setting at the time: by the file, a variable or an option. It holds, over restarts too, until
something else is configured. So no file's date is needed, and editing one line undoes no other.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from gate.configuration import Configuration, warn_of_unused
from m2sim.discipline import Discipline
from m2sim.errors import UserError
from m2sim.settings.loading import FIELDS, Loaded, value_of, with_values
from m2sim.settings.model import Settings
from m2sim.storage.changes import Change, read_changes, write_changes
from m2sim.storage.file import StorageError
from m2sim.storage.history import iso_date
from m2sim.storage.store import Store

log = logging.getLogger(__name__)

LIVE_KEYS = (
    *(f"guard.{name}" for name in ("mode", "attack_mode", "step_ms", "refuse_horseless")),
    *(f"anticheat.{name}" for name in ("max_lead_ms", "max_credit_ms", "stale_ms")),
    *(key for key in FIELDS if key.startswith("discipline.")),
)


class Plan(NamedTuple):
    """The settings as they are, or as they would be after a change."""

    settings: Settings
    loaded: Loaded  # what is configured
    changes: dict[str, Change]  # made on the page


class LiveSettings:
    """Call `start` first.

    `apply` puts new settings into force. `change` and `reload` return its answer: how many
    connections that closed.
    """

    def __init__(
        self,
        configuration: Configuration,
        store: Store,
        discipline: Discipline,
        apply: Callable[[Settings], int],
        *,
        is_on_link: bool,
    ) -> None:
        self.file = configuration.file
        self.now = Plan(discipline.settings, configuration.loaded, {})
        self._configuration = configuration
        self._store = store
        self._discipline = discipline
        self._apply = apply
        self._is_on_link = is_on_link
        self._changing = asyncio.Lock()

    async def start(self) -> None:
        stored = await self._store.call(read_changes)
        self.now = self.now._replace(changes=stored)
        plan = self._plan(self.now.loaded, _still_holding(stored, self.now.loaded))
        await self._save(plan, or_raise=False)
        self._put_into_force(plan)
        self._warn()
        for key, change in plan.changes.items():
            log.info("%s is %s, as set on the page on %s", key, change.value, change.date)

    async def plan_change(self, values: Mapping[str, Any], by: str) -> Plan:
        """The values must be valid. None for one forgets the page's change of it."""
        on_disk = self.now.loaded
        with suppress(UserError):  # an edit that is not yet reloaded is older than this change
            on_disk = await asyncio.to_thread(self._configuration.read)
        changes = {key: it for key, it in self.now.changes.items() if key not in values}
        for key, value in values.items():
            if value is not None:
                changes[key] = Change(value, _configured(on_disk, key), by, iso_date(time.time()))
        return self._plan(self.now.loaded, changes)

    async def plan_reload(self) -> Plan:
        """Raises UserError if the file has a mistake."""
        loaded = await asyncio.to_thread(self._configuration.read)
        return self._plan(loaded, _still_holding(self.now.changes, loaded))

    async def change(self, values: Mapping[str, Any], *, by: str) -> int:
        """If it cannot be stored, it raises StorageError and nothing changes."""
        async with self._changing:
            plan = await self.plan_change(values, by)
            await self._save(plan, or_raise=True)
            self._note_differences(plan, by)
            closed = self._put_into_force(plan)
            self._warn_of_horses()
        return closed

    async def reload(self, *, by: str) -> int:
        """It works on a full disk too."""
        async with self._changing:
            plan = await self.plan_reload()
            await self._save(plan, or_raise=False)
            self._discipline.note(by, "reload", str(self.file or ""))
            self._note_differences(plan, by)
            closed = self._put_into_force(plan)
            self._warn()
        return closed

    async def follow_signals(self) -> None:
        wanted = self._configuration.reload_wanted
        while await wanted.wait():
            wanted.clear()
            try:
                await self.reload(by="SIGHUP")
            except UserError as error:
                log.error("the settings stay as they were: %s", error)

    def differences(self, plan: Plan) -> dict[str, tuple[Any, Any]]:
        """For each setting that the plan changes, its value now and then."""
        pairs = {
            key: (value_of(self.now.settings, key), value_of(plan.settings, key))
            for key in LIVE_KEYS
        }
        return {key: (now, then) for key, (now, then) in pairs.items() if now != then}

    def needing_restart(self) -> list[str]:
        started, configured = self._configuration.loaded.settings, self.now.loaded.settings
        fixed = (key for key in FIELDS if key not in LIVE_KEYS)
        return [key for key in fixed if value_of(started, key) != value_of(configured, key)]

    def _plan(self, loaded: Loaded, changes: dict[str, Change]) -> Plan:
        values = {key: value_of(loaded.settings, key) for key in LIVE_KEYS}
        values |= {key: change.value for key, change in changes.items()}
        return Plan(with_values(self.now.settings, values), loaded, changes)

    async def _save(self, plan: Plan, *, or_raise: bool) -> None:
        try:
            if plan.changes != self.now.changes:
                await self._store.call(lambda database: write_changes(database, plan.changes))
        except StorageError as error:
            if or_raise:
                raise
            log.error("cannot note which of the page's changes still hold: %s", error)

    def _note_differences(self, plan: Plan, by: str) -> None:
        for key, (now, then) in self.differences(plan).items():
            self._discipline.note(by, "set", f"{key}={then}, was {now}")

    def _put_into_force(self, plan: Plan) -> int:
        self.now, self._discipline.settings = plan, plan.settings
        return self._apply(plan.settings)

    def _warn(self) -> None:
        warn_of_unused(self.now.loaded, is_on_link=self._is_on_link)
        self._warn_of_horses()
        for key in self.needing_restart():
            log.warning("%s has changed, and takes effect at the next start", key)

    def _warn_of_horses(self) -> None:
        guard = self.now.settings.guard
        if guard.mode == "report" and guard.refuse_horseless:
            log.warning("guard.refuse_horseless has no effect while guard.mode is report")


def _configured(loaded: Loaded, key: str) -> Any:
    return value_of(loaded.settings, key) if key in loaded.origins else None


def _still_holding(changes: Mapping[str, Change], loaded: Loaded) -> dict[str, Change]:
    """Taking a line out of the file says nothing new, so the page's change outlasts that."""
    holding = {}
    for key, change in changes.items():
        if not _is_valid(key, change.value):
            log.warning(
                "%s cannot be %r, so that change from the page is dropped", key, change.value
            )
        elif (configured := _configured(loaded, key)) in (None, change.configured):
            holding[key] = change._replace(configured=configured)
    return holding


def _is_valid(key: str, value: object) -> bool:
    with suppress(ValidationError):
        return key in LIVE_KEYS and bool(with_values(Settings(), {key: value}))
    return False
