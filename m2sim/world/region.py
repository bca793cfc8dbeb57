"""One map, alive. All of a map's state is here, and regions never touch one another."""

from collections.abc import Iterator
from random import Random

from m2sim.definitions import MapDef, Npc, WorldDef
from m2sim.paths import Router
from m2sim.settings import Settings
from m2sim.terrain.directions import ahead
from m2sim.world.actors import Actor, Look, Monster, Player
from m2sim.world.badges import Badges
from m2sim.world.castle import Rampart
from m2sim.world.doors import Doors
from m2sim.world.events import Deed, Emit, Struck
from m2sim.world.herd import Herd
from m2sim.world.patrol import Patrol
from m2sim.world.population import Population
from m2sim.world.timeline import Timeline
from m2sim.world.zone import Zone

_RUN_FLAGS = {"RUNHUMAN": "players", "RUNMON": "monsters"}


class Region:
    def __init__(
        self,
        spec: MapDef,
        world: WorldDef,
        settings: Settings,
        timeline: Timeline,
        ids: Iterator[int],
        badges: Badges,
        emit: Emit,
    ) -> None:
        grid = world.load_grid(spec.id)
        self.fingerprint = grid.fingerprint()  # of the file, before the castle rewrites it
        portals = {p.source.cell: p.target for p in world.portals if p.source.map == spec.id}
        corner_cutting = settings.movement.cuts_corners(spec.id, is_binary=grid.is_binary)
        self._timeline = timeline
        self._damage = settings.world.hit_damage
        self.run_through = _run_through(spec, world, settings)
        self.zone = Zone(spec, grid, portals, corner_cutting, badges, emit)
        self.doors = Doors(self.zone, timeline, settings.world.door_open_ms)
        self.herd = Herd(self.zone, settings.monsters)
        self.population = Population(
            self.zone,
            self.herd,
            timeline,
            ids,
            Random(f"{settings.world.seed}/{spec.id}"),
            {start.cell for start in world.start_points if start.map == spec.id},
        )
        self.ramparts: list[Rampart] = []
        self._patrols: list[Patrol] = []
        self._settle(world, ids)

    def _settle(self, world: WorldDef, ids: Iterator[int]) -> None:
        zone, here = self.zone, self.zone.spec.id
        for spec in world.fortifications:
            cell = spec.place.cell
            taken = any(rampart.cell == cell for rampart in self.ramparts)
            if spec.place.map == here and zone.grid.contains(cell) and not taken:
                self.ramparts.append(Rampart(next(ids), spec, zone))
        for npc in world.npcs:
            if npc.place.map == here:
                self._add_npc(next(ids), npc)
        for spawn in world.spawns:
            if spawn.place.map == here:
                self.population.spawn_batch(spawn, spawn.count)

    def _add_npc(self, id: int, npc: Npc) -> None:
        zone = self.zone
        if cell := zone.vacant_near(npc.place.cell):
            look = Look(npc.race_image, npc.appearance)
            actor = Actor(id, npc.name, look, "guards" if npc.is_guard else "npcs")
            zone.add(actor, cell, npc.facing % 8)
            if npc.waypoints:
                router = Router(zone.grid, zone.corner_cutting, precompute=False)
                self._patrols.append(Patrol(actor, npc.waypoints, router))

    def tick(self) -> None:
        self.herd.tick(self._timeline.now_ms)
        for patrol in self._patrols:
            patrol.tick(self._timeline.now_ms)

    def strike(self, player: Player, direction: int) -> None:
        """A blow at the cell ahead. Only monsters and the castle can be hurt."""
        zone, cell = self.zone, ahead(player.cell, direction)
        zone.show(player, Deed.HIT, direction)
        victim = zone.occupant(cell) or next((r for r in self.ramparts if r.covers(cell)), None)
        if not isinstance(victim, Monster | Rampart):
            return
        victim.hp = max(victim.hp - self._damage, 0)
        zone.emit(Struck(victim, player, self._damage, victim.hp, zone.viewers_of(victim.cell)))
        if isinstance(victim, Rampart):
            victim.show_damage()
        elif victim.hp:
            self.herd.provoke(victim, player, self._timeline.now_ms)
        else:
            self.population.kill(victim)


def _run_through(spec: MapDef, world: WorldDef, settings: Settings) -> frozenset[str]:
    if settings.movement.run_through is not None:
        return frozenset(settings.movement.run_through)
    return world.rules.run_through | {who for flag, who in _RUN_FLAGS.items() if flag in spec.flags}
