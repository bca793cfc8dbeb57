"""/healthz: whether M2 can do its work. It needs no token, so it names no file and no player."""

import os
from collections.abc import Sequence

from aiohttp import web

from m2sim.console.requests import Json
from m2sim.server.discipline import M2Discipline
from m2sim.server.m2 import M2
from m2sim.world.commands import Command
from m2sim.world.events import Event, MapFailed, MapOpened


class Health:
    def __init__(self, m2: M2, discipline: M2Discipline) -> None:
        self._m2 = m2
        self._discipline = discipline
        self._failed_maps: set[str] = set()

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if type(event) is MapFailed:
                self._failed_maps.add(event.map)
            elif type(event) is MapOpened:
                self._failed_maps.discard(event.map)

    async def serve(self, request: web.Request) -> web.Response:
        m2 = self._m2
        answer: Json = {"gates": len(m2.game.links), "players": m2.world.query.player_count}
        # Real folders lack some maps, and a restart mends none, so these do not fail the check.
        if self._failed_maps:
            answer["failed_maps"] = len(self._failed_maps)
        if problems := self._problems():
            answer["problems"] = problems
        return web.json_response(answer, status=503 if problems else 200)

    def _problems(self) -> list[str]:
        problems = []
        try:
            os.close(os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            problems.append(f"no file can be opened: {error.strerror}")
        if self._m2.has_tick_failed:
            problems.append("the last tick failed")
        if self._discipline.is_storage_failing:
            problems.append("the database cannot be written")
        return problems
