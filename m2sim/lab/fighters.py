"""The honest players that the lab sets before the guard, which times blows and spells too.

A fighter is the stock client in the hands of somebody who never wastes a millisecond. One
animation runs at a time, each action waits for an ack, and any ack ends the wait. A refusal cuts
the animation short, whichever action it was meant for.
"""

import math
from random import Random

from m2sim.client.bots.behaviours import STOCK_LOCK_MS, STOCK_PAUSE_MS, BotFactory
from m2sim.client.state import MAX_FRAME_BYTES, ClientState
from m2sim.lab.honest import HOPPER, Hopper, Stock, Wanderer
from m2sim.lab.site import WireBot
from m2sim.lab.stock import ANIMATIONS_MS, BLOWS_MS, CHARGE, CONFIG_RECORD, Fitness
from m2sim.protocol import CLASSIC, CM, SM, FrameReader, Message

VICTIM, VICTIM_NAME = "victim", "無名"
HELD_BUTTON_MS = 50
CHARGE_MS = 3000
SPELL_EXTRA_MS = 200
BOUT_MS = 1000, 40_000
STRUCK_MS = 240, 600

_BLOWS = tuple(BLOWS_MS)
_SKILLS = 12, 25, 26, CHARGE
_FIREBALL = 1


class Walker(Wanderer):
    """Only moves, by the clock."""

    def _act_on_the_spot(self) -> None:
        self.wander()


class Victim(Walker):
    """The player whom cheats try to turn the guard against. Their own network is perfect."""

    idle_share = 0


class Fighter(Stock, WireBot):
    """Plays in bouts. A bout is a few deeds, and it does the first of them that is allowed."""

    bouts: tuple[tuple[str, ...], ...] = (("move",),) * 5 + (("blow",), ("turn",), ("butcher",))
    skill_share = 0.0  # of the chances to use a warrior skill

    def __init__(self, state: ClientState, random: Random, step_ms: float) -> None:
        super().__init__(state, random, step_ms)
        self._reader = FrameReader(MAX_FRAME_BYTES)
        self._fitness = Fitness()
        self._bout: tuple[str, ...] = ()
        self._bout_ends_ms = self._next_skill_ms = self._next_charge_ms = 0.0
        self._blow_at_ms = self._spell_at_ms = self._refused_at_ms = self._turn_at_ms = -math.inf

    def hear(self, data: bytes, now_ms: float) -> None:
        for payload in self._reader.feed(data):
            if payload.startswith(b"+GOOD"):
                self._unlock_ms = 0
            elif payload.startswith(b"+FAIL"):
                self._unlock_ms, self._due_ms, self._refused_at_ms = 0, now_ms, now_ms
            elif payload[:1] not in b"+" and payload != b"=DIG":
                self._hear_message(payload, now_ms)

    def _hear_message(self, payload: bytes, now_ms: float) -> None:
        match CLASSIC.unpack(payload):
            case Message(SM.SERVERCONFIG, body=body):
                spell_ms, hit_ms, each_ms = CONFIG_RECORD.unpack(
                    CLASSIC.decode(CLASSIC.decode(body))
                )
                self._fitness = Fitness(spell_ms, hit_ms, each_ms, *self._fitness[3:])
            case Message(SM.ABILITY, body=body):
                level = int.from_bytes(CLASSIC.decode(body)[:2], "little")
                self._fitness = self._fitness._replace(level=level)
            case Message(SM.CHARSTATUSCHANGED, self.state.id, series=speed):
                self._fitness = self._fitness._replace(speed=speed)
            case Message(SM.STRUCK, self.state.id):
                self._due_ms = max(self._due_ms, now_ms) + self.random.randint(*STRUCK_MS)

    def poll(self, now_ms: float) -> float:
        if now_ms >= self._bout_ends_ms:
            self._bout = self.random.choice(self.bouts)
            self._bout_ends_ms = now_ms + self.random.randint(*BOUT_MS)
        if now_ms >= self._free_ms():
            deed = next((it for it in self._bout if now_ms >= self._allowed_ms(it)), None)
            if deed:
                self._due_ms = now_ms + self._do(deed, now_ms)
                self._unlock_ms = now_ms + STOCK_LOCK_MS
        wake_ms = max(self._free_ms(), min(map(self._allowed_ms, self._bout)))
        return min(wake_ms, self._try_skill(now_ms)) if self.skill_share else wake_ms

    def _free_ms(self) -> float:
        return max(self._due_ms, self._unlock_ms)

    def _allowed_ms(self, deed: str) -> float:
        match deed:
            case "move":
                return self._refused_at_ms + STOCK_PAUSE_MS
            case "blow":
                return self._blow_at_ms + self._fitness.blow_ms()
            case "spell":
                return self._spell_at_ms + self._fitness.spell_ms + SPELL_EXTRA_MS
        return self._turn_at_ms + HELD_BUTTON_MS

    def _do(self, deed: str, now_ms: float) -> float:
        """Returns how long the animation lasts."""
        state = self.state
        match deed:
            case "move":
                self.wander()
                return self.step_ms
            case "spell":
                self._spell_at_ms, kind = now_ms, CM.SPELL
                state.act(kind, (100, 100), _FIREBALL)
                return ANIMATIONS_MS[kind]
            case "blow":
                self._blow_at_ms, blow = now_ms, self.random.choice(_BLOWS)
                state.act(blow, state.cell, self._heading)
                return ANIMATIONS_MS[blow]
            case "butcher":
                state.send(Message(CM.BUTCH))
        self._turn_at_ms, kind = now_ms, CM.TURN if deed == "turn" else CM.SITDOWN
        state.act(kind, state.cell, self.random.randrange(8))
        return ANIMATIONS_MS[kind]

    def _try_skill(self, now_ms: float) -> float:
        """A skill waits for no ack and no animation. Returns the time of the next chance."""
        if now_ms >= self._next_skill_ms:
            self._next_skill_ms = now_ms + self._fitness.spell_ms
            skill = self.random.choice(_SKILLS)
            is_allowed = skill != CHARGE or now_ms >= self._next_charge_ms
            if is_allowed and self.random.random() < self.skill_share:
                if skill == CHARGE:
                    self._next_charge_ms = now_ms + CHARGE_MS
                self.state.act(CM.SPELL, (self._heading, 0), skill)
                self._unlock_ms = now_ms + STOCK_LOCK_MS
        return self._next_skill_ms


class Warrior(Fighter):
    bouts = ("blow",), ("blow",), ("blow", "move"), ("blow", "turn"), ("turn",), ("butcher",)

    def __init__(self, state: ClientState, random: Random, step_ms: float) -> None:
        super().__init__(state, random, step_ms)
        self.skill_share = random.choice((0, 0.1, 1))


class Wizard(Fighter):
    bouts = ("spell",), ("spell", "move"), ("spell", "blow", "move"), ("spell", "turn")


HONEST_AT_GUARD: dict[str, BotFactory] = {
    "stock": Fighter,
    "warrior": Warrior,
    "wizard": Wizard,
    "by_the_clock": Walker,
    HOPPER: Hopper,
    VICTIM: Victim,
}
