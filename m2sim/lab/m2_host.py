"""Our own M2 behind its gate, as the lab's host."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from m2sim.definitions import Place, step_times_ms
from m2sim.lab.cheats import MAP_CHEATS, SPEED_CHEATS
from m2sim.lab.cluster import TICK_SETTINGS, SimulatedCluster
from m2sim.lab.honest import Hopper
from m2sim.lab.host import Experiment, Host
from m2sim.lab.invariants import Invariants
from m2sim.lab.network import Lag
from m2sim.lab.plans import Plan
from m2sim.lab.profiles import link_of
from m2sim.lab.site import SimulatedClient
from m2sim.world.commands import Refused, Relocate

M2_TURN_MS = 100  # it reads its link and ticks so often, so that moves come in batches
RELOCATION_MS = 40_000  # for each honest player, someone is relocated once in this time
PLAYERS_PER_HOT_SPOT = 2
SETTLE_ROUNDS = 4  # a login that has just begun takes two round trips
QUIET_MS = 2000
MAX_MAPS = 6


class M2Host(Host):
    cheats = SPEED_CHEATS | MAP_CHEATS
    ignored_settings = (*TICK_SETTINGS, "console", "guard", "log", "login", "storage")

    site: SimulatedCluster
    referee: Invariants

    def __init__(self, experiment: Experiment, plan: Plan) -> None:
        super().__init__(experiment, plan)
        world, settings = experiment.world, experiment.settings
        assert world
        self.site = site = SimulatedCluster(world, settings, self._random, M2_TURN_MS)
        self.step_times_ms = step_times_ms(settings.movement, world.rules)
        self.referee = Invariants(site, min(self.step_times_ms))
        site.link_up.pipe.read_every_ms = M2_TURN_MS
        self._hot_spots = _hot_spots(site, plan.players // PLAYERS_PER_HOT_SPOT)
        self._hoppers: set[str] = set()
        self._relocate_later()
        profile = plan.profile
        self._repeat_fault(site.gate.freeze, profile.gate_freeze_ms)
        self._repeat_fault(site.m2.freeze, profile.m2_freeze_ms)
        self._repeat_fault(site.link_up.overload, profile.m2_overload_ms)
        self._link_lag = Lag(
            site.clock, self._random, link_of(profile), site.link_up.pipe, site.link_down
        )

    def welcome(self, client: SimulatedClient) -> None:
        """A hopper starts beyond a portal, and is never relocated."""
        portals = self.site.client_maps.portals[self.site.world.definition.start_points[0].map]
        if portals and isinstance(client.bot, Hopper):
            self._hoppers.add(client.name)
            landing = self._random.choice([*portals.values()])
            self.site.directory.remember(client.name, landing)

    def finish(self, clients: Sequence[SimulatedClient]) -> None:
        """Stop all faults, let everything arrive, and compare both ends."""
        self._link_lag.stop()
        for _ in range(SETTLE_ROUNDS):
            self._drain(clients)
        self.site.m2.is_ticking = False
        self._drain(clients)
        for client in clients:
            if client.is_connected and client.state.is_playing:
                self.referee.check_agreement(client)

    def _relocate_later(self) -> None:
        wait_ms = RELOCATION_MS // self._plan.players
        if self.site.clock.now_ms + wait_ms < self._end_ms:
            self.site.clock.after(wait_ms, self.site.m2.call, self._relocate_someone)

    def _relocate_someone(self, now_ms: int) -> None:
        players = self.site.world.query.players()
        if ids := [player.id for player in players if player.name not in self._hoppers]:
            map_id, (x, y) = self._random.choice(self._hot_spots)
            with contextlib.suppress(Refused):
                self.site.submit(Relocate(self._random.choice(ids), map_id, x + 1, y))
        self._relocate_later()

    def _drain(self, clients: Sequence[SimulatedClient]) -> None:
        """Run until all that is in flight has reached M2, and then all that M2 has sent."""
        site, clock = self.site, self.site.clock
        hops = (
            [client.up for client in clients],
            [site.link_up.pipe],
            [site.link_down],
            [client.down for client in clients],
        )
        for pipes in hops:
            clock.run(max(0, *(pipe.empty_at_ms - clock.now_ms for pipe in pipes)))
            while site.link_up.is_behind:
                clock.run(QUIET_MS)
        clock.run(QUIET_MS)


def _hot_spots(cluster: SimulatedCluster, count: int) -> list[Place]:
    """A few places beside doors, portals and slow ground. Few, so that crowds form there."""
    world, random = cluster.world.definition, cluster.random
    map_ids = [world.start_points[0].map]
    for map_id in map_ids:
        linked = (target.map for target in cluster.client_maps.portals[map_id].values())
        map_ids += [m for m in dict.fromkeys(linked) if m not in map_ids][: MAX_MAPS - len(map_ids)]
    kinds: dict[str, list[Place]] = defaultdict(list, start=list(world.start_points))
    for map_id in map_ids:
        kinds["portal"] += [Place(map_id, cell) for cell in cluster.client_maps.portals[map_id]]
        if grid := cluster.client_maps.grid(map_id):
            for kind, mask in (("door", grid.door_numbers > 0), ("slow", grid.slow)):
                cells = np.argwhere(mask & ~grid.blocked).tolist()
                kinds[kind] += [Place(map_id, (x, y)) for y, x in cells]
    found = [places for places in kinds.values() if places]
    return [random.choice(places) for places in islice(cycle(found), max(count, len(found)))]
