"""What a trial needs from a host of the speed rule, and what the host is given."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from random import Random
from typing import ClassVar, NamedTuple

from m2sim.client.bots.behaviours import BotFactory
from m2sim.definitions import WorldDef
from m2sim.errors import UserError
from m2sim.lab.behaviour import BehaviourFile, UserBot
from m2sim.lab.honest import HONEST, HOPPER
from m2sim.lab.plans import ROUND_MS, ROUNDS_PER_TRIAL, Plan
from m2sim.lab.referee import Referee
from m2sim.lab.site import SimulatedClient, Site
from m2sim.settings.lab import Profile
from m2sim.settings.model import Settings

MEAN_HEALTHY_MS = 60_000  # between freezes, or overloads
SHORTEST_FAULT_MS = 200


class Experiment(NamedTuple):
    """What all the trials of a study share."""

    host: type["Host"]
    world: WorldDef | None  # None for a host that has no maps
    settings: Settings
    behaviour_files: Sequence[BehaviourFile] = ()

    def behaviours(self) -> tuple[dict[str, BotFactory], dict[str, BotFactory]]:
        """The honest ones and the cheats, by name."""
        honest, cheats = dict(self.host.honest), dict(self.host.cheats)
        for file in self.behaviour_files:
            for name, kind in file.load().items():
                if name in honest or name in cheats:
                    raise UserError(f"{file.path}: there is already a behaviour {name}.")
                (honest if kind.is_honest else cheats)[name] = partial(UserBot, kind, file.path)
        return honest, cheats


class Host:
    """One trial's server side. It tells its `referee` of each move and each accusation."""

    modes: ClassVar[Sequence[str]] = ("",)  # trials take them in turn
    honest: ClassVar[Mapping[str, BotFactory]] = HONEST
    loners: ClassVar[Sequence[str]] = (HOPPER,)  # honest behaviours that one player has
    names: ClassVar[Mapping[str, str]] = {}  # by behaviour, where a player's name matters
    name_letters: ClassVar = 16  # of the behaviour, in other names
    cheats: ClassVar[Mapping[str, BotFactory]]
    cheat_rounds: ClassVar = ROUNDS_PER_TRIAL  # cheats join in so many of a trial's rounds
    cheats_stay_ms: ClassVar = 0  # after they are first accused
    ignored_settings: ClassVar[Sequence[str]]  # keys, or whole sections

    site: Site
    referee: Referee
    step_times_ms: Sequence[int]  # that it allows for each kind of step

    def __init__(self, experiment: Experiment, plan: Plan) -> None:
        self._plan = plan
        self._random = Random(f"{plan.seed}/{plan.profile.name}/{plan.number}")
        self._end_ms = plan.rounds * ROUND_MS

    def profile_of(self, behaviour: str) -> Profile:
        return self._plan.profile

    def welcome(self, client: SimulatedClient) -> None:
        """A player has dialled for the first time, and their login is still on its way."""

    def finish(self, clients: Sequence[SimulatedClient]) -> None:
        """The rounds are over and the players rest. Make any last checks."""

    def _repeat_fault(
        self, fault: Callable[[int], None], longest_ms: int, wait_ms: int = 0
    ) -> None:
        """Call `fault(duration_ms)` now and then."""

        def begin() -> None:
            # Short ones are as likely as long ones, and none outlasts the trial.
            scale = (longest_ms / SHORTEST_FAULT_MS) ** self._random.random()
            duration_ms = min(int(SHORTEST_FAULT_MS * scale), left_ms)
            fault(duration_ms)
            self._repeat_fault(fault, longest_ms, duration_ms)

        wait_ms += int(self._random.expovariate(1 / MEAN_HEALTHY_MS)) + 1
        left_ms = self._end_ms - self.site.clock.now_ms - wait_ms
        if longest_ms and left_ms > 0:
            self.site.clock.after(wait_ms, begin)
