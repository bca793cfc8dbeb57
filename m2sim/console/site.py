"""Adds M2's own parts to the operator's page."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from m2sim import admin
from m2sim.admin.connections import LIVE_PATH
from m2sim.admin.requests import Json
from m2sim.console.api import WorldApi
from m2sim.console.bots import Bots
from m2sim.console.feed import Feed
from m2sim.console.gate_endpoint import GateEndpoint
from m2sim.console.live import Live
from m2sim.console.searches import SearchApi
from m2sim.discipline import Player
from m2sim.server.discipline import M2Discipline
from m2sim.server.m2 import M2
from m2sim.world.commands import Command
from m2sim.world.events import Event, MapFailed, MapOpened


@asynccontextmanager
async def serving(
    m2: M2, discipline: M2Discipline, listener: socket.socket, gate: str | None
) -> AsyncIterator[None]:
    """`gate` is the HOST:PORT of this server's own gate, if it has one."""
    feed, endpoint, health = Feed(), GateEndpoint(m2.world, gate), _Health(m2)
    live = Live(m2, feed, endpoint)
    bots = Bots(m2.world, endpoint, m2.game.sessions.directory.is_owned)
    api = WorldApi(m2, discipline, feed, endpoint, bots)
    searches = SearchApi(m2)

    def whereabouts(player: Player) -> Json:
        actor = m2.world.query.player(player.id)  # None if they left during the search
        return {"group": actor.group, "map": actor.map, "cell": actor.cell} if actor else {}

    additions = admin.Additions(
        render_metrics=m2.render_metrics,
        routes=[web.get(LIVE_PATH, live.serve), *api.routes(), *searches.routes()],
        static=Path(__file__).with_name("static"),
        describe_player=whereabouts,
        health=health.report,
    )
    discipline.on_kick.append(feed.note_kick)
    m2.game.observers += [feed.observe, health.observe, api.verdicts.observe]
    try:
        async with admin.serving(discipline, listener, additions):
            yield
    finally:
        searches.stop()
        await bots.stop()


class _Health:
    def __init__(self, m2: M2) -> None:
        self._m2 = m2
        self._failed_maps: set[str] = set()

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if type(event) is MapFailed:
                self._failed_maps.add(event.map)
            elif type(event) is MapOpened:
                self._failed_maps.discard(event.map)

    def report(self) -> Json:
        m2 = self._m2
        answer: Json = {"gates": len(m2.game.links), "players": m2.world.query.player_count}
        # Real folders lack some maps, and a restart mends none, so these do not fail the check.
        if self._failed_maps:
            answer["failed_maps"] = len(self._failed_maps)
        if m2.has_tick_failed:
            answer["problems"] = ["the last tick failed"]
        return answer
