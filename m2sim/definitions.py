"""What a world is made of. `formats` reads these from a folder; `world` brings them to life.

Every `map` field holds a key of `WorldDef.maps`, spelled as the map was declared.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Cell, Grid

VIEW = 12  # how far a player sees, on both axes
NPC_RACE_IMAGE = 50

_RUN_FLAGS = {"RUNHUMAN": "players", "RUNMON": "monsters"}


class Place(NamedTuple):
    map: str
    cell: Cell


@dataclass(frozen=True)
class MapDef:
    id: str
    title: str
    file: str  # the name without `.map`, which is what a client is told to load
    flags: Mapping[str, str] = field(default_factory=dict)  # upper-case name: argument, or ""
    minimap: int = 0  # the number of its picture in the client, from 1; 0 for none


@dataclass(frozen=True)
class Portal:
    source: Place
    target: Place


@dataclass(frozen=True)
class MonsterKind:
    name: str
    hp: int = 30
    step_ms: int | None = None  # None: the `monsters.step_ms` setting
    rest_after_steps: int = 0  # it pauses for `rest_ms` after this many steps; 0 for never
    rest_ms: int = 0
    hostile: bool = True  # chases players on sight
    mobile: bool = True  # guards, archers and plants stand still
    race_image: int = 19
    appearance: int = 100


@dataclass(frozen=True)
class Spawn:
    place: Place
    kind: MonsterKind
    radius: int = 0  # the area is the square that reaches this far from the place
    count: int = 1
    respawn_ms: int = 60_000
    cluster_percent: int = 0  # the chance that the whole batch appears around one spot


@dataclass(frozen=True)
class Npc:
    name: str
    place: Place
    facing: int = 4
    race_image: int = NPC_RACE_IMAGE
    appearance: int = 0
    is_guard: bool = False
    waypoints: tuple[Cell, ...] = ()  # a patrol visits these in turn, then starts again


@dataclass(frozen=True)
class Fortification:
    """The castle's gate or one of its walls."""

    name: str
    place: Place
    hp: int
    is_gate: bool
    is_open: bool = False
    appearance: int = 900


@dataclass(frozen=True)
class PackRules:
    """Movement rules from the folder's own settings file. Our settings take precedence."""

    walk_ms: int | None = None
    run_ms: int | None = None
    run_through: frozenset[str] = frozenset()  # of "players", "monsters", "npcs", "guards"
    # A stock client steps no faster whatever the folder says, so less only makes room for cheats.
    min_step_ms: int = STOCK_STEP_MS


def step_times_ms(movement: MovementSettings, pack: PackRules) -> tuple[int, int]:
    """How long a walk and a run take."""
    walk_ms, run_ms = (
        movement.step_ms or max(folder_ms or STOCK_STEP_MS, pack.min_step_ms)
        for folder_ms in (pack.walk_ms, pack.run_ms)
    )
    return walk_ms, run_ms


def run_through_on(spec: MapDef, movement: MovementSettings, pack: PackRules) -> frozenset[str]:
    """Whom a run may pass on this map."""
    if movement.run_through is not None:
        return frozenset(movement.run_through)
    return pack.run_through | {who for flag, who in _RUN_FLAGS.items() if flag in spec.flags}


def pace_notice(movement: MovementSettings, pack: PackRules) -> str | None:
    """A warning if the folder asks for a shorter step than it may."""
    intervals = {"WalkIntervalTime": pack.walk_ms, "RunIntervalTime": pack.run_ms}
    short = [f"{key}={ms}" for key, ms in intervals.items() if ms and ms < pack.min_step_ms]
    if movement.step_ms or not short:
        return None
    return (
        f"The folder has {' and '.join(short)}, but a step takes {pack.min_step_ms} ms, as in a "
        "stock client. If your clients really are faster, set movement.step_ms."
    )


@dataclass(frozen=True)
class WorldDef:
    maps: Mapping[str, MapDef]
    # Gives a fresh Grid for a map id on every call, or raises UserError.
    load_grid: Callable[[str], Grid]
    start_points: Sequence[Place]
    portals: Sequence[Portal] = ()  # of two with one source, the later wins
    spawns: Sequence[Spawn] = ()
    npcs: Sequence[Npc] = ()
    fortifications: Sequence[Fortification] = ()
    landmarks: Mapping[str, Place] = field(default_factory=dict)  # by lower-case name
    monster_kinds: Mapping[str, MonsterKind] = field(default_factory=dict)  # by lower-case name
    rules: PackRules = PackRules()

    @cached_property
    def portals_into(self) -> Mapping[str, Sequence[Portal]]:
        """By the id of the map that they lead to, without those that a later one overrides."""
        by_target: dict[str, list[Portal]] = {}
        for portal in {portal.source: portal for portal in self.portals}.values():
            by_target.setdefault(portal.target.map, []).append(portal)
        return by_target

    def find_map(self, name: str) -> MapDef | None:
        """The map with this id, in any letter case."""
        return next((spec for spec in self.maps.values() if spec.id.lower() == name.lower()), None)
