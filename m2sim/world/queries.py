"""What can be asked of the world. Answers are plain values, and asking changes nothing."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from m2sim.anticheat.evidence import PastAction
from m2sim.definitions import VIEW, Place
from m2sim.terrain import Cell, Grid
from m2sim.terrain.castle import Stance
from m2sim.terrain.directions import chebyshev
from m2sim.world.events import Look
from m2sim.world.map_instance import MapInstance
from m2sim.world.map_registry import MapRegistry
from m2sim.world.maps.occupancy import Actor
from m2sim.world.monsters.ai import Monster, Pursuit
from m2sim.world.monsters.latest import WindowSearch
from m2sim.world.monsters.modes import Mode
from m2sim.world.movement.players import Player, Players

__all__ = ["ActorInfo", "MapInfo", "Mode", "Queries", "WindowSearch"]

# `mode` is a living monster's `Mode`, and 0 for anyone else.
POSITION = np.dtype([(name, np.int32) for name in ("id", "x", "y", "facing", "is_dead", "mode")])


class ActorInfo(NamedTuple):
    id: int
    name: str
    group: str  # "players", "monsters", "npcs", "guards" or "castle"
    look: Look
    map: str
    cell: Cell
    facing: int
    hp: int
    max_hp: int

    @property
    def place(self) -> Place:
        return Place(self.map, self.cell)


class SpeedInfo(NamedTuple):
    lead_ms: int
    credit_ms: int
    recent: list[PastAction]


class CastleInfo(NamedTuple):
    cell: Cell
    stance: Stance
    is_gate: bool


class MapInfo(NamedTuple):
    player_count: int
    positions: NDArray[Any]  # a `POSITION` for each actor
    labels: dict[int, tuple[str, str]]  # name and group, by id
    open_doors: list[Cell]  # the first cell of each
    castle: list[CastleInfo]


class WorldStats(NamedTuple):
    maps_loaded: int
    waiting_actions: int
    monsters: dict[Mode, int]
    searches: int


class Queries:
    def __init__(self, players: Players, maps: MapRegistry) -> None:
        self._players = players
        self._maps = maps

    @property
    def player_count(self) -> int:
        return len(self._players.by_id)

    def players(self) -> Iterator[ActorInfo]:
        """Each as they are when their turn comes, so the world may run on between two of them."""
        everyone = list(self._players.by_id.values())
        return (_player_info(player) for player in everyone if player.is_present)

    def player(self, player_id: int) -> ActorInfo | None:
        player = self._players.by_id.get(player_id)
        return _player_info(player) if player else None

    def player_named(self, name: str) -> ActorInfo | None:
        player = self._players.named(name)
        return _player_info(player) if player else None

    def actor(self, actor_id: int) -> ActorInfo | None:
        instance = self._maps.owner_of(actor_id)
        if instance and (actor := instance.occupancy.by_id.get(actor_id)):
            return _info(instance, actor)
        return self.player(actor_id)

    def actor_seen_by(self, player_id: int, actor_id: int) -> ActorInfo | None:
        player = self._players.require(player_id)
        actor = player.map.occupancy.by_id.get(actor_id)
        if actor and chebyshev(actor.cell, player.cell) <= VIEW:
            return _info(player.map, actor)
        return None

    def speed(self, player_id: int, now_ms: int) -> SpeedInfo:
        player = self._players.require(player_id)
        check = player.limits.budget.speed
        return SpeedInfo(check.lead_left_ms(now_ms), check.credit_ms, player.history.recent())

    def pursuit(self, monster_id: int) -> Pursuit | None:
        instance = self._maps.owner_of(monster_id)
        monster = instance and instance.occupancy.by_id.get(monster_id)
        return instance.ai.pursuit(monster) if instance and isinstance(monster, Monster) else None

    def latest_search(self, monster_id: int) -> WindowSearch | None:
        instance = self._maps.owner_of(monster_id)
        monster = instance and instance.occupancy.by_id.get(monster_id)
        if instance and isinstance(monster, Monster):
            return instance.ai.latest_search(monster)
        return None

    def terrain(self, map_id: str, *, open_doors: bool) -> tuple[Grid, bool] | None:
        """A copy of an open map as it is now, with closed doors as walls; and its corner rule."""
        instance = self._maps.opened.get(map_id)
        if instance is None:
            return None
        grid = instance.occupancy.grid
        copy = Grid(grid.blocked if open_doors else grid.solid, slow=grid.slow)
        return copy, instance.occupancy.corner_cutting

    # Maps. Asking never opens one.

    def players_by_map(self) -> dict[str, int]:
        counts = {id: instance.occupancy.player_count for id, instance in self._maps.opened.items()}
        return {id: count for id, count in counts.items() if count}

    def map(self, map_id: str) -> MapInfo | None:
        instance = self._maps.opened.get(map_id)
        if instance is None:
            return None
        occupancy, grid = instance.occupancy, instance.occupancy.grid
        rows = np.fromiter(occupancy.actors, np.intp, len(occupancy.actors))
        positions = np.empty(len(rows), POSITION)
        for field in ("id", "x", "y", "facing", "is_dead"):
            positions[field] = occupancy.bodies[field][rows]
        positions["mode"] = instance.ai.modes()[rows]
        return MapInfo(
            occupancy.player_count,
            positions,
            {id: (actor.name, actor.group) for id, actor in occupancy.by_id.items()},
            [door.cells[0] for door in grid.doors if grid.is_open(door)],
            [CastleInfo(part.cell, part.stance, part.is_gate) for part in instance.castle],
        )

    def is_solid(self, place: Place) -> bool:
        """Whether a wall or a closed door is on this cell of an open map."""
        return not self._maps.opened[place.map].occupancy.grid.is_free(place.cell)

    def occupant(self, place: Place) -> ActorInfo | None:
        instance = self._maps.opened.get(place.map)
        actor = instance and instance.occupancy.occupant(place.cell)
        return _info(instance, actor) if instance and actor else None

    def stats(self) -> WorldStats:
        instances = self._maps.opened.values()
        monsters: Counter[Mode] = Counter({mode: 0 for mode in Mode if mode is not Mode.ABSENT})
        for instance in instances:
            monsters.update(instance.ai.count_by_mode())
        return WorldStats(
            maps_loaded=len(instances),
            waiting_actions=sum(len(player.waiting) for player in self._players.by_id.values()),
            monsters=dict(monsters),
            searches=sum(instance.ai.search_count for instance in instances),
        )


def _player_info(player: Player) -> ActorInfo:
    return _info(player.map, player.actor)


def _info(instance: MapInstance, actor: Actor) -> ActorInfo:
    identity = actor.id, actor.name, actor.group, actor.look
    return ActorInfo(*identity, instance.id, actor.cell, actor.facing, actor.hp, actor.max_hp)
