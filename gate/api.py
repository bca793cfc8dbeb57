"""The routes that only the guard's page has: its state, its settings, the pace, and exemptions."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, Field, ValidationError

from gate import views
from gate.exemptions import Exemptions
from gate.front import Front
from gate.live_settings import LIVE_KEYS, LiveSettings, Plan
from m2sim.admin.access import operator_of
from m2sim.admin.api import blaming
from m2sim.admin.requests import ApiRequest, ById, Json, Page, RequestError
from m2sim.guard import Guard, overview
from m2sim.language import Text
from m2sim.names import name_key
from m2sim.settings.loading import FIELDS, value_of, with_values
from m2sim.storage.bans import MAX_REASON_CHARACTERS
from m2sim.storage.exemptions import ExemptionKind
from m2sim.storage.history import iso_date

_KEYS = {key.split(".")[1]: key for key in LIVE_KEYS}  # by the names that the API uses
_NAMES = {key: name for name, key in _KEYS.items()}

_NOT_LIVE = Text(
    "{name!r} is no setting that can change while the guard runs. These can: {names}.",
    "{name!r} 不是可以在运行中修改的设置。可修改的有：{names}。",
)
_BAD_VALUE = Text("{name} cannot be {value!r}. {why}.", "{name} 不能是 {value!r}（{why}）。")
_NO_EXEMPTION = Text("there is no exemption {id}", "第 {id} 号豁免不存在")


class _Values(ApiRequest):
    model_config = ConfigDict(extra="allow")


class _ExemptionRequest(ApiRequest):
    character: str | None = None
    address: str | None = None
    reason: str = Field("", max_length=MAX_REASON_CHARACTERS)

    def target(self) -> tuple[ExemptionKind, str]:
        if self.character is not None and self.address is None:
            return "character", self.character
        if self.address is not None and self.character is None:
            return "address", self.address
        raise RequestError(400, "give exactly one of character and address", "body")


class GuardApi:
    def __init__(
        self, guard: Guard, fronts: Sequence[Front], live: LiveSettings, exemptions: Exemptions
    ) -> None:
        self._guard = guard
        self._since = iso_date(time.time())
        self._fronts = fronts
        self._live = live
        self._exemptions = exemptions

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/guard", self._get_guard),
            web.patch("/api/guard", self._change),
            web.post("/api/guard/preview", self._preview_change),
            web.post("/api/guard/reload", self._reload),
            web.post("/api/guard/reload/preview", self._preview_reload),
            web.get("/api/guard/pace", self._get_pace),
            web.get("/api/exemptions", self._get_exemptions),
            web.post("/api/exemptions", self._exempt),
            web.delete("/api/exemptions/{id}", self._end_exemption),
        ]

    # The guard and its settings

    async def _get_guard(self, request: web.Request) -> web.Response:
        return web.json_response(self._describe_guard())

    async def _change(self, request: web.Request) -> web.Response:
        closed = await self._live.change(await self._values_in(request), by=operator_of(request))
        return web.json_response(self._describe_guard() | {"closed": closed})

    async def _reload(self, request: web.Request) -> web.Response:
        closed = await self._live.reload(by=operator_of(request))
        return web.json_response(self._describe_guard() | {"closed": closed})

    async def _preview_change(self, request: web.Request) -> web.Response:
        return self._preview(await self._live.plan_change(await self._values_in(request), by=""))

    async def _preview_reload(self, request: web.Request) -> web.Response:
        return self._preview(await self._live.plan_reload())

    def _preview(self, plan: Plan) -> web.Response:
        differences = self._live.differences(plan).items()
        changes = {_NAMES[key]: {"from": now, "to": then} for key, (now, then) in differences}
        closes = overview.would_close(self._guard, plan.settings)
        return web.json_response({"closes": closes, "changes": changes})

    async def _values_in(self, request: web.Request) -> dict[str, Any]:
        values = _Values.parse(await request.read()).model_dump()
        for name, value in values.items():
            if name not in _KEYS:
                raise RequestError(400, _NOT_LIVE.cause(name=name, names=", ".join(_KEYS)), name)
            try:
                if value is not None:
                    with_values(self._live.now.settings, {_KEYS[name]: value})
            except ValidationError as error:
                why = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise RequestError(
                    400, _BAD_VALUE.cause(name=name, value=value, why=why), name
                ) from None
        return {_KEYS[name]: value for name, value in values.items()}

    def _describe_guard(self) -> Json:
        settings, file = self._live.now.settings, self._live.file
        folder = settings.storage.folder
        return {
            "mode": settings.guard.mode,
            "attack_mode": settings.guard.attack_mode,
            "gates": [
                {
                    "listen": front.listen,
                    "upstream": front.upstream,
                    "answers": front.answers(),
                    "connections": front.relay.connections.admitted,
                }
                for front in self._fronts
            ],
            **views.describe_now(self._guard),
            "config_file": file and str(file.absolute()),
            "data_folder": str(Path(folder).absolute()) if folder else None,
            "needs_restart": self._live.needing_restart(),
            "settings": {name: self._describe_setting(key) for name, key in _KEYS.items()},
        }

    def _describe_setting(self, key: str) -> Json:
        settings, loaded, changes = self._live.now
        change, bounds = changes.get(key), FIELDS[key].metadata
        return {
            "key": key,
            "value": value_of(settings, key),
            "source": "page" if change else loaded.source_of(key),
            "by": change and change.by,
            "date": change and change.date,
            "configured": value_of(loaded.settings, key),
            "min": max((it.ge for it in bounds if hasattr(it, "ge")), default=None),
            "max": min((it.le for it in bounds if hasattr(it, "le")), default=None),
        }

    async def _get_pace(self, request: web.Request) -> web.Response:
        return web.json_response(views.describe_pace(self._guard) | {"since": self._since})

    # Exemptions

    async def _get_exemptions(self, request: web.Request) -> web.Response:
        page = Page.parse(request.query)
        text, found = name_key(page.q), self._exemptions.all
        if text:
            found = [it for it in found if text in name_key(f"{it.value} {it.reason} {it.by}")]
        exemptions = [it._asdict() for it in page.of(found)]
        return web.json_response({"total": len(found), "exemptions": exemptions})

    async def _exempt(self, request: web.Request) -> web.Response:
        body = _ExemptionRequest.parse(await request.read())
        kind, value = body.target()
        with blaming(kind):
            added = await self._exemptions.add(
                kind, value, by=operator_of(request), reason=body.reason
            )
        return web.json_response(added._asdict())

    async def _end_exemption(self, request: web.Request) -> web.Response:
        id = ById.parse(request.match_info).id
        if ended := await self._exemptions.end(id, by=operator_of(request)):
            return web.json_response(ended._asdict())
        raise RequestError(404, _NO_EXEMPTION.cause(id=id), "id")
