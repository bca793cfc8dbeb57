"""The JSON API."""

import asyncio
from itertools import islice

from aiohttp import web

from m2sim.console import requests
from m2sim.console.bots import Bots
from m2sim.console.details import describe_actor, summarise
from m2sim.console.feed import MAX_KICKS, Feed
from m2sim.console.gate_endpoint import GateEndpoint
from m2sim.console.requests import Problem
from m2sim.console.terrain import describe_map
from m2sim.definitions import MapDef
from m2sim.errors import UserError
from m2sim.server.m2 import M2
from m2sim.world import commands
from m2sim.world.events import Spawned
from m2sim.world.queries import ActorInfo


class Api:
    def __init__(self, m2: M2, feed: Feed, endpoint: GateEndpoint, bots: Bots) -> None:
        self._m2 = m2
        self._world = m2.world
        self._feed = feed
        self._endpoint = endpoint
        self._bots = bots
        self._reading_a_map = asyncio.Lock()  # more threads would only take time from the ticks

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/world", self._get_world),
            web.get("/api/maps/{map}", self._get_map),
            web.get("/api/players", self._get_players),
            web.get("/api/actors/{id}", self._get_actor),
            web.get("/api/kicks", self._get_kicks),
            web.get("/api/kicks/{id}", self._get_kick),
            web.post("/api/kick", self._kick),
            web.post("/api/move", self._move),
            web.post("/api/spawn", self._spawn),
            web.post("/api/door", self._set_door),
            web.post("/api/gate", self._set_gate),
            web.post("/api/bots", self._start_bots),
            web.delete("/api/bots", self._stop_bots),
        ]

    # Looking

    async def _get_world(self, request: web.Request) -> web.Response:
        world, settings = self._world.definition, self._world.settings
        kinds = {spawn.kind.name: spawn.kind for spawn in world.spawns}
        kinds |= {kind.name: kind for kind in world.monster_kinds.values()}
        return web.json_response(
            {
                "maps": [{"id": spec.id, "title": spec.title} for spec in world.maps.values()],
                "start_map": world.start_points[0].map,
                "monster_kinds": [
                    {"name": name, "chases": kind.hostile and kind.mobile}
                    for name, kind in kinds.items()
                ],
                "step_ms": self._endpoint.step_ms,
                "max_lead_ms": settings.anticheat.max_lead_ms,
                "cannot_play": self._endpoint.obstacle,
            }
        )

    async def _get_map(self, request: web.Request) -> web.Response:
        world, spec = self._world, self._map(request.match_info["map"])
        try:
            async with self._reading_a_map:
                terrain = await asyncio.to_thread(
                    describe_map, world.definition, spec, world.settings.movement
                )
        except UserError as error:
            raise Problem(409, str(error), "map") from None
        return web.json_response(terrain)

    async def _get_players(self, request: web.Request) -> web.Response:
        page, query = requests.Page.parse(request.query), self._world.query
        chosen = islice(query.players(), page.offset, page.offset + page.limit)
        return web.json_response(
            {"total": query.player_count, "players": list(map(summarise, chosen))}
        )

    async def _get_actor(self, request: web.Request) -> web.Response:
        id = requests.ById.parse(request.match_info).id
        if actor := self._world.query.actor(id):
            return web.json_response(describe_actor(self._world.query, actor, self._m2.now_ms()))
        raise Problem(404, f"there is no actor {id}", "id")

    async def _get_kicks(self, request: web.Request) -> web.Response:
        return web.json_response({"kicks": self._feed.kicks()})

    async def _get_kick(self, request: web.Request) -> web.Response:
        id = requests.ById.parse(request.match_info).id
        if explanation := self._feed.explain(id):
            return web.json_response(explanation)
        raise Problem(404, f"there is no kick {id} among the last {MAX_KICKS}", "id")

    # Acting

    async def _kick(self, request: web.Request) -> web.Response:
        body = requests.KickRequest.parse(await request.read())
        self._m2.submit(commands.Kick(self._player(body.player).id))
        return web.json_response(self._feed.kicks()[0])

    async def _move(self, request: web.Request) -> web.Response:
        body = requests.MoveRequest.parse(await request.read())
        player = self._player(body.player)
        self._m2.submit(commands.Relocate(player.id, self._map(body.map).id, body.x, body.y))
        return self._summary(player.id)

    async def _spawn(self, request: web.Request) -> web.Response:
        body = requests.SpawnRequest.parse(await request.read())
        command = commands.SpawnMonster(body.kind, self._map(body.map).id, body.x, body.y)
        spawned = next(event for event in self._m2.submit(command) if isinstance(event, Spawned))
        return self._summary(spawned.monster)

    async def _set_door(self, request: web.Request) -> web.Response:
        body = requests.DoorRequest.parse(await request.read())
        self._m2.submit(commands.SetDoor(self._map(body.map).id, body.x, body.y, body.open))
        return web.json_response({"open": body.open})

    async def _set_gate(self, request: web.Request) -> web.Response:
        body = requests.CastleGateRequest.parse(await request.read())
        self._m2.submit(commands.SetCastleGate(self._map(body.map).id, body.open))
        return web.json_response({"open": body.open})

    async def _start_bots(self, request: web.Request) -> web.Response:
        names, first = await self._bots.start(requests.BotsRequest.parse(await request.read()))
        return web.json_response({"names": names, "first": first and summarise(first)})

    async def _stop_bots(self, request: web.Request) -> web.Response:
        return web.json_response({"stopped": await self._bots.stop()})

    def _summary(self, actor_id: int) -> web.Response:
        actor = self._world.query.actor(actor_id)
        return web.json_response(actor and summarise(actor))

    def _player(self, who: int | str) -> ActorInfo:
        query = self._world.query
        if player := query.player(who) if isinstance(who, int) else query.player_named(who):
            return player
        raise Problem(404, f"there is no player {who!r}", "player")

    def _map(self, name: str) -> MapDef:
        if spec := self._world.definition.find_map(name):
            return spec
        raise Problem(404, f"there is no map {name!r}", "map")
