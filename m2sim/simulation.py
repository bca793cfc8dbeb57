"""The real rules in your own process, on a virtual clock, with no sockets.

    simulation = Simulation("P..#.")
    ann = simulation.join("Ann")
    ann.run(2)  # to the right
    simulation.advance(600)
    assert ann.walk(2).reason == "blocked"

The same calls always give the same results.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from m2sim.definitions import Place, WorldDef
from m2sim.errors import UserError
from m2sim.formats.drawing import MAP_ID, MONSTER, as_path, write_world
from m2sim.formats.text_maps import parse_text_map
from m2sim.formats.world import load_world, load_world_with
from m2sim.names import name_key
from m2sim.server.verdict_log import VerdictLog, VerdictRecord, record_of
from m2sim.settings.loading import settings_from_values
from m2sim.terrain import Cell
from m2sim.terrain.directions import CellError, ahead, as_cell
from m2sim.world import commands, events
from m2sim.world.commands import MOVES, Command, Refused, Verb
from m2sim.world.events import Event, UpdateKind
from m2sim.world.queries import ActorInfo
from m2sim.world.world import World

__all__ = ["Simulation", "VisibilityUpdate", "events"]

MAX_EVENTS = 100_000  # beyond this the oldest are dropped

T = TypeVar("T")


class MonsterState(NamedTuple):
    id: int
    name: str
    map: str
    cell: Cell
    hp: int
    mode: str  # one of those in docs/monsters.md, or "dead"
    path: list[Cell]  # what is left of its A* path


class VisibilityUpdate(NamedTuple):
    """The players with the ids in `viewers` see an actor do something."""

    kind: str  # "appear", "vanish", "walk", "run", "turn", "hit", "die" and so on
    actor: int
    cell: Cell
    facing: int
    viewers: tuple[int, ...]


class WorldControls:
    """What a simulation and the pytest fixture's server have in common.

    A call that cannot be carried out raises `UserError`. Where `map` is left out, it is that of the
    first start point.
    """

    def __init__(self, world: World, submit: Callable[[Command], list[Event]]) -> None:
        self._world = world
        self._submit = submit
        self._first_map = world.definition.start_points[0].map
        self._verdicts = VerdictLog()

    @property
    def verdicts(self) -> list[VerdictRecord]:
        """One for each action answered and each kick so far, in order."""
        return self._call(lambda: self._verdicts.latest)

    def cell_of(self, player: str) -> Cell:
        return self._call(lambda: self._player(player).cell)

    def move_player(self, player: str, x: int, y: int, map: str | None = None) -> None:
        """To that cell, or the nearest free one."""
        where = map or self._first_map, *as_cell((x, y))
        self._call(lambda: self._submit(commands.Relocate(self._player(player).id, *where)))

    def spawn_monster(self, x: int, y: int, kind: str = MONSTER, map: str | None = None) -> int:
        """On that cell, or the nearest free one. Returns the id that clients know it by."""
        command = commands.SpawnMonster(kind, map or self._first_map, *as_cell((x, y)))
        happened = self._call(lambda: self._submit(command))
        return next(event.monster for event in happened if isinstance(event, events.Spawned))

    def _player(self, name: str) -> ActorInfo:
        if player := self._world.query.player_named(name):
            return player
        raise Refused(f"{name!r} is not in the world")

    def _call(self, function: Callable[[], T]) -> T:
        """Runs it where the world may be touched."""
        return function()


class Simulation(WorldControls):
    def __init__(
        self, world: str | Path | WorldDef, settings: Mapping[str, object] | None = None
    ) -> None:
        """`world` is a drawing or a folder. `settings` maps names such as "movement.step_ms"."""
        rules = settings_from_values(settings or {})
        if not isinstance(world, WorldDef):
            path = as_path(world)
            world = (
                load_world_with(path, rules.world).definition if path else _drawn_world(str(world))
            )
        super().__init__(World(world, rules), self._handle)
        self._grid_of = cache(world.load_grid)
        self._now_ms = 0
        self._ids = itertools.count(1)
        self._handles: dict[int, PlayerHandle] = {}
        self._saved: dict[str, Place] = {}
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)

    @property
    def now_ms(self) -> int:
        return self._now_ms

    def advance(self, ms: int) -> None:
        """Let time pass, with a tick at each multiple of `m2.tick_ms`, as on a server."""
        if ms < 0 or ms % 1:
            raise UserError(f"time advances by whole milliseconds, 0 or more, and not by {ms!r}")
        tick, tick_ms = commands.Tick(), self._world.settings.m2.tick_ms
        end_ms = self._now_ms + int(ms)
        for tick_at_ms in range((self._now_ms // tick_ms + 1) * tick_ms, end_ms + 1, tick_ms):
            self._now_ms = tick_at_ms
            self._handle(tick)
        self._now_ms = end_ms

    def join(self, name: str, at: Cell | None = None, map: str | None = None) -> "PlayerHandle":
        """Log in near `at`; without it, where that name left off or at a start point."""
        spec = self._world.definition.find_map(map or self._first_map)
        if spec is None or (map and at is None):
            raise UserError("`map` needs `at` too" if spec else f"there is no map {map!r}")
        place = self._saved.get(name_key(name)) if at is None else self._place(spec.id, at)
        map_id, (x, y) = place or ("", (0, 0))
        player = PlayerHandle(next(self._ids), name, self._handle)
        self._handles[player.id] = player
        self._handle(commands.Join(player.id, name, map=map_id, x=x, y=y))
        return player

    def _place(self, map_id: str, at: Cell) -> Place:
        """The world would send a player who cannot stand near there to a start point."""
        (x, y), grid = as_cell(at), self._grid_of(map_id)
        if not grid.contains((x, y)):
            raise CellError(f"{x},{y} is outside map {map_id}, which is {grid.width}x{grid.height}")
        if not grid.nearest_free((x, y)):
            raise CellError(f"there is no free cell near {x},{y} on map {map_id}")
        return Place(map_id, (x, y))

    @property
    def events(self) -> list[Event | VisibilityUpdate]:
        """All that has happened, in order."""
        return [part for event in self._events for part in _unpacked(event)]

    @property
    def monsters(self) -> list[MonsterState]:
        """Those on the maps that have been entered, corpses included."""
        query = self._world.query
        open_maps = filter(None, map(query.map, self._world.definition.maps))
        labels = (label for info in open_maps for label in info.labels.items())
        return [self.monster(id) for id, (_, group) in labels if group == "monsters"]

    def monster(self, id: int) -> MonsterState:
        actor, pursuit = self._world.query.actor(id), self._world.query.pursuit(id)
        if actor is None or pursuit is None:
            raise UserError(f"there is no monster {id}")
        mode = pursuit.mode.name.lower() if actor.hp else "dead"
        return MonsterState(id, actor.name, actor.map, actor.cell, actor.hp, mode, pursuit.path)

    def _handle(self, command: Command) -> list[Event]:
        happened = self._world.handle(command, self._now_ms)
        if happened:
            self._events += happened
            self._verdicts.observe(self._now_ms, command, happened)
            for event in happened:
                self._follow(event)
        return happened

    def _follow(self, event: Event) -> None:
        match event:
            case events.Entered() | events.Answered():
                self._handles[event.player]._follow(event)
            case events.Left(player_id, name, place):
                self._handles.pop(player_id).is_playing = False
                self._saved[name_key(name)] = place
            case events.CommandRefused(cause):
                raise Refused(cause)
            case events.Crashed(_, name, traceback):
                raise RuntimeError(f"m2sim failed while serving {name!r}:\n{traceback}")


class PlayerHandle:
    """A player in a simulation. `map` and `cell` are where the world has them, or last had them.

    An action is made at the present time. It returns its verdict, or None while pacing holds it
    back: the verdict then comes in `Simulation.verdicts`. After a kick, actions go nowhere.
    Directions run clockwise from 0, which is up.
    """

    map: str
    cell: Cell

    def __init__(self, id: int, name: str, submit: Callable[[Command], list[Event]]) -> None:
        self.id = id
        self.name = name
        self.is_playing = True
        self._submit = submit
        self._unanswered = 0
        self._predicted: Cell  # where a client would show the player

    def walk(self, direction: int) -> VerdictRecord | None:
        """Like a client, it goes on from the end of any move that still waits."""
        return self.send_move(*ahead(self._predicted, _checked(direction)))

    def run(self, direction: int) -> VerdictRecord | None:
        return self.send_move(*ahead(self._predicted, _checked(direction), 2), run=True)

    def send_move(self, x: int, y: int, run: bool = False) -> VerdictRecord | None:
        """Ask for any cell, legal or not."""
        return self._act(Verb.RUN if run else Verb.WALK, as_cell((x, y)))

    def turn(self, direction: int) -> VerdictRecord | None:
        return self._act(Verb.TURN, self._predicted, _checked(direction))

    def hit(self, direction: int) -> VerdictRecord | None:
        return self._act(Verb.HIT, self._predicted, _checked(direction))

    def open_door(self, x: int, y: int) -> None:
        self._submit(commands.OpenDoor(self.id, *as_cell((x, y))))

    def say(self, text: str) -> None:
        self._submit(commands.Say(self.id, text))

    def leave(self) -> None:
        self._submit(commands.Leave(self.id))

    def _act(self, verb: Verb, cell: Cell, direction: int = 0) -> VerdictRecord | None:
        self._unanswered += 1
        if verb in MOVES:
            self._predicted = cell
        happened = self._submit(commands.ActBatch([commands.Act(self.id, verb, *cell, direction)]))
        verdicts = [verdict for verdict in map(record_of, happened) if verdict]
        is_settled = not (self._unanswered and self.is_playing)
        return verdicts[-1] if verdicts and is_settled else None

    def _follow(self, event: events.Entered | events.Answered) -> None:
        self.map, self.cell = event.map, event.cell
        self._unanswered -= isinstance(event, events.Answered)
        if isinstance(event, events.Entered) or not self._unanswered:
            self._predicted = event.cell


def _checked(direction: int) -> int:
    if direction not in range(8):
        raise UserError(f"a direction is 0 to 7, clockwise from up, and not {direction!r}")
    return int(direction)


def _unpacked(event: Event) -> Iterator[Event | VisibilityUpdate]:
    if isinstance(event, events.VisibilityUpdates):
        viewers = iter(event.viewers.tolist())
        for kind, actor, _, x, y, facing in event.updates.tolist():
            told = tuple(itertools.takewhile(bool, viewers))
            yield VisibilityUpdate(UpdateKind(kind).name.lower(), actor, (x, y), facing, told)
    elif not isinstance(event, events.AppearanceDefined):
        yield event


def _drawn_world(drawing: str) -> WorldDef:
    with TemporaryDirectory() as name:
        folder = write_world(drawing, Path(name))
        text = (folder / "Map" / f"{MAP_ID}.map").read_text()
        return replace(load_world(folder).definition, load_grid=lambda _: parse_text_map(text))
