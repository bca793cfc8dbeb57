"""One map, alive. All of a map's state is here, and regions never touch one another."""

from collections.abc import Iterator
from random import Random

from m2sim.definitions import MapDef, Npc, WorldDef
from m2sim.paths import Router
from m2sim.settings import Settings
from m2sim.terrain.directions import ahead
from m2sim.world.actors import Actor, Look, Monster, Player
from m2sim.world.events import Damaged, Emit, UpdateKind
from m2sim.world.maps.appearances import AppearanceTable
from m2sim.world.maps.castle import CastleStructure
from m2sim.world.maps.doors import Doors
from m2sim.world.maps.occupancy import Occupancy
from m2sim.world.monsters.ai import MonsterAI
from m2sim.world.monsters.patrol import Patrol
from m2sim.world.monsters.spawner import Spawner
from m2sim.world.timers import Timers

_RUN_FLAGS = {"RUNHUMAN": "players", "RUNMON": "monsters"}


class MapInstance:
    def __init__(
        self,
        spec: MapDef,
        world: WorldDef,
        settings: Settings,
        timers: Timers,
        ids: Iterator[int],
        badges: AppearanceTable,
        emit: Emit,
    ) -> None:
        grid = world.load_grid(spec.id)
        self.fingerprint = grid.fingerprint()  # of the file, before the castle rewrites it
        portals = {p.source.cell: p.target for p in world.portals if p.source.map == spec.id}
        corner_cutting = settings.movement.cuts_corners(spec.id, is_binary=grid.is_binary)
        self._timers = timers
        self._damage = settings.world.hit_damage
        self.run_through = _run_through(spec, world, settings)
        self.occupancy = Occupancy(spec, grid, portals, corner_cutting, badges, emit)
        self.doors = Doors(self.occupancy, timers, settings.world.door_open_ms)
        self.ai = MonsterAI(self.occupancy, settings.monsters)
        self.spawner = Spawner(
            self.occupancy,
            self.ai,
            timers,
            ids,
            Random(f"{settings.world.seed}/{spec.id}"),
            {start.cell for start in world.start_points if start.map == spec.id},
        )
        self.ramparts: list[CastleStructure] = []
        self._patrols: list[Patrol] = []
        self._settle(world, ids)

    def _settle(self, world: WorldDef, ids: Iterator[int]) -> None:
        occupancy, here = self.occupancy, self.occupancy.spec.id
        for spec in world.fortifications:
            cell = spec.place.cell
            taken = any(rampart.cell == cell for rampart in self.ramparts)
            if spec.place.map == here and occupancy.grid.contains(cell) and not taken:
                self.ramparts.append(CastleStructure(next(ids), spec, occupancy))
        for npc in world.npcs:
            if npc.place.map == here:
                self._add_npc(next(ids), npc)
        for spawn in world.spawns:
            if spawn.place.map == here:
                self.spawner.spawn_batch(spawn, spawn.count)

    def _add_npc(self, id: int, npc: Npc) -> None:
        occupancy = self.occupancy
        if cell := occupancy.vacant_near(npc.place.cell):
            look = Look(npc.race_image, npc.appearance)
            actor = Actor(id, npc.name, look, "guards" if npc.is_guard else "npcs")
            occupancy.add(actor, cell, npc.facing % 8)
            if npc.waypoints:
                router = Router(occupancy.grid, occupancy.corner_cutting, precompute=False)
                self._patrols.append(Patrol(actor, npc.waypoints, router))

    def tick(self) -> None:
        self.ai.tick(self._timers.now_ms)
        for patrol in self._patrols:
            patrol.tick(self._timers.now_ms)

    def strike(self, player: Player, direction: int) -> None:
        """A blow at the cell ahead. Only monsters and the castle can be hurt."""
        occupancy, cell = self.occupancy, ahead(player.cell, direction)
        occupancy.show(player, UpdateKind.HIT, direction)
        victim = occupancy.occupant(cell) or next(
            (r for r in self.ramparts if r.covers(cell)), None
        )
        if not isinstance(victim, Monster | CastleStructure):
            return
        victim.hp = max(victim.hp - self._damage, 0)
        occupancy.emit(
            Damaged(victim, player, self._damage, victim.hp, occupancy.viewers_of(victim.cell))
        )
        if isinstance(victim, CastleStructure):
            victim.show_damage()
        elif victim.hp:
            self.ai.provoke(victim, player, self._timers.now_ms)
        else:
            self.spawner.kill(victim)


def _run_through(spec: MapDef, world: WorldDef, settings: Settings) -> frozenset[str]:
    if settings.movement.run_through is not None:
        return frozenset(settings.movement.run_through)
    return world.rules.run_through | {who for flag, who in _RUN_FLAGS.items() if flag in spec.flags}
