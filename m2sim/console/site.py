"""Puts the console's parts together behind one listener."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST

from m2sim.console.access import Access
from m2sim.console.api import WorldApi
from m2sim.console.bots import Bots
from m2sim.console.connections import ConnectionLimit
from m2sim.console.discipline_api import DisciplineApi
from m2sim.console.feed import Feed
from m2sim.console.gate_endpoint import GateEndpoint
from m2sim.console.health import Health
from m2sim.console.live import Live
from m2sim.console.requests import MAX_REQUEST_BYTES, RequestError
from m2sim.server.discipline import M2Discipline
from m2sim.server.m2 import M2
from m2sim.storage.file import StorageError
from m2sim.world.commands import Refused

STATIC = Path(__file__).with_name("static")
SHUTDOWN_WAIT_S = 1.0

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log a malformed request with a traceback and its bytes, token and all."""
    theirs = HttpProcessingError | web.RequestPayloadError | ConnectionError
    return not (record.exc_info and isinstance(record.exc_info[1], theirs))


log = logging.getLogger(__name__)
log.addFilter(_is_our_fault)


@asynccontextmanager
async def serving(
    m2: M2, discipline: M2Discipline, listener: socket.socket, gate: str | None
) -> AsyncIterator[None]:
    """`gate` is the HOST:PORT of this server's own gate, if it has one."""
    access = Access(m2.settings.console, listener.getsockname()[0], STATIC / "sign-in.html")
    feed, endpoint = Feed(), GateEndpoint(m2.world, gate)
    live, bots = Live(m2, feed, endpoint), Bots(m2.world, endpoint)
    limit, health = ConnectionLimit(), Health(m2, discipline)
    api = WorldApi(m2, discipline, feed, endpoint, bots)

    async def metrics(request: web.Request) -> web.Response:
        body = await m2.render_metrics()
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application(
        middlewares=[_explain_errors, access.middleware, limit.middleware],
        client_max_size=MAX_REQUEST_BYTES,
    )
    app.on_response_prepare.append(_add_headers)
    app.add_routes(
        [
            _file("/", STATIC / "index.html"),
            *(
                _file(f"/static/{it.name}", it)
                for it in STATIC.iterdir()
                if it.suffix in _MEDIA_TYPES
            ),
            web.post("/sign-in", access.sign_in),
            web.get("/healthz", health.serve),
            web.get("/metrics", metrics),
            web.get("/api/live", live.serve),
            *api.routes(),
            *DisciplineApi(discipline).routes(),
        ]
    )
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=SHUTDOWN_WAIT_S)
    await runner.setup()
    assert runner.server
    observers = [feed.observe, health.observe, api.verdicts.observe]
    discipline.on_kick.append(feed.note_kick)
    m2.game.observers += observers
    accepting = asyncio.create_task(limit.accept(listener, runner.server))
    try:
        yield
    finally:
        accepting.cancel()
        await asyncio.wait([accepting])
        listener.close()
        for observer in observers:
            m2.game.observers.remove(observer)
        discipline.on_kick.remove(feed.note_kick)
        live.hang_up()
        await runner.cleanup()
        await bots.stop()


def _file(route: str, path: Path) -> web.RouteDef:
    """Read now, so that no request reaches the file system or takes a descriptor."""
    body, media_type = path.read_bytes(), _MEDIA_TYPES[path.suffix]

    async def serve(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    return web.get(route, serve)


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestError as error:
        problem = error
    except Refused as refusal:
        problem = RequestError(409, str(refusal))
    except StorageError as error:
        problem = RequestError(503, str(error))
    except web.RequestPayloadError:
        problem = RequestError(400, "the body is not encoded as its headers say", "body")
    except web.HTTPRequestEntityTooLarge:
        problem = RequestError(413, f"the body may have {MAX_REQUEST_BYTES} bytes at most", "body")
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        problem = RequestError(
            error.status, f"there is no {request.method} {request.path:.200}", "path"
        )
    challenge = {"WWW-Authenticate": "Bearer"} if problem.status == 401 else None
    return web.json_response(problem.to_json(), status=problem.status, headers=challenge)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
