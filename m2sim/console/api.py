"""The JSON API for the world: looking at it, and acting on it."""

import asyncio
from dataclasses import asdict

from aiohttp import web

from m2sim.admin.access import operator_of
from m2sim.admin.api import describe_status
from m2sim.admin.requests import ById, RequestError
from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.console import requests
from m2sim.console.bots import Bots
from m2sim.console.details import describe_actor, summarise
from m2sim.console.feed import Feed
from m2sim.console.gate_endpoint import GateEndpoint
from m2sim.console.live import MAX_VIEWERS
from m2sim.console.terrain import describe_map, find_map
from m2sim.definitions import MapDef, step_times_ms
from m2sim.errors import UserError
from m2sim.server.discipline import M2Discipline
from m2sim.server.m2 import M2
from m2sim.server.verdict_log import VerdictLog
from m2sim.world import commands
from m2sim.world.events import Event, Spawned
from m2sim.world.queries import ActorInfo


class WorldApi:
    def __init__(
        self, m2: M2, discipline: M2Discipline, feed: Feed, endpoint: GateEndpoint, bots: Bots
    ) -> None:
        self.verdicts = VerdictLog()
        self._m2 = m2
        self._world = m2.world
        self._discipline = discipline
        self._feed = feed
        self._endpoint = endpoint
        self._bots = bots
        self._spawned: list[int] = []  # the ids of the monsters that came in by this API
        self._reading_a_map = asyncio.Lock()  # more threads would only take time from the ticks

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/world", self._get_world),
            web.get("/api/maps/{map}", self._get_map),
            web.get("/api/actors/{id}", self._get_actor),
            web.get("/api/verdicts", self._get_verdicts),
            web.post("/api/reload", self._reload),
            web.post("/api/move", self._move),
            web.post("/api/spawn", self._spawn),
            web.delete("/api/monsters", self._remove_spawned),
            web.delete("/api/monsters/{id}", self._remove_monster),
            web.post("/api/door", self._set_door),
            web.post("/api/gate", self._set_gate),
            web.post("/api/bots", self._start_bots),
            web.delete("/api/bots", self._stop_bots),
        ]

    # Looking

    async def _get_world(self, request: web.Request) -> web.Response:
        world, settings = self._world.definition, self._world.settings
        walk_ms, run_ms = step_times_ms(settings.movement, world.rules)
        kinds = {spawn.kind.name: spawn.kind for spawn in world.spawns}
        kinds |= {kind.name: kind for kind in world.monster_kinds.values()}
        return web.json_response(
            {
                **describe_status(self._discipline),
                "maps": [{"id": spec.id, "title": spec.title} for spec in world.maps.values()],
                "start_map": world.start_points[0].map,
                "monster_kinds": [
                    {"name": name, "chases": kind.hostile and kind.mobile}
                    for name, kind in kinds.items()
                ],
                "step_ms": self._endpoint.step_ms,
                "allowed_ms": {
                    "walk": min(walk_ms, STOCK_STEP_MS),
                    "run": min(run_ms, STOCK_STEP_MS),
                },
                "cannot_play": (obstacle := self._endpoint.obstacle),
                "cannot_play_zh": obstacle and obstacle.zh,
                "open_pages": self._feed.viewer_count,
                "max_pages": MAX_VIEWERS,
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
            raise RequestError(409, str(error), "map") from None
        response = web.json_response(terrain)
        response.enable_compression()  # a large map has over a megabyte
        return response

    async def _get_actor(self, request: web.Request) -> web.Response:
        id = ById.parse(request.match_info).id
        if actor := self._world.query.actor(id):
            return web.json_response(describe_actor(self._m2, actor))
        raise RequestError(404, f"there is no actor {id}", "id")

    async def _get_verdicts(self, request: web.Request) -> web.Response:
        asked = requests.VerdictQuery.parse(request.query)
        records, next = self.verdicts.after(asked.after, asked.limit)
        answer = {"verdicts": [record._asdict() for record in records], "next": next}
        missed = next - len(records) - asked.after
        return web.json_response(answer | {"missed": missed} if missed > 0 else answer)

    # Acting

    async def _reload(self, request: web.Request) -> web.Response:
        findings = await self._discipline.reload(by=operator_of(request))
        return web.json_response({"findings": list(map(asdict, findings))})

    async def _move(self, request: web.Request) -> web.Response:
        body = requests.MoveRequest.parse(await request.read())
        player = self._player(body.player)
        self._submit(request, commands.Relocate(player.id, self._map(body.map).id, body.x, body.y))
        return self._summary(player.id)

    async def _spawn(self, request: web.Request) -> web.Response:
        body = requests.SpawnRequest.parse(await request.read())
        target = 0 if body.target is None else self._player(body.target, "target").id
        command = commands.SpawnMonster(body.kind, self._map(body.map).id, body.x, body.y, target)
        spawned = next(it for it in self._submit(request, command) if isinstance(it, Spawned))
        self._spawned = [*filter(self._world.query.actor, self._spawned), spawned.monster]
        return self._summary(spawned.monster)

    async def _remove_monster(self, request: web.Request) -> web.Response:
        id = ById.parse(request.match_info).id
        if not (monster := self._world.query.actor(id)) or monster.group != "monsters":
            raise RequestError(404, f"there is no monster {id}", "id")
        self._submit(request, commands.RemoveMonster(id))
        return web.json_response(summarise(self._m2, monster))

    async def _remove_spawned(self, request: web.Request) -> web.Response:
        ids, self._spawned = list(filter(self._world.query.actor, self._spawned)), []
        for id in ids:
            self._submit(request, commands.RemoveMonster(id))
        return web.json_response({"removed": len(ids)})

    async def _set_door(self, request: web.Request) -> web.Response:
        body = requests.DoorRequest.parse(await request.read())
        self._submit(request, commands.SetDoor(self._map(body.map).id, body.x, body.y, body.open))
        return web.json_response({"open": body.open})

    async def _set_gate(self, request: web.Request) -> web.Response:
        body = requests.CastleGateRequest.parse(await request.read())
        self._submit(request, commands.SetCastleGate(self._map(body.map).id, body.open))
        return web.json_response({"open": body.open})

    async def _start_bots(self, request: web.Request) -> web.Response:
        body = requests.BotsRequest.parse(await request.read())
        names, first = await self._bots.start(body)
        detail = f"{body.count} {body.kind} for {body.seconds} s"
        self._discipline.note(operator_of(request), "start bots", detail)
        return web.json_response({"names": names, "first": first and summarise(self._m2, first)})

    async def _stop_bots(self, request: web.Request) -> web.Response:
        stopped = await self._bots.stop()
        self._discipline.note(operator_of(request), "stop bots", str(stopped))
        return web.json_response({"stopped": stopped})

    def _submit(self, request: web.Request, command: commands.OperatorCommand) -> list[Event]:
        return self._discipline.submit(command, by=operator_of(request))

    def _summary(self, actor_id: int) -> web.Response:
        actor = self._world.query.actor(actor_id)
        return web.json_response(actor and summarise(self._m2, actor))

    def _player(self, who: int | str, field: str = "player") -> ActorInfo:
        query = self._world.query
        if player := query.player(who) if isinstance(who, int) else query.player_named(who):
            return player
        raise RequestError(404, f"there is no player {who!r}", field)

    def _map(self, name: str) -> MapDef:
        return find_map(self._world.definition, name)
