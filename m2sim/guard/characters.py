"""What the guard keeps of each character, for longer than a connection."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field

from m2sim.anticheat.budget import FullBudget
from m2sim.guard.actions import Action
from m2sim.guard.offences import Outcome, Reason
from m2sim.settings.rules import AnticheatSettings

MAX_CHARACTERS = 20_000  # beyond it, the one whose login is oldest is forgotten
KEPT_ACTIONS = 64
KEPT_ACTIONS_OFFLINE = 8


@dataclass(slots=True)
class Tally:
    """What `pace` and `kick` did to a character, or would have done."""

    early: int = 0  # actions
    longest_wait_ms: int = 0
    offences: int = 0


@dataclass(slots=True)
class Cover:
    """While it lasts, another such offence is a repeat."""

    until_ms: int
    next_look_ms: int  # at whether it has become worse
    worse_speed: float


@dataclass(slots=True)
class Character:
    budget: FullBudget
    name: str = ""
    account: str = ""
    address: str = ""  # the latest
    recent: deque[Action] = field(default_factory=lambda: deque(maxlen=KEPT_ACTIONS))
    covers: dict[tuple[Reason, Outcome], Cover] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)  # by "mode" and "attack_mode"

    def tally(self, setting: str) -> Tally:
        return self.tallies.setdefault(setting, Tally())

    def leave(self) -> None:
        while len(self.recent) > KEPT_ACTIONS_OFFLINE:
            self.recent.popleft()


class Characters(OrderedDict[bytes, Character]):
    """Those that the server has confirmed, by `character_key`."""

    def enter(self, key: bytes, rules: AnticheatSettings, now_ms: int) -> Character:
        character = self[key] = self.get(key) or Character(FullBudget(rules, now_ms))
        self.move_to_end(key)
        character.budget.follow(rules)
        if len(self) > MAX_CHARACTERS:
            self.popitem(last=False)
        return character
