"""Serves the page, its API, /healthz and /metrics behind one listener."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST

from m2sim.admin.access import Access
from m2sim.admin.additions import STATIC, Additions, file_routes
from m2sim.admin.api import AdminApi
from m2sim.admin.connections import ConnectionLimit
from m2sim.admin.requests import MAX_REQUEST_BYTES, RequestError
from m2sim.discipline import Discipline
from m2sim.errors import UserError
from m2sim.storage.file import StorageError

SHUTDOWN_WAIT_S = 1.0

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
    discipline: Discipline, listener: socket.socket, additions: Additions
) -> AsyncIterator[None]:
    """Raises UserError if the settings would leave the page open to strangers."""
    access = Access(discipline.settings.console, listener.getsockname()[0], STATIC / "sign-in.html")
    limit = ConnectionLimit()

    async def health(request: web.Request) -> web.Response:
        """It needs no token, so it names no file and no player."""
        answer = additions.health()
        if problems := [*answer.pop("problems", ()), *_problems(discipline)]:
            answer["problems"] = problems
        return web.json_response(answer, status=503 if problems else 200)

    async def metrics(request: web.Request) -> web.Response:
        body = await additions.render_metrics()
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application(
        middlewares=[_explain_errors, access.middleware, limit.middleware],
        client_max_size=MAX_REQUEST_BYTES,
    )
    app.on_response_prepare.append(_add_headers)
    app.add_routes(
        [
            *file_routes(additions.static),
            web.post("/sign-in", access.sign_in),
            web.get("/healthz", health),
            web.get("/metrics", metrics),
            *AdminApi(discipline, additions).routes(),
            *additions.routes,
        ]
    )
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=SHUTDOWN_WAIT_S)
    await runner.setup()
    assert runner.server
    accepting = asyncio.create_task(limit.accept(listener, runner.server))
    try:
        yield
    finally:
        accepting.cancel()
        await asyncio.wait([accepting])
        listener.close()
        limit.hang_up_websockets()
        await runner.cleanup()


def _problems(discipline: Discipline) -> list[str]:
    problems = []
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        problems.append(f"no file can be opened: {error.strerror}")
    if discipline.is_storage_failing:
        problems.append("the database cannot be written")
    return problems


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestError as error:
        problem = error
    except StorageError as error:
        problem = RequestError(503, str(error))
    except UserError as refusal:
        problem = RequestError(409, refusal.args[0])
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
