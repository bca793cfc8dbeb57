"""Keeping the link to M2 up."""

import asyncio
from collections.abc import Callable
from functools import cache

from gate.connections import LinkConnection
from m2sim.relay import Relay
from m2sim.relay.refusals import PROBLEM_LOG_MS, log
from m2sim.runtime import process
from m2sim.runtime.log_limit import LogLimit
from m2sim.runtime.process import cause_of, now_ms

_REDIAL_S = 1
_DIAL_TIMEOUT_S = 3


class Dialler:
    """Keeps a link up. Each dial resolves the host anew."""

    def __init__(
        self, relay: Relay, m2: tuple[str, int], announce: Callable[[], None], *, is_child: bool
    ) -> None:
        self._is_child = is_child  # our parent is M2, and answers only after our ready line
        self._announce_once = cache(announce)
        self._relay = relay
        self._m2 = m2
        self._name = process.format_address(*m2)
        self._log_limit = LogLimit(log, lines=1, period_ms=PROBLEM_LOG_MS)
        self.link: LinkConnection | None = None

    async def keep_link(self) -> None:
        while True:
            await self._keep_one_link()
            await asyncio.sleep(_REDIAL_S)

    async def _keep_one_link(self) -> None:
        link = LinkConnection(self._relay)
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT_S):
                await asyncio.get_running_loop().create_connection(lambda: link, *self._m2)
        except (OSError, ValueError) as error:
            self._warn(f"cannot reach M2 at {self._name}: {cause_of(error)}")
            return
        self.link = link
        if self._is_child:
            self._announce_once()
        elif not (await asyncio.wait([link.answered], timeout=_DIAL_TIMEOUT_S))[0]:
            log.warning("%s accepted the link but does not answer: is it an M2?", self._name)
        if await link.answered:
            self._announce_once()
            self._log_limit.reset()
            log.info("linked to M2 at %s", self._name)
            await link.lost.wait()
            self._warn(f"lost the link to M2 at {self._name}")
        else:
            self._warn(f"{self._name} hung up unheard: is this gate in m2.gate_networks?")

    def _warn(self, problem: str) -> None:
        if self._log_limit.allows(problem, now_ms()):
            log.warning("%s (dialling again each second)", problem)
