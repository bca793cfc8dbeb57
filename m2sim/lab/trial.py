"""One run: a crowd of honest players and rounds of cheats, on one network profile."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.client.bots.behaviours import BotFactory
from m2sim.definitions import Place, WorldDef, step_times_ms
from m2sim.lab.cheats import CHEATS, HONEST
from m2sim.lab.cluster import SimulatedClient, SimulatedCluster
from m2sim.lab.invariants import Invariants
from m2sim.lab.network import Lag
from m2sim.lab.player import SimulatedPlayer
from m2sim.lab.tally import Tally
from m2sim.settings import Settings
from m2sim.settings.lab import Profile
from m2sim.world.commands import MOVES, Command, Refused, Relocate
from m2sim.world.events import Accused, Answered, Event, Verdict

HONEST_PLAYERS = 8
ROUND_MS = 150_000  # each round has one cheat of each kind, who stays until caught or it ends
RELOCATION_MS = 5000  # between relocations of some player
MEAN_HEALTHY_MS = 60_000  # between freezes, or overloads
SETTLE_ROUNDS = 4  # a login that has just begun takes two round trips
QUIET_MS = 2000
MAX_MAPS = 6


class Plan(NamedTuple):
    profile: Profile
    seed: int
    number: int
    rounds: int


class Outcome(NamedTuple):
    tallies: dict[str, Tally]  # by behaviour
    honest_kicks: list[str]
    broken: list[str]  # invariants


def run_trial(definition: WorldDef, settings: Settings, plan: Plan) -> Outcome:
    return _Trial(definition, settings, plan).run()


class _Trial:
    def __init__(self, definition: WorldDef, settings: Settings, plan: Plan) -> None:
        self._plan = plan
        self._random = Random(f"{plan.seed}/{plan.profile.name}/{plan.number}")
        self._cluster = SimulatedCluster(definition, settings, self._random)
        intervals_ms = step_times_ms(settings.movement, definition.rules)
        # Honest players keep the stock client's pace, unless the server invites a quicker one.
        # Cheats start from the quickest pace that is allowed.
        self._honest_ms = min(max(intervals_ms), STOCK_STEP_MS)
        self._cheat_ms = min(*intervals_ms, STOCK_STEP_MS)
        self._invariants = Invariants(self._cluster, min(intervals_ms))
        self._players: dict[
            str, tuple[str, SimulatedPlayer]
        ] = {}  # behaviour and character, by name
        self._honest_kicks: list[str] = []
        self._end_ms = plan.rounds * ROUND_MS
        self._hot_spots = _hot_spots(self._cluster)
        self._cluster.game.observers.append(self._observe)

    def run(self) -> Outcome:
        cluster, profile = self._cluster, self._plan.profile
        for number in range(HONEST_PLAYERS):
            behaviour = list(HONEST)[number % len(HONEST)]
            self._add(behaviour, HONEST[behaviour])
        self._relocate_someone()
        self._fault_later(cluster.gate.freeze, profile.gate_freeze_ms)
        self._fault_later(cluster.m2.freeze, profile.m2_freeze_ms)
        self._fault_later(cluster.link_up.overload, profile.m2_overload_ms)
        link = replace(profile, stall_ms=profile.link_lag_ms, ramp_ms=profile.link_lag_ms)
        link_lag = Lag(cluster.clock, self._random, link, cluster.link_up.pipe, cluster.link_down)
        for _ in range(self._plan.rounds):
            cheats = [self._add(*cheat) for cheat in CHEATS.items()]
            for _ in range(ROUND_MS // 1000):
                cluster.clock.run(1000)
                self._count_a_second()
            for cheat in cheats:
                cheat.leave()
        link_lag.stop()
        self._settle()
        tallies: dict[str, Tally] = defaultdict(Tally)
        for behaviour, character in self._players.values():
            tallies[behaviour].add(character.tally)
        return Outcome(dict(tallies), self._honest_kicks, self._invariants.broken)

    def _add(self, behaviour: str, factory: BotFactory) -> SimulatedPlayer:
        name, profile = f"{behaviour}-{len(self._players)}", self._plan.profile
        step_ms = self._honest_ms if behaviour in HONEST else self._cheat_ms
        character = SimulatedPlayer(
            self._cluster, self._invariants, profile, name, factory, step_ms
        )
        self._players[name] = behaviour, character
        return character

    def _count_a_second(self) -> None:
        for player in self._cluster.world.query.players():
            self._players[player.name][1].tally.played_ms += 1000

    def _observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Answered) and event.verb in MOVES:
                character = self._players[event.name][1]
                character.tally.moves += 1
                if event.verdict is Verdict.ACCEPTED:
                    character.odometer.step(now_ms)
                else:
                    character.tally.rollbacks += 1
            elif isinstance(event, Accused):
                character, proof = self._players[event.evidence.player][1], event.evidence
                if character.is_honest:
                    self._honest_kicks.append(f"at {now_ms} ms: {proof.player}: {proof.rule}")
                character.accused(now_ms)

    def _relocate_someone(self) -> None:
        def relocate(now_ms: int) -> None:
            if players := [player.id for player in cluster.world.query.players()]:
                map_id, (x, y) = self._random.choice(self._hot_spots)
                with contextlib.suppress(Refused):
                    cluster.submit(Relocate(self._random.choice(players), map_id, x + 1, y))

        cluster = self._cluster
        if cluster.clock.now_ms < self._end_ms:
            cluster.m2.call(relocate)
            cluster.clock.after(RELOCATION_MS, self._relocate_someone)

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
        cluster, characters = self._cluster, [character for _, character in self._players.values()]
        for character in characters:
            character.rest()
        clients = [character.client for character in characters]
        for _ in range(SETTLE_ROUNDS):
            self._drain(clients)
        cluster.m2.is_ticking = False
        self._drain(clients)
        for character in characters:
            if character.client.is_connected and character.client.state.is_playing:
                self._invariants.check_agreement(character.client)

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


def _hot_spots(cluster: SimulatedCluster) -> list[Place]:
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
    return [random.choice(places) for places in kinds.values() if places]
