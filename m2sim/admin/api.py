"""The JSON API for players, the kick history, bans and the log of operators' actions."""

from collections.abc import Callable

from aiohttp import web

from m2sim.admin import requests
from m2sim.admin.access import operator_of
from m2sim.admin.player_search import find_player, find_players
from m2sim.admin.requests import Json, RequestError
from m2sim.discipline import Discipline, Player
from m2sim.errors import UserError
from m2sim.storage.file import StorageError
from m2sim.storage.history import KickRecord


class AdminApi:
    def __init__(self, discipline: Discipline, describe_player: Callable[[Player], Json]) -> None:
        self._discipline = discipline
        self._describe_player = describe_player

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/status", self._get_status),
            web.get("/api/players", self._get_players),
            web.get("/api/players/{id}", self._get_player),
            web.post("/api/kick", self._kick),
            web.get("/api/kicks", self._get_kicks),
            web.get("/api/kicks/{id}", self._get_kick),
            web.get("/api/bans", self._get_bans),
            web.post("/api/bans", self._ban),
            web.delete("/api/bans/{id}", self._lift_ban),
            web.get("/api/actions", self._get_actions),
        ]

    async def _get_status(self, request: web.Request) -> web.Response:
        return web.json_response(describe_status(self._discipline))

    async def _get_players(self, request: web.Request) -> web.Response:
        page = requests.Page.parse(request.query)
        found = await find_players(self._discipline.host, page.q)
        players = [self._describe(player) for player in page.of(found)]
        return web.json_response({"total": len(found), "players": players})

    async def _get_player(self, request: web.Request) -> web.Response:
        id = requests.ById.parse(request.match_info).id
        if player := find_player(self._discipline.host, id):
            return web.json_response(self._describe(player))
        raise RequestError(404, f"there is no player {id}", "id")

    def _describe(self, player: Player) -> Json:
        return summarise_player(player) | self._describe_player(player)

    async def _kick(self, request: web.Request) -> web.Response:
        body = requests.KickRequest.parse(await request.read())
        player = find_player(self._discipline.host, body.player)
        if player is None or body.name not in (None, player.name):
            raise RequestError(404, f"there is no player {body.name or body.player!r}", "player")
        kick = self._discipline.kick(player, by=operator_of(request))
        return web.json_response(summarise_kick(kick))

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

    async def _get_actions(self, request: web.Request) -> web.Response:
        actions = await self._discipline.actions(requests.Latest.parse(request.query).limit)
        return web.json_response({"actions": [action._asdict() for action in actions]})


def describe_status(discipline: Discipline) -> Json:
    settings = discipline.settings
    return {
        "has_storage": bool(settings.storage.folder),
        "max_lead_ms": settings.anticheat.max_lead_ms,
        "max_credit_ms": settings.anticheat.max_credit_ms,
        "last_kick_id": discipline.last_kick_id,
    }


def summarise_player(player: Player) -> Json:
    return {name: value for name, value in player._asdict().items() if name != "session"}


def describe_kick(kick: KickRecord) -> Json:
    return kick.to_json() | {"type": "kick" if kick.evidence.kicked else "offence"}


def summarise_kick(kick: KickRecord) -> Json:
    summary = describe_kick(kick)
    del summary["recent"], summary["sketch"]
    return summary
