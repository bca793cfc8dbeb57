"""The JSON API behind the page's search view. It copies the terrain, and a worker searches it."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from aiohttp import web

from m2sim.admin.requests import ById, RequestError
from m2sim.console.requests import SearchRequest, TracePage
from m2sim.console.terrain import find_map, starting_grid
from m2sim.definitions import MapDef
from m2sim.errors import UserError
from m2sim.language import Text
from m2sim.maptools import traces
from m2sim.runtime.worker import FAILURES, Job, Worker
from m2sim.server.m2 import M2
from m2sim.terrain import Cell, Grid

MAX_WAITING = 32
IDLE_S = 600  # after which the worker ends, and frees its memory

OFF_THE_MAP = Text(
    "{x},{y} is outside the {width}x{height} map", "{x},{y} 不在这张 {width}×{height} 的地图内"
)
START_IS_BLOCKED = Text(
    "the start {x},{y} is a wall or a closed door", "起点 {x},{y} 是墙或关着的门"
)
NO_FLOOR = Text("this map has no floor", "这张地图没有可站立的格子")
NO_SEARCH = Text(
    "that monster has made no search yet. It searches when its target is within half a window",
    "这只怪物还没有寻过路。目标进入半个窗口的距离后，它才会寻路",
)
EXPIRED = Text("that trace is no longer kept: search again", "这次寻路的记录已过期，请重新寻路")
BUSY = Text("too many searches are waiting: try again soon", "等待中的寻路太多，请稍后再试")
STOPPED = Text("the process that searches has stopped: try again", "寻路进程已退出，请重试")


class SearchApi:
    def __init__(self, m2: M2) -> None:
        self._m2 = m2
        self._ids = itertools.count(1)
        self._thread = ThreadPoolExecutor(1, "searches")  # it alone talks to the worker
        self._worker: Worker | None = None
        self._waiting = 0
        self._is_stopping = False
        self._idle_timer: asyncio.TimerHandle | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/searches", self._search_map),
            web.post("/api/monsters/{id}/search", self._repeat_monsters_search),
            web.get("/api/searches/{id}", self._get_page),
        ]

    def stop(self) -> None:
        self._is_stopping = True
        if self._idle_timer:
            self._idle_timer.cancel()
        self._thread.shutdown(wait=False, cancel_futures=True)
        if worker := self._worker:
            worker.kill()
        self._thread.shutdown()
        self._end_worker()

    async def _search_map(self, request: web.Request) -> web.Response:
        body, world = SearchRequest.parse(await request.read()), self._m2.world
        spec = find_map(world.definition, body.map)
        grid, cuts_corners = await self._terrain(spec, body.open_doors)
        grid = _with_flipped(grid, body.flipped) if body.flipped else grid
        _check_ends(grid, body.start, body.goal)
        if body.corner_cutting is not None:
            cuts_corners = body.corner_cutting
        portals = (portal.source for portal in world.definition.portals)
        npcs = (npc.place for npc in world.definition.npcs if not npc.waypoints)
        avoided = (
            frozenset(it.cell for it in places if it.map == spec.id) for places in (portals, npcs)
        )
        query = traces.Query(
            body.start, body.goal, body.search, body.estimate, body.directions, *avoided
        )
        ground = traces.Ground(grid.solid, grid.slow, cuts_corners)
        return await self._answer(partial(traces.trace_on_map, next(self._ids), ground, query))

    async def _repeat_monsters_search(self, request: web.Request) -> web.Response:
        id, query = ById.parse(request.match_info).id, self._m2.world.query
        if not query.pursuit(id):
            raise RequestError(404, f"there is no monster {id}", "id")
        if not (search := query.latest_search(id)):
            raise RequestError(409, NO_SEARCH.cause(), "id")
        ground = traces.Ground(search.solid, search.slow, search.corner_cutting)
        facts = (search.start, search.goal), search.window, search.crowd
        return await self._answer(partial(traces.trace_in_window, next(self._ids), ground, *facts))

    async def _get_page(self, request: web.Request) -> web.Response:
        id, offset = ById.parse(request.match_info).id, TracePage.parse(request.query).offset
        return await self._answer(partial(traces.page, id, offset))

    async def _terrain(self, spec: MapDef, open_doors: bool) -> tuple[Grid, bool]:
        """With the map's corner rule. Searching a map never opens it."""
        world = self._m2.world
        if terrain := world.query.terrain(spec.id, open_doors=open_doors):
            return terrain
        try:
            grid = await asyncio.wrap_future(
                self._thread.submit(starting_grid, world.definition, spec)
            )
        except UserError as error:
            raise RequestError(409, str(error), "map") from None
        cuts_corners = world.settings.movement.cuts_corners(spec.id, is_binary=grid.is_binary)
        return Grid(grid.blocked, slow=grid.slow) if open_doors else grid, cuts_corners

    async def _answer(self, job: Job) -> web.Response:
        if self._waiting >= MAX_WAITING:
            raise RequestError(429, BUSY.cause())
        loop = asyncio.get_running_loop()
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = loop.call_later(IDLE_S, self._thread.submit, self._end_worker)
        self._waiting += 1
        try:
            answer = await loop.run_in_executor(self._thread, self._ask, job)
        finally:
            self._waiting -= 1
        if answer is None:
            raise RequestError(404, EXPIRED.cause(), "id")
        if isinstance(answer, bytes):
            return web.Response(body=answer)
        return web.json_response(text=answer)

    def _ask(self, job: Job) -> Any:
        try:
            if self._is_stopping:
                raise EOFError
            self._worker = self._worker or Worker()
            return self._worker.ask(job)
        except FAILURES:
            self._end_worker()
            raise RequestError(503, STOPPED.cause()) from None

    def _end_worker(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.close()


def _with_flipped(grid: Grid, cells: list[int]) -> Grid:
    solid = grid.solid.copy()
    if max(cells) >= solid.size:
        raise RequestError(400, f"flipped: the map has no cell {max(cells)}", "flipped")
    solid.flat[cells] = ~solid.flat[cells]
    return Grid(solid, slow=grid.slow)


def _check_ends(grid: Grid, start: Cell | None, goal: Cell | None) -> None:
    for field, cell in (("start", start), ("goal", goal)):
        if cell and not grid.contains(cell):
            size = {"width": grid.width, "height": grid.height}
            raise RequestError(400, OFF_THE_MAP.cause(x=cell[0], y=cell[1], **size), field)
    if start and not grid.is_free(start):
        raise RequestError(400, START_IS_BLOCKED.cause(x=start[0], y=start[1]), "start")
    if grid.solid.all():
        raise RequestError(409, NO_FLOOR.cause(), "map")
