"""The layered search: a rough route from room to room, refined by A* one short leg at a time."""

import heapq
from collections.abc import Iterable, Iterator

import numpy as np

from m2sim.paths.astar import AStar, Workspace
from m2sim.paths.kernel import octile
from m2sim.paths.metric import OCTILE
from m2sim.paths.precomputed.reachability import Reachability
from m2sim.paths.precomputed.rooms import TILE, Rooms, build_rooms
from m2sim.paths.precomputed.static_map import NO_PIECE, StaticMap
from m2sim.paths.route import MapSearch, Route, avoided_numbers, checked_ends, cost_of, goal_choices
from m2sim.paths.trace import BEGUN, EXPANDED, Trace, new_log, note
from m2sim.runtime.jit import SCRATCH_LOCK, Flags, Ints, jit
from m2sim.terrain import Cell, Grid

# A leg aims this many rooms ahead and keeps only its first half, so that the route passes by
# the rooms' anchors instead of visiting each.
LOOK_AHEAD = 4


class LayeredRouter(MapSearch):
    """Finds a route whenever there is one, though not always the cheapest.

    `rooms` saves the work of finding them. They must be this map's, under this corner rule.
    """

    def __init__(
        self, grid: Grid, corner_cutting: bool | None = None, rooms: Rooms | None = None
    ) -> None:
        super().__init__(grid, corner_cutting)
        self._static_map = StaticMap(grid, self.corner_cutting)
        self._reachability = Reachability(self._static_map)
        self._graph = _RoomGraph(self._static_map, rooms)
        self._space = Workspace(grid)
        self._astar = AStar(self._space, OCTILE)
        self.rough_route: list[int] = []  # the last plan: its rooms' anchors, as cell numbers
        self._leg_count = 1
        self._has_arrived = False

    def legs(
        self, start: Cell, goal: Cell, *, avoid: Iterable[Cell] = (), trace: Trace | None = None
    ) -> Iterator[Route] | None:
        """The route in parts, each refined only when it is asked for; None if there is no route.

        Each leg begins where the last one ended, and is legal on the map as it is by then. If a
        change or the cells in `avoid` leave no way on, the legs end early. A blocked or avoided
        goal is treated as by `Router.find`.
        """
        origin, target = checked_ends(self.grid, start, goal)
        avoided = avoided_numbers(self.grid, avoid, origin)
        if trace is not None:
            trace.restart(self.grid.width)
        with SCRATCH_LOCK:
            self.rough_route = []
            goals = next(self._goal_choices(origin, target, avoided), None)
            if not goals:
                return None
            if self._graph.dynamic is not self._static_map.dynamic:
                self._graph = _RoomGraph(self._static_map)
            self.rough_route, expanded = self._graph.plan(origin, goals, trace)
            legs = self._refine(origin, target, avoided, self.rough_route, expanded, trace)

        def next_leg() -> Route | None:
            with SCRATCH_LOCK:
                return next(legs, None)

        return iter(next_leg, None)

    def find(
        self, start: Cell, goal: Cell, *, avoid: Iterable[Cell] = (), trace: Trace | None = None
    ) -> Route | None:
        """All the legs as one route."""
        with SCRATCH_LOCK:
            self._has_arrived = False
            legs = list(self.legs(start, goal, avoid=avoid, trace=trace) or ())
            if not self._has_arrived:
                return None
        self._leg_count = len(legs)
        trail = np.concatenate([legs[0].trail[:1], *(leg.trail[1:] for leg in legs)])
        cost, expanded = sum(leg.cost for leg in legs), sum(leg.expanded for leg in legs)
        return Route(cost, trail, self.grid.width, expanded)

    def explored(self) -> Flags:
        """The cells that were reached in refining the last route found, indexed `[y, x]`."""
        return self._space.explored(self._leg_count)

    def _goal_choices(self, here: int, target: int, avoid: set[int]) -> Iterator[list[int]]:
        choices = goal_choices(self.grid, target, avoid)
        return filter(None, (self._reachable(here, cells) for cells in choices))

    def _reachable(self, here: int, cells: list[int]) -> list[int]:
        self._static_map.refresh()
        solid = self.grid.solid.item
        free = [] if solid(here) else [cell for cell in cells if not solid(cell)]
        return self._reachability.reachable(self.grid, here, free)

    def _refine(
        self,
        here: int,
        target: int,
        avoid: set[int],
        anchors: list[int],
        expanded: int,
        trace: Trace | None,
    ) -> Iterator[Route]:
        grid = self.grid
        for anchor in anchors[LOOK_AHEAD : -1 : LOOK_AHEAD // 2]:
            if anchor in avoid or not self._reachable(here, [anchor]):
                continue
            if leg := self._search_leg(here, [anchor], avoid, trace):
                trail = leg.trail[: (leg.steps + 1) // 2 + 1]
                yield Route(cost_of(grid, trail), trail, grid.width, expanded + leg.expanded)
                here, expanded = trail.item(-1), 0
        for goals in self._goal_choices(here, target, avoid):
            if leg := self._search_leg(here, goals, avoid, trace):
                self._has_arrived = True
                yield Route(leg.cost, leg.trail, grid.width, expanded + leg.expanded)
                return

    def _search_leg(
        self, here: int, goals: list[int], avoid: set[int], trace: Trace | None
    ) -> Route | None:
        exits, events = self.grid.exits(self.corner_cutting), len(trace or ())
        leg = self._astar.search(exits, here, goals, avoid, trace=trace)
        if trace is not None and leg is None:
            trace.forget_from(events)  # as the route's count leaves it out
        return leg


class _RoomGraph:
    def __init__(self, static_map: StaticMap, rooms: Rooms | None = None) -> None:
        self.dynamic = static_map.dynamic
        self._grid = grid = static_map.grid
        self._pieces = static_map.pieces(TILE)
        anchors, links = (
            np.array(table, np.int32, order="C")
            for table in rooms or build_rooms(static_map, self._pieces)
        )
        if not _fits(anchors, links, self._pieces.reshape(grid.slow.shape)):
            raise ValueError("these rooms are not this map's, or were found by another corner rule")
        self._anchors = anchors
        self._cells = anchors[:, 1] * grid.width + anchors[:, 0]
        self._room_of_piece = np.argsort(self._pieces[self._cells])
        self._links = links[np.argsort(links[:, 0], kind="stable")]
        self._first_link = np.searchsorted(self._links[:, 0], np.arange(len(anchors) + 1)).astype(
            np.int32
        )

    def plan(self, start: int, goals: list[int], trace: Trace | None) -> tuple[list[int], int]:
        """The anchors on the way to a goal's room, and the number of rooms expanded."""
        ends = self._room_of_piece[self._pieces[[start, *goals]]].astype(np.int32)
        graph = self._anchors, self._links, self._first_link, self._grid.solid
        log = None if trace is None else new_log(2 + 2 * len(self._links))
        rooms, expanded = _search(*graph, ends[0], ends[1:], log)
        if trace is not None and log is not None:
            trace.take(log)
        return self._cells[rooms].tolist(), expanded


def _fits(anchors: Ints, links: Ints, pieces: Ints) -> bool:
    """Whether each piece has one anchor, and each link joins two of them at some cost."""
    if anchors.shape != (pieces.max(initial=NO_PIECE) + 1, 2) or links.shape[1:] != (3,):
        return False
    return bool(
        ((anchors >= 0) & (anchors < pieces.shape[::-1])).all()
        and (np.sort(pieces[anchors[:, 1], anchors[:, 0]]) == np.arange(len(anchors))).all()
        and (links >= (0, 0, 1)).all()
        and (links[:, :2] < len(anchors)).all()
    )


@jit(allocates=True)
def _search(
    anchors: Ints,
    links: Ints,
    first_link: Ints,
    solid: Flags,
    start: int,
    goals: Ints,
    log: Ints | None,
) -> tuple[list[np.int64], int]:
    """A* from room to room, to the first that it meets of `goals`, which lie close together."""
    costs, parents = np.full(len(anchors), -1), np.full(len(anchors), -1)
    costs[start] = 0
    goal_x, goal_y = anchors[goals[0], 0], anchors[goals[0], 1]
    heap, expanded, last = [(0, 0, np.int64(start))], 0, np.int64(-1)
    width = solid.shape[1]
    if log is not None:
        x, y = anchors[start, 0], anchors[start, 1]
        note(log, y * width + x, 0, octile(abs(x - goal_x), abs(y - goal_y)), BEGUN)
    while heap and last < 0:
        _, saved, room = heapq.heappop(heap)
        if -saved > costs[room]:
            continue
        expanded += 1
        x, y = anchors[room, 0], anchors[room, 1]
        cell = y * width + x
        if log is not None:
            note(log, cell, costs[room], octile(abs(x - goal_x), abs(y - goal_y)), EXPANDED)
        for goal in goals:
            if goal == room:
                last = room
        for link in range(first_link[room], first_link[room + 1]):
            near, cost = np.int64(links[link, 1]), costs[room] + links[link, 2]
            x, y = anchors[near, 0], anchors[near, 1]
            if not solid[y, x] and not 0 <= costs[near] <= cost:
                costs[near], parents[near] = cost, room
                rest = octile(abs(x - goal_x), abs(y - goal_y))
                heapq.heappush(heap, (cost + rest, -cost, near))
                if log is not None:
                    note(log, y * width + x, cost, rest, cell)
    way = []
    while last >= 0:
        way.append(last)
        last = parents[last]
    return way[::-1], expanded
