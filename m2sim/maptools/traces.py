"""Traced searches, for the console's page.

These functions run in a worker process, where neither a long search nor the compiler can hold M2's
loop. A search answers with a summary, and its trace stays here to be fetched a page at a time.
"""

import base64
import json
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from m2sim.paths import LayeredRouter, Route, Router, Trace
from m2sim.paths.distances import flood
from m2sim.paths.kernel import ALL_DIRECTIONS, DIAGONAL_COST, STRAIGHT_COST
from m2sim.paths.metric import Estimate
from m2sim.paths.precomputed.rooms import TILE
from m2sim.paths.route import cost_of
from m2sim.paths.searches import Search, router_for
from m2sim.paths.trace import MAX_EVENTS
from m2sim.paths.window import NO_PATH, search_windows, window_origin
from m2sim.runtime.jit import Flags, Ints
from m2sim.terrain import Cell, Grid
from m2sim.terrain.directions import ahead

PAGE_EVENTS = 65_536  # 1 MB
KEPT_TRACES, KEPT_EVENTS = 64, 2 * MAX_EVENTS  # beyond either, the oldest go
SUGGESTED_STEPS = 40
SUGGESTION_TRIES = 5

_kept: dict[int, Ints] = {}


class Ground(NamedTuple):
    solid: Flags
    slow: Flags
    corner_cutting: bool


class Query(NamedTuple):
    """An end that is left out is chosen here. A route keeps off `npcs`, and may end on a portal."""

    start: Cell | None
    goal: Cell | None
    search: Search
    estimate: Estimate | None = None
    directions: int = 8
    portals: frozenset[Cell] = frozenset()
    npcs: frozenset[Cell] = frozenset()


def trace_on_map(id: int, ground: Ground, query: Query) -> str:
    grid, cutting, trace = Grid(ground.solid, slow=ground.slow), ground.corner_cutting, Trace()
    start, goal = query.start, query.goal
    if start is None or goal is None:
        start, suggested = _suggest_ends(grid, cutting, start)
        goal = goal or suggested
    avoid, directions = query.portals - {goal} | query.npcs, query.directions
    router = router_for(query.search, grid, cutting, estimate=query.estimate, directions=directions)
    route = router.find(start, goal, avoid=avoid, trace=trace)
    judge = Router(grid, cutting, directions=directions, precompute=False)
    facts: dict[str, Any] = {"start": start, "goal": goal, "avoided": sorted(avoid - {start})}
    if isinstance(router, LayeredRouter):
        facts |= {"tile": TILE, "rough_route": router.rough_route}
    return _report(id, ground, trace, route, judge.find(start, goal, avoid=avoid), facts)


def trace_in_window(
    id: int, ground: Ground, ends: tuple[Cell, Cell], window: int, crowd: list[Cell]
) -> str:
    """A monster's search, beside the cheapest route that it would have had with no window."""
    grid, (start, goal), trace = Grid(ground.solid, slow=ground.slow), ends, Trace()
    occupied = np.zeros(grid.solid.shape, np.int32)
    for x, y in crowd:
        occupied[y, x] = 1
    steps, lengths = np.zeros((1, window**2), np.uint8), np.zeros(1, np.int32)
    arrays = grid.exits(ground.corner_cutting), grid.slow, occupied, np.array([[*start, *goal]])
    search_windows(*arrays, steps, lengths, window=window, trace=trace)
    route = None
    if lengths[0] != NO_PATH:
        cells = accumulate(steps[0, : lengths[0]].tolist(), ahead, initial=start)
        trail = np.array([y * grid.width + x for x, y in cells], np.int32)
        route = Route(cost_of(grid, trail), trail, grid.width, len(trace.expansions()))
    best = None
    if grid.is_free(start) and grid.is_free(goal):  # a castle's gate can close on someone
        best = Router(grid, ground.corner_cutting, precompute=False).find(start, goal, avoid=crowd)
    square = {"cell": window_origin(*start, *goal, window), "size": window}
    facts = {"start": start, "goal": goal, "avoided": crowd, "window": square}
    return _report(id, ground, trace, route, best, facts)


def page(id: int, offset: int) -> bytes | None:
    """The rows of `Trace.events`, little-endian. None if that trace is no longer kept."""
    if id not in _kept:
        return None
    return _kept[id][offset : offset + PAGE_EVENTS].astype("<i4").tobytes()


def _report(
    id: int,
    ground: Ground,
    trace: Trace,
    route: Route | None,
    best: Route | None,
    facts: dict[str, Any],
) -> str:
    _kept[id] = trace.events.copy()
    while len(_kept) > KEPT_TRACES or sum(map(len, _kept.values())) > KEPT_EVENTS:
        del _kept[next(iter(_kept))]
    is_beaten = best is not None and (route is None or best.cost < route.cost)
    return json.dumps(
        facts
        | {
            "id": id,
            "events": len(trace),
            "is_cut": trace.is_cut,
            "route": _describe(route),
            "cheaper": _describe(best) if is_beaten else None,
            "corner_cutting": ground.corner_cutting,
            "solid": base64.b64encode(np.packbits(ground.solid, bitorder="little").data).decode(),
        }
    )


def _describe(route: Route | None) -> dict[str, Any] | None:
    if route is None:
        return None
    return {"cost": route.cost, "expanded": route.expanded, "cells": route.trail.tolist()}


def _suggest_ends(grid: Grid, corner_cutting: bool, start: Cell | None) -> tuple[Cell, Cell]:
    """A start with room around it, and a goal to which the way is long and roundabout."""
    free = np.flatnonzero(~grid.solid)
    tries = np.random.default_rng(0).choice(free, SUGGESTION_TRIES).tolist()
    exits, best = grid.exits(corner_cutting), (-1, 0, 0)
    for origin in [start[1] * grid.width + start[0]] if start else tries:
        costs, steps = flood(exits, grid.slow, ALL_DIRECTIONS, {origin: 0})
        near = np.flatnonzero((steps >= 0) & (steps <= SUGGESTED_STEPS))
        (ys, xs), (y, x) = np.divmod(near, grid.width), divmod(origin, grid.width)
        shorter, longer = np.sort([abs(xs - x), abs(ys - y)], axis=0)
        direct = STRAIGHT_COST * longer + (DIAGONAL_COST - STRAIGHT_COST) * shorter
        scores = 3 * costs[near] - 2 * direct
        best = max(best, (scores.max().item(), origin, near[scores.argmax()].item()))
    (y, x), (to_y, to_x) = divmod(best[1], grid.width), divmod(best[2], grid.width)
    return (x, y), (to_x, to_y)
