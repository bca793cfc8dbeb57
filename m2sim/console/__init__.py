"""The web console: a live page, its JSON API, /healthz and /metrics."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from m2sim.server.app import M2


@asynccontextmanager
async def serving(m2: M2, listener: socket.socket, gate: str | None) -> AsyncIterator[None]:
    async def healthz(request: web.Request) -> web.Response:
        return web.json_response({"gates": len(m2.hub.links), "players": len(m2.world.players)})

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(body=await m2.render_metrics(), content_type="text/plain")

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    try:
        yield
    finally:
        await runner.cleanup()
