"""One run: a crowd of honest players and rounds of cheats, on one network and against one host."""

import logging
from collections import defaultdict
from itertools import cycle, islice
from typing import NamedTuple

from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.client.bots.behaviours import BotFactory
from m2sim.lab.host import Experiment
from m2sim.lab.plans import ROUND_MS, Plan
from m2sim.lab.player import SimulatedPlayer
from m2sim.lab.referee import MAX_REPORTED, Accusation, Tally


class TrialResult(NamedTuple):
    tallies: dict[str, Tally]  # by behaviour
    false_accusations: list[tuple[int, Accusation]]  # the first few, with their times
    broken: list[str]  # invariants
    longest_delay_ms: int  # that the network gave an honest player's data


def run_trial(experiment: Experiment, plan: Plan) -> TrialResult:
    logging.disable(logging.WARNING)  # every simulated fault and offence would be logged
    try:
        return _Trial(experiment, plan).run()
    finally:
        logging.disable(logging.NOTSET)


class _Trial:
    def __init__(self, experiment: Experiment, plan: Plan) -> None:
        self._plan = plan
        self._honest, self._cheats = experiment.behaviours()
        self._host = experiment.host(experiment, plan)
        self._host.referee.on_accusation = self._on_accused
        self._clock = self._host.site.clock
        self._players: dict[str, SimulatedPlayer] = {}  # by name
        self._behaviours: dict[str, str] = {}  # by the player's name
        self._false_accusations: list[tuple[int, Accusation]] = []

    def run(self) -> TrialResult:
        host, players = self._host, self._players.values()
        # Honest players keep the stock client's pace, unless the server invites a quicker one.
        # Cheats start from the quickest pace that is allowed.
        honest_step_ms = min(max(host.step_times_ms), STOCK_STEP_MS)
        cheat_step_ms = min(*host.step_times_ms, STOCK_STEP_MS)
        honest = [self._add(it, self._honest[it], honest_step_ms) for it in self._honest_line_up()]
        for number in range(self._plan.rounds):
            joining = self._cheats.items() if number < host.cheat_rounds else ()
            cheats = [self._add(*cheat, cheat_step_ms) for cheat in joining]
            for _ in range(ROUND_MS // 1000):
                self._clock.run(1000)
                for player in honest + cheats:
                    player.count_a_second()
            for cheat in cheats:
                cheat.leave()
        for player in honest:
            player.rest()
        host.finish([player.client for player in players])
        tallies: dict[str, Tally] = defaultdict(Tally)
        for player in players:
            tallies[self._behaviours[player.name]].add(player.tally)
        delay_ms = max(player.longest_delay_ms for player in honest)
        return TrialResult(dict(tallies), self._false_accusations, host.referee.broken, delay_ms)

    def _honest_line_up(self) -> list[str]:
        """One of each loner, and the other behaviours in equal shares."""
        loners = self._host.loners
        others = [behaviour for behaviour in self._honest if behaviour not in loners]
        return [*islice(cycle(others), max(self._plan.players - len(loners), len(others))), *loners]

    def _add(self, behaviour: str, factory: BotFactory, step_ms: int) -> SimulatedPlayer:
        # A user's class may have a name that no character could.
        stem = behaviour[: self._host.name_letters] if behaviour.isascii() else "own"
        name = self._host.names.get(behaviour, f"{stem}-{len(self._players)}")
        profile = self._host.profile_of(behaviour)
        self._behaviours[name] = behaviour
        self._players[name] = SimulatedPlayer(self._host, profile, name, factory, step_ms)
        return self._players[name]

    def _on_accused(self, accusation: Accusation) -> None:
        player = self._players[accusation.player]
        if player.tally.is_honest and len(self._false_accusations) < MAX_REPORTED:
            self._false_accusations.append((self._clock.now_ms, accusation))
        player.accused()
