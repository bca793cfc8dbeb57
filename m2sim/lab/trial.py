"""One run: a crowd of honest players and rounds of cheats, on one network profile."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

import numpy as np

from m2sim.anticheat.evidence import Evidence
from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.client.bots.behaviours import BotFactory
from m2sim.definitions import Place, WorldDef, step_times_ms
from m2sim.errors import UserError
from m2sim.lab.behaviour import BehaviourFile
from m2sim.lab.cheats import CHEATS, HONEST
from m2sim.lab.cluster import SimulatedClient, SimulatedCluster
from m2sim.lab.invariants import MAX_REPORTED, Invariants
from m2sim.lab.network import Lag
from m2sim.lab.player import SimulatedPlayer
from m2sim.lab.tally import Tally
from m2sim.settings import Settings
from m2sim.settings.lab import Profile
from m2sim.world.commands import MOVES, Command, Refused, Relocate
from m2sim.world.events import Accused, Answered, Event, Verdict

ROUND_MS = 150_000  # each round has one cheat of each kind, who stays until caught or it ends
M2_TURN_MS = 100  # it reads its link and ticks so often, so that moves come in batches
RELOCATION_MS = 40_000  # for each honest player, someone is relocated once in this time
PLAYERS_PER_HOT_SPOT = 2
MEAN_HEALTHY_MS = 60_000  # between freezes, or overloads
SETTLE_ROUNDS = 4  # a login that has just begun takes two round trips
QUIET_MS = 2000
MAX_MAPS = 6


class Experiment(NamedTuple):
    """What all the trials of a study share."""

    world: WorldDef
    settings: Settings
    behaviour_files: Sequence[BehaviourFile] = ()

    def behaviours(self) -> tuple[dict[str, BotFactory], dict[str, BotFactory]]:
        """The honest ones and the cheats, by name."""
        honest, cheats = dict(HONEST), dict(CHEATS)
        for file in self.behaviour_files:
            for kind in file.load():
                if kind.name in honest or kind.name in cheats:
                    raise UserError(f"{file.path}: there is already a behaviour {kind.name}.")
                (honest if kind.behaviour.is_honest else cheats)[kind.name] = kind
        return honest, cheats


class Plan(NamedTuple):
    profile: Profile
    seed: int
    number: int
    rounds: int
    players: int  # honest ones


class Outcome(NamedTuple):
    tallies: dict[str, Tally]  # by behaviour
    honest_kicks: list[Evidence]  # the first few
    broken: list[str]  # invariants


def run_trial(experiment: Experiment, plan: Plan) -> Outcome:
    with contextlib.ExitStack() as levels:
        for logger in map(logging.getLogger, ("m2sim", "gate")):
            levels.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)  # every simulated fault would be logged
        return _Trial(experiment, plan).run()


class _Trial:
    def __init__(self, experiment: Experiment, plan: Plan) -> None:
        definition, settings, _ = experiment
        self._plan = plan
        self._honest, self._cheats = experiment.behaviours()
        self._random = Random(f"{plan.seed}/{plan.profile.name}/{plan.number}")
        self._cluster = SimulatedCluster(definition, settings, self._random, M2_TURN_MS)
        self._cluster.link_up.pipe.read_every_ms = M2_TURN_MS
        intervals_ms = step_times_ms(settings.movement, definition.rules)
        # Honest players keep the stock client's pace, unless the server invites a quicker one.
        # Cheats start from the quickest pace that is allowed.
        self._honest_ms = min(max(intervals_ms), STOCK_STEP_MS)
        self._cheat_ms = min(*intervals_ms, STOCK_STEP_MS)
        self._invariants = Invariants(self._cluster, min(intervals_ms))
        self._players: dict[str, SimulatedPlayer] = {}  # by name
        self._behaviours: dict[str, str] = {}  # by the player's name
        self._honest_kicks: list[Evidence] = []
        self._end_ms = plan.rounds * ROUND_MS
        self._hot_spots = _hot_spots(self._cluster, plan.players // PLAYERS_PER_HOT_SPOT)
        self._cluster.game.observers.append(self._observe)

    def run(self) -> Outcome:
        cluster, profile = self._cluster, self._plan.profile
        honest_count = max(self._plan.players, len(self._honest))
        for behaviour, factory in islice(cycle(self._honest.items()), honest_count):
            self._add(behaviour, factory, self._honest_ms)
        self._relocate_someone()
        self._fault_later(cluster.gate.freeze, profile.gate_freeze_ms)
        self._fault_later(cluster.m2.freeze, profile.m2_freeze_ms)
        self._fault_later(cluster.link_up.overload, profile.m2_overload_ms)
        link = replace(profile, stall_ms=profile.link_lag_ms, ramp_ms=profile.link_lag_ms)
        link_lag = Lag(cluster.clock, self._random, link, cluster.link_up.pipe, cluster.link_down)
        for _ in range(self._plan.rounds):
            cheats = [self._add(*cheat, self._cheat_ms) for cheat in self._cheats.items()]
            for _ in range(ROUND_MS // 1000):
                cluster.clock.run(1000)
                self._count_a_second()
            for cheat in cheats:
                cheat.leave()
        link_lag.stop()
        self._settle()
        tallies: dict[str, Tally] = {}
        for name, player in self._players.items():
            tallies.setdefault(self._behaviours[name], Tally(player.is_honest)).add(player.tally)
        return Outcome(tallies, self._honest_kicks, self._invariants.broken)

    def _add(self, behaviour: str, factory: BotFactory, step_ms: int) -> SimulatedPlayer:
        # A user's class may have a name that no character could.
        name = f"{behaviour[:16] if behaviour.isascii() else 'own'}-{len(self._players)}"
        self._behaviours[name] = behaviour
        self._players[name] = SimulatedPlayer(
            self._cluster, self._invariants, self._plan.profile, name, factory, step_ms
        )
        return self._players[name]

    def _count_a_second(self) -> None:
        for player in self._cluster.world.query.players():
            self._players[player.name].tally.played_ms += 1000

    def _observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Answered) and event.verb in MOVES:
                player = self._players[event.name]
                player.tally.moves += 1
                if event.verdict is Verdict.ACCEPTED:
                    player.odometer.step(now_ms)
                else:
                    player.tally.rollbacks += 1
            elif isinstance(event, Accused):
                player, proof = self._players[event.evidence.player], event.evidence
                if player.is_honest and len(self._honest_kicks) < MAX_REPORTED:
                    self._honest_kicks.append(proof)
                player.accused(now_ms, kicked=proof.kicked)

    def _relocate_someone(self) -> None:
        def relocate(now_ms: int) -> None:
            if players := [player.id for player in cluster.world.query.players()]:
                map_id, (x, y) = self._random.choice(self._hot_spots)
                with contextlib.suppress(Refused):
                    cluster.submit(Relocate(self._random.choice(players), map_id, x + 1, y))

        cluster = self._cluster
        if cluster.clock.now_ms < self._end_ms:
            cluster.m2.call(relocate)
            cluster.clock.after(RELOCATION_MS // self._plan.players, self._relocate_someone)

    def _fault_later(self, fault: Callable[[int], None], longest_ms: int, wait_ms: int = 0) -> None:
        def begin() -> None:
            # Short ones are as likely as long ones, and none outlasts the trial.
            duration_ms = min(int(200 * (longest_ms / 200) ** self._random.random()), left_ms)
            fault(duration_ms)
            self._fault_later(fault, longest_ms, duration_ms)

        wait_ms += int(self._random.expovariate(1 / MEAN_HEALTHY_MS)) + 1
        left_ms = self._end_ms - self._cluster.clock.now_ms - wait_ms
        if longest_ms and left_ms > 0:
            self._cluster.clock.after(wait_ms, begin)

    def _settle(self) -> None:
        """Stop all faults and actions, let everything arrive, and compare both ends."""
        cluster, players = self._cluster, self._players.values()
        for player in players:
            player.rest()
        clients = [player.client for player in players]
        for _ in range(SETTLE_ROUNDS):
            self._drain(clients)
        cluster.m2.is_ticking = False
        self._drain(clients)
        for player in players:
            if player.client.is_connected and player.client.state.is_playing:
                self._invariants.check_agreement(player.client)

    def _drain(self, clients: Sequence[SimulatedClient]) -> None:
        """Run until all that is in flight has reached M2, and then all that M2 has sent."""
        cluster, clock = self._cluster, self._cluster.clock
        hops = (
            [client.up for client in clients],
            [cluster.link_up.pipe],
            [cluster.link_down],
            [client.down for client in clients],
        )
        for pipes in hops:
            clock.run(max(0, *(pipe.empty_at_ms - clock.now_ms for pipe in pipes)))
            while cluster.link_up.is_behind:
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
