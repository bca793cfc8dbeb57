"""The JSON API for players, the kick history, bans and the log of operators' actions."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from m2sim.admin import requests
from m2sim.admin.access import operator_of
from m2sim.admin.additions import Additions
from m2sim.admin.player_search import PLAYERS_PER_TURN, find_player, find_players
from m2sim.admin.requests import Json, RequestError
from m2sim.discipline import Discipline, Player
from m2sim.errors import UserError
from m2sim.language import Text
from m2sim.storage.bans import Ban
from m2sim.storage.file import StorageError
from m2sim.storage.history import KickRecord

RUN = secrets.token_hex(4)  # tells this run of the server from others, which use the same ids
PREVIEWED_NAMES = 10
OTHER_BANS = 100

_NO_PLAYER = Text("there is no player {who!r}", "玩家 {who!r} 不在线")
_GONE = Text("the player {who!r} has gone", "玩家 {who!r} 已经离开")
_NO_KICK = Text("there is no kick {id} in the history", "历史中没有第 {id} 号记录")
_NO_BAN = Text("there is no ban {id} in force", "第 {id} 号封禁不存在或已失效")


class AdminApi:
    def __init__(self, discipline: Discipline, additions: Additions) -> None:
        self._discipline = discipline
        self._additions = additions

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
            web.post("/api/bans/preview", self._preview_ban),
            web.get("/api/bans/{id}", self._get_ban),
            web.delete("/api/bans/{id}", self._lift_ban),
            web.get("/api/actions", self._get_actions),
        ]

    async def _get_status(self, request: web.Request) -> web.Response:
        return web.json_response(describe_status(self._discipline))

    async def _get_players(self, request: web.Request) -> web.Response:
        page = requests.Page.parse(request.query)
        found = await find_players(self._discipline.host, page.q)
        if urgency := self._additions.urgency:
            found.sort(key=urgency, reverse=True)
        players = []
        for count, player in enumerate(page.of(found), 1):
            players.append(self._describe(player))
            if count % PLAYERS_PER_TURN == 0:
                await asyncio.sleep(0)
        return web.json_response({"total": len(found), "players": players})

    async def _get_player(self, request: web.Request) -> web.Response:
        id = requests.ById.parse(request.match_info).id
        if player := find_player(self._discipline.host, id):
            return web.json_response(self._describe(player) | self._additions.detail_player(player))
        raise RequestError(404, _NO_PLAYER.cause(who=id), "id")

    def _describe(self, player: Player) -> Json:
        return summarise_player(player) | self._additions.describe_player(player)

    async def _kick(self, request: web.Request) -> web.Response:
        body = requests.KickRequest.parse(await request.read())
        player = find_player(self._discipline.host, body.player)
        if player is None or body.name not in (None, player.name) or body.run not in (None, RUN):
            problem = _GONE if body.name else _NO_PLAYER
            raise RequestError(404, problem.cause(who=body.name or body.player), "player")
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
        raise RequestError(404, _NO_KICK.cause(id=id), "id")

    async def _get_bans(self, request: web.Request) -> web.Response:
        page = requests.Page.parse(request.query)
        bans = self._discipline.bans(page.q)
        return web.json_response(
            {"total": len(bans), "bans": [ban.to_json() for ban in page.of(bans)]}
        )

    async def _ban(self, request: web.Request) -> web.Response:
        body = requests.BanRequest.parse(await request.read())
        kind, value = body.target()
        with blaming(kind):
            ban = await self._discipline.ban(
                kind, value, by=operator_of(request), reason=body.reason, duration_s=body.seconds
            )
        return web.json_response(ban.to_json())

    async def _preview_ban(self, request: web.Request) -> web.Response:
        body = requests.BanRequest.parse(await request.read())
        kind, value = body.target()
        with blaming(kind):
            ban = await self._discipline.draft_ban(kind, value, by="", reason=body.reason)
        names = [player.name for player in await self._discipline.hit_by(ban)]
        shown = list(filter(None, names))[:PREVIEWED_NAMES]
        return web.json_response({"players": len(names), "names": shown})

    async def _get_ban(self, request: web.Request) -> web.Response:
        id = requests.ByBanId.parse(request.match_info).id
        return await self._with_others(
            id, next((it for it in self._discipline.bans() if it.id == id), None)
        )

    async def _lift_ban(self, request: web.Request) -> web.Response:
        id = requests.ByBanId.parse(request.match_info).id
        return await self._with_others(
            id, await self._discipline.lift_ban(id, by=operator_of(request))
        )

    async def _with_others(self, id: int, ban: Ban | None) -> web.Response:
        if ban is None:
            raise RequestError(404, _NO_BAN.cause(id=id), "id")
        others = (await self._discipline.other_bans(ban))[:OTHER_BANS]
        return web.json_response(ban.to_json() | {"others": [it.to_json() for it in others]})

    async def _get_actions(self, request: web.Request) -> web.Response:
        search = requests.ActionQuery.parse(request.query)
        actions = await self._discipline.actions(search.limit, search.q)
        return web.json_response({"actions": [action._asdict() for action in actions]})


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """An operator's mistake inside is one in that field of the request."""
    try:
        yield
    except StorageError:
        raise
    except UserError as error:
        raise RequestError(400, error.args[0], field) from None


def describe_status(discipline: Discipline) -> Json:
    settings = discipline.settings
    return {
        "has_storage": bool(settings.storage.folder),
        "max_lead_ms": settings.anticheat.max_lead_ms,
        "max_credit_ms": settings.anticheat.max_credit_ms,
        "run": RUN,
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
