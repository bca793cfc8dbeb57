"""The JSON API for kick history, bans, the folder's lists and the log of operators' actions."""

from dataclasses import asdict

from aiohttp import web

from m2sim.console import requests
from m2sim.console.access import operator_of
from m2sim.console.details import describe_kick, summarise_kick
from m2sim.console.requests import RequestError
from m2sim.errors import UserError
from m2sim.server.discipline import M2Discipline
from m2sim.storage.file import StorageError


class DisciplineApi:
    def __init__(self, discipline: M2Discipline) -> None:
        self._discipline = discipline

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/kicks", self._get_kicks),
            web.get("/api/kicks/{id}", self._get_kick),
            web.get("/api/bans", self._get_bans),
            web.post("/api/bans", self._ban),
            web.delete("/api/bans/{id}", self._lift_ban),
            web.post("/api/reload", self._reload),
            web.get("/api/actions", self._get_actions),
        ]

    async def _get_kicks(self, request: web.Request) -> web.Response:
        search = requests.KickQuery.parse(request.query)
        kicks = await self._discipline.kicks(search.q, search.limit, search.before)
        return web.json_response({"kicks": list(map(summarise_kick, kicks))})

    async def _get_kick(self, request: web.Request) -> web.Response:
        id = requests.ById.parse(request.match_info).id
        if kick := await self._discipline.find_kick(id):
            return web.json_response(describe_kick(kick))
        raise RequestError(404, f"there is no kick {id} in the history", "id")

    async def _get_bans(self, request: web.Request) -> web.Response:
        page = requests.Page.parse(request.query)
        bans = self._discipline.bans(page.q)
        return web.json_response(
            {"total": len(bans), "bans": [ban.to_json() for ban in page.of(bans)]}
        )

    async def _ban(self, request: web.Request) -> web.Response:
        body = requests.BanRequest.parse(await request.read())
        kind, value = body.target()
        try:
            ban = await self._discipline.ban(
                kind, value, by=operator_of(request), reason=body.reason, duration_s=body.seconds
            )
        except StorageError:
            raise
        except UserError as error:
            raise RequestError(400, str(error), kind) from None
        return web.json_response(ban.to_json())

    async def _lift_ban(self, request: web.Request) -> web.Response:
        id = requests.ByBanId.parse(request.match_info).id
        if ban := await self._discipline.lift_ban(id, by=operator_of(request)):
            return web.json_response(ban.to_json())
        raise RequestError(404, f"there is no ban {id} in force", "id")

    async def _reload(self, request: web.Request) -> web.Response:
        findings = await self._discipline.reload(by=operator_of(request))
        return web.json_response({"findings": list(map(asdict, findings))})

    async def _get_actions(self, request: web.Request) -> web.Response:
        actions = await self._discipline.actions(requests.Latest.parse(request.query).limit)
        return web.json_response({"actions": [action._asdict() for action in actions]})
