"""One running map. It owns all of that map's state, and never touches another map's."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

from m2sim.definitions import MapDef, MonsterKind, Npc, WorldDef, run_through_on
from m2sim.settings.model import Settings
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, chebyshev
from m2sim.world.commands import Refused
from m2sim.world.events import Damaged, Emit, Entered, Look, UpdateKind
from m2sim.world.maps.appearances import AppearanceTable
from m2sim.world.maps.castle import CastleStructure
from m2sim.world.maps.doors import Doors
from m2sim.world.maps.occupancy import Actor, Occupancy
from m2sim.world.maps.room import RoomFinder
from m2sim.world.monsters.ai import Monster, MonsterAI
from m2sim.world.monsters.patrol import Patrol
from m2sim.world.monsters.quota import TickQuota
from m2sim.world.monsters.routes import RouteQueue
from m2sim.world.monsters.spawner import Spawner
from m2sim.world.timers import Timers

FIRST_VISIT_SPAWNS = 5000  # made as a map opens, in under 0.1 s; the rest follow tick by tick


class PlayerSnapshot(NamedTuple):
    """All that a player takes from one map to the next."""

    id: int
    name: str
    look: Look
    facing: int


class MapInstance:
    def __init__(
        self,
        spec: MapDef,
        world: WorldDef,
        settings: Settings,
        ids: range,
        appearances: AppearanceTable,
        emit: Emit,
    ) -> None:
        """`ids` are for its monsters, NPCs and castle. Raises UserError if it cannot be read."""
        grid = world.load_grid(spec.id)
        portals = {p.source.cell: p.target for p in world.portals if p.source.map == spec.id}
        corner_cutting = settings.movement.cuts_corners(spec.id, is_binary=grid.is_binary)
        self.id = spec.id
        self.spec = spec
        self.fingerprint = grid.fingerprint()  # of the file, before the castle rewrites it
        self.run_through = run_through_on(spec, settings.movement, world.rules)
        self._rules = settings.world
        self._emit = emit
        self._timers = Timers()
        self._ids = itertools.chain.from_iterable(itertools.repeat(ids))
        self._id_count = len(ids)
        self.occupancy = Occupancy(grid, portals, corner_cutting, appearances, emit)
        self.room = RoomFinder(self.occupancy)
        self.doors = Doors(self.occupancy, self._timers, settings.world.door_open_ms)
        self._routes = RouteQueue(self.occupancy)
        spawns = [spawn for spawn in world.spawns if spawn.place.map == spec.id]
        expected = min(sum(spawn.count for spawn in spawns), grid.width * grid.height)
        start_points = {start.cell for start in world.start_points if start.map == spec.id}
        self.ai = MonsterAI(self.occupancy, self._routes, settings.monsters, expected)
        self.spawner = Spawner(
            self.occupancy,
            self.room,
            self.ai,
            self._timers,
            self._new_id,
            Random(f"{settings.world.seed}/{spec.id}"),
            start_points,
        )
        self.castle: list[CastleStructure] = []
        self._patrols: list[Patrol] = []
        self._patrol_ids: set[int] = set()
        self._add_castle_and_npcs(world)
        # A start map is whole from the first login. `MapRegistry.prepare` sees to a large one.
        self.spawner.populate(spawns, None if start_points else FIRST_VISIT_SPAWNS)

    def _add_castle_and_npcs(self, world: WorldDef) -> None:
        for spec in world.fortifications:
            cell = spec.place.cell
            taken = any(structure.cell == cell for structure in self.castle)
            if spec.place.map == self.id and self.occupancy.grid.contains(cell) and not taken:
                self.castle.append(CastleStructure(self._new_id(), spec, self.occupancy))
                self.room.gateways.update(self.castle[-1].passage)
        for npc in world.npcs:
            if npc.place.map == self.id:
                self._add_npc(npc)

    def _add_npc(self, npc: Npc) -> None:
        occupancy = self.occupancy
        if cell := self.room.vacant_near(npc.place.cell):
            look = Look(npc.race_image, npc.appearance, light=4 if npc.is_guard else 2)
            actor = Actor(self._new_id(), npc.name, look, "guards" if npc.is_guard else "npcs")
            occupancy.add(actor, cell, npc.facing % 8)
            if npc.waypoints:
                self._patrol_ids.add(actor.id)
                self._patrols.append(Patrol(actor, npc.waypoints, self._routes, self._patrol_ids))
            elif actor.group not in self.run_through:
                self.room.mark_fixed(cell)

    def _new_id(self) -> int:
        """Ids go round in order, so that one is not used again soon after its owner is gone."""
        for id in itertools.islice(self._ids, self._id_count):
            if id not in self.occupancy.by_id:
                return id
        raise Refused(f"map {self.id} holds {self._id_count} actors, which is the most")

    @property
    def is_idle(self) -> bool:
        """Whether a tick would do nothing."""
        has_work = self.occupancy.player_count or self._timers or self._routes
        return not has_work and self.ai.is_idle and self.spawner.is_idle

    def tick(self, now_ms: int, quota: TickQuota) -> None:
        self._timers.run_due(now_ms)
        self.spawner.tick(now_ms, quota)
        for patrol in self._patrols if self.occupancy.player_count else ():
            patrol.tick(now_ms, quota)
        self.ai.tick(now_ms, quota)
        quota.route_cells = self._routes.run(quota.route_cells)

    @contextmanager
    def _opening(self, cell: Cell, now_ms: int) -> Iterator[None]:
        """If this changes the terrain, monsters and patrols think again about where they can go."""
        revision = self.occupancy.grid.revision
        yield
        if self.occupancy.grid.revision != revision:
            self.ai.notice_opening(cell, now_ms)
            for patrol in self._patrols:
                patrol.notice_opening()

    # Players

    def add_player(
        self, player: PlayerSnapshot, cell: Cell, now_ms: int, *, at_login: bool
    ) -> Actor:
        id, name, look, facing = player
        self._emit(Entered(id, name, look, self.id, cell, facing, at_login, self.run_through))
        actor = Actor(id, name, look, "players")
        self.occupancy.add(actor, cell, facing)
        self.doors.tell_newcomer(id, cell)
        self.ai.wake_near(actor, now_ms)
        return actor

    def remove_player(self, actor: Actor) -> PlayerSnapshot:
        snapshot = PlayerSnapshot(actor.id, actor.name, actor.look, actor.facing)
        self.doors.forget(actor.id)
        self.occupancy.remove(actor)
        return snapshot

    def knock(self, player: Actor, cell: Cell, now_ms: int) -> None:
        """Opens the door on that cell, if there is one within the player's reach."""
        in_reach = chebyshev(player.cell, cell) <= self._rules.door_reach
        if in_reach and (door := self.occupancy.grid.door_at(cell)):
            with self._opening(cell, now_ms):
                self.doors.knock(door, cell, player.id, now_ms)

    def strike(self, player: Actor, direction: int, now_ms: int) -> None:
        """A blow at the cell ahead. Only monsters and the castle can be hurt."""
        occupancy, cell, damage = (
            self.occupancy,
            ahead(player.cell, direction),
            self._rules.hit_damage,
        )
        occupancy.show(player, UpdateKind.HIT, direction)
        victim = occupancy.occupant(cell) or next((s for s in self.castle if s.covers(cell)), None)
        if not isinstance(victim, Monster | CastleStructure):
            return
        victim.hp = max(victim.hp - damage, 0)
        viewers = tuple(occupancy.viewers_of(victim.cell))
        self._emit(
            Damaged(victim.id, victim.look, player.id, damage, victim.hp, victim.max_hp, viewers)
        )
        if isinstance(victim, CastleStructure):
            with self._opening(cell, now_ms):
                victim.show_damage()
        elif victim.hp:
            self.ai.provoke(victim, player, now_ms)
        else:
            self.spawner.kill(victim, now_ms)

    # What an operator can do. Each raises Refused if it cannot be done.

    def spawn_monster(self, kind: MonsterKind, near: Cell, target_id: int, now_ms: int) -> int:
        target = self.occupancy.by_id.get(target_id)
        if target_id and (target is None or target.group != "players"):
            raise Refused(f"there is no player {target_id} on map {self.id}")
        cell = self.room.vacant_near(near)
        if cell is None:
            raise Refused(f"there is no free cell near {near[0]},{near[1]} on map {self.id}")
        monster = self.spawner.add(kind, cell, now_ms)
        if target:
            self.ai.set_on(monster, target, now_ms)
        return monster.id

    def set_door(self, cell: Cell, now_ms: int, *, is_open: bool) -> None:
        door = self.occupancy.grid.door_at(cell)
        if door is None:
            raise Refused(f"there is no door at {cell[0]},{cell[1]} on map {self.id}")
        if is_open:
            with self._opening(cell, now_ms):
                self.doors.open(door, cell, now_ms, for_good=True)
        elif not self.doors.close(door):
            raise Refused("someone stands in the doorway")
        self.ai.drop_blocked_paths()

    def set_castle_gate(self, now_ms: int, *, is_open: bool) -> None:
        castle_gate = next((structure for structure in self.castle if structure.is_gate), None)
        if castle_gate is None:
            raise Refused(f"there is no castle gate on map {self.id}")
        if is_open:
            with self._opening(castle_gate.cell, now_ms):
                castle_gate.open()
        else:
            castle_gate.close()
        self.ai.drop_blocked_paths()
