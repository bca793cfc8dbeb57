"""Whom the guard never holds or accuses. A ban still holds against them.

A character's name must be spelled as the server spells it, and the guard asks only once the server
has accepted the login. So neither a false login line nor a look-alike name can claim an exemption.
"""

import asyncio
from collections.abc import Callable

from m2sim.addresses import AddressRange, Network, client_address
from m2sim.discipline import Discipline
from m2sim.names import exact_key
from m2sim.storage.exemptions import (
    Exemption,
    ExemptionKind,
    add_exemption,
    delete_exemption,
    read_exemptions,
)
from m2sim.storage.history import iso_date
from m2sim.storage.store import Store


class Exemptions:
    """Call `load` first. `on_change` is called whenever the list is another."""

    def __init__(
        self, store: Store, discipline: Discipline, on_change: Callable[[], object]
    ) -> None:
        self.all: list[Exemption] = []  # newest first
        self._store = store
        self._discipline = discipline
        self._on_change = on_change
        self._names: set[str] = set()
        self._networks: list[Network] = []
        self._changing = asyncio.Lock()

    def covers(self, name: str, address: str) -> bool:
        if exact_key(name) in self._names:
            return True
        ip = client_address(address) if self._networks else None
        return ip is not None and any(ip in network for network in self._networks)

    async def load(self) -> None:
        self._replace(await self._store.call(read_exemptions))

    async def add(self, kind: ExemptionKind, value: str, *, by: str, reason: str) -> Exemption:
        """One that is there already is returned as it is, so that ending it ends all of it."""
        draft = await self._discipline.draft_ban(kind, value, by=by, reason=reason)  # same checks
        wanted = Exemption(None, kind, draft.value, draft.reason, by, iso_date(draft.date_s))
        async with self._changing:
            for it in self.all:
                if (it.kind, exact_key(it.value)) == (kind, exact_key(wanted.value)):
                    return it
            added = await self._store.call(lambda database: add_exemption(database, wanted))
            self._discipline.note(by, "exempt", str(added))
            self._replace([added, *self.all])
        return added

    async def end(self, id: int, *, by: str) -> Exemption | None:
        async with self._changing:
            if ended := next((it for it in self.all if it.id == id), None):
                await self._store.call(lambda database: delete_exemption(database, ended))
                self._discipline.note(by, "end exemption", str(ended))
                self._replace([it for it in self.all if it is not ended])
        return ended

    def _replace(self, exemptions: list[Exemption]) -> None:
        self.all = exemptions
        self._names = {exact_key(it.value) for it in exemptions if it.kind == "character"}
        ranges = (AddressRange.parse(it.value) for it in exemptions if it.kind == "address")
        self._networks = [network for each in ranges for network in each.networks]
        self._on_change()
