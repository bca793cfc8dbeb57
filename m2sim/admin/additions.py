"""What a host adds to the operator's page, and how the page's files are put together."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from m2sim.admin.requests import Json
from m2sim.discipline import Player

STATIC = Path(__file__).with_name("static")

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_SLOT = re.compile(r"<!-- slot: (\w+) -->")


@dataclass(frozen=True)
class Additions:
    """`static` is a folder whose files are served beside ours, or in place of those of that name.

    Its `main.js` starts the page. Its `slots.html` has the markup for the slots of our
    `index.html`, each part after a copy of that slot's comment.
    """

    render_metrics: Callable[[], Awaitable[bytes]]
    routes: Sequence[web.RouteDef] = ()
    static: Path | None = None
    describe_player: Callable[[Player], Json] = lambda player: {}  # more fields for /api/players
    detail_player: Callable[[Player], Json] = lambda player: {}  # more still, for one player
    urgency: Callable[[Player], float] | None = None  # /api/players lists the highest first
    health: Callable[[], Json] = dict  # fields for /healthz, which any `problems` make fail


def file_routes(added: Path | None) -> list[web.RouteDef]:
    """The files are read now, so that no request reaches the file system or takes a descriptor."""
    paths = [*STATIC.iterdir(), *(added.iterdir() if added else ())]
    texts = {path.name: path.read_text("utf-8") for path in paths if path.suffix in _MEDIA_TYPES}
    _, *parts = _SLOT.split(texts.pop("slots.html", ""))
    slots = dict(zip(parts[::2], parts[1::2], strict=True))
    texts["index.html"] = _SLOT.sub(lambda slot: slots.get(slot[1], ""), texts["index.html"])
    files = [_file(f"/static/{name}", text, Path(name).suffix) for name, text in texts.items()]
    return [_file("/", texts["index.html"], ".html"), *files]


def _file(route: str, text: str, suffix: str) -> web.RouteDef:
    async def serve(request: web.Request) -> web.Response:
        return web.Response(text=text, content_type=_MEDIA_TYPES[suffix])

    return web.get(route, serve)
