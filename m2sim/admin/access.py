"""Who may use the console.

The Host check stops a foreign name that resolves to this machine (DNS rebinding), the Origin check
stops foreign pages in the operator's browser, and the token stops everyone else.

Only callers on this machine may do without a token. A proxy on this machine makes strangers look
like such callers, so any sign of one, in the settings or in a request, calls for the token.
"""

import hashlib
import hmac
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from m2sim.addresses import is_loopback, spelling
from m2sim.admin.requests import RequestError
from m2sim.errors import UserError
from m2sim.settings.console import ConsoleSettings

# All but the first are what signing in needs.
OPEN_PATHS = {"/healthz", "/sign-in", "/static/base.css", "/static/icon.svg", "/static/language.js"}
MAX_OPERATOR_CHARACTERS = 32

_PROXY_HEADER = re.compile(r"forwarded|^via$|-(real|client|connecting)-ip$|^x-original-", re.I)
_SET_TOKEN = "Set console.token (or M2SIM_CONSOLE_TOKEN)"


class Access:
    def __init__(self, settings: ConsoleSettings, bound_to: str, sign_in_page: Path) -> None:
        names = ["localhost", settings.host, *settings.allowed_hosts]
        self._names = {_name_in(name) for name in names} - {""}
        if not settings.token:
            _require_local(settings, bound_to)
        self._token = settings.token
        self._sign_in_page = sign_in_page.read_text("utf-8")
        # Browsers send a cookie to every port of a host, so it is not the token itself, and
        # consoles with different tokens give it different names.
        self._cookie_name = "m2sim-" + self._derive("name")[:8]
        self._cookie = self._derive("cookie")

    def _derive(self, purpose: str) -> str:
        return hmac.new(_bytes(self._token), purpose.encode(), hashlib.sha256).hexdigest()

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._check_host(request)
        _check_origin(request)
        if request.path in OPEN_PATHS or self._admits(request):
            return await handler(request)
        if not self._token:
            raise RequestError(403, f"the request came through a proxy. {_SET_TOKEN}")
        if request.path == "/":
            page, challenge = self._sign_in_page, {"WWW-Authenticate": "Bearer"}
            return web.Response(text=page, content_type="text/html", status=401, headers=challenge)
        raise RequestError(
            401, "send console.token as `Authorization: Bearer TOKEN`", "Authorization"
        )

    async def sign_in(self, request: web.Request) -> web.Response:
        form = parse_qs((await request.read()).decode(errors="replace"))
        if not _same(form.get("token", [""])[0], self._token):
            return web.Response(status=303, headers={"Location": "/#wrong-token"})
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="Strict")
        return response

    def _check_host(self, request: web.Request) -> None:
        host = request.headers.get("Host")
        if host is None:
            return  # a health check in HTTP/1.0; no browser leaves it out
        name, (our_address, *_) = _name_in(host), request.get_extra_info("sockname") or [None]
        if name not in self._names and name != our_address and not is_loopback(name):
            raise RequestError(403, f"the Host {host!r} is not in console.allowed_hosts", "Host")

    def _admits(self, request: web.Request) -> bool:
        if not self._token:
            return not _came_through_a_proxy(request)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        has_cookie = _same(request.cookies.get(self._cookie_name, ""), self._cookie)
        return has_cookie or (scheme.lower() == "bearer" and _same(token.strip(), self._token))


def operator_of(request: web.Request) -> str:
    """Who asks, for the log. All operators share the token, so the name is only their own word."""
    typed = unquote(request.headers.get("X-Operator", ""))[:MAX_OPERATOR_CHARACTERS]
    name = "".join(filter(str.isprintable, typed)).strip()
    return f"console {spelling(request.remote or '')}" + (name and f" as {name}")


def _require_local(settings: ConsoleSettings, bound_to: str) -> None:
    is_local_name = settings.host.lower() == "localhost" or is_loopback(settings.host)
    if not is_loopback(bound_to) or not is_local_name:
        where, remedy = settings.host, "leave console.host at 127.0.0.1"
    elif settings.allowed_hosts:
        where, remedy = settings.allowed_hosts[0], "leave console.allowed_hosts empty"
    else:
        return
    raise UserError(
        f"the console would be open to anyone who can reach {where}. {_SET_TOKEN}, or {remedy}."
    )


def _check_origin(request: web.Request) -> None:
    origin, host = request.headers.get("Origin"), request.headers.get("Host", "").lower()
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise RequestError(403, f"the Origin {origin!r} is not the console's own", "Origin")


def _name_in(host: str) -> str:
    """The lower-case name or address in HOST or HOST:PORT, or "" if it is neither."""
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""


def _came_through_a_proxy(request: web.Request) -> bool:
    # Unless told otherwise, nginx adds no header, but it asks in HTTP/1.0 for the line to close.
    is_nginx = request.version < (1, 1) and request.headers.get("Connection") == "close"
    return is_nginx or any(_PROXY_HEADER.search(name) for name in request.headers)


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(_bytes(offered), _bytes(secret))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
