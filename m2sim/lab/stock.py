"""The times that the stock client keeps between its actions. The guard has its own table."""

from struct import Struct
from typing import NamedTuple

from m2sim.protocol import CM

MOVES = frozenset((CM.WALK, CM.RUN, CM.HORSERUN))
LIGHT_BLOW_MS, TURN_MS = 510, 800
SPELL_MS = 540  # known only to be about 600, so honest wizards here are a tenth quicker
BLOWS_MS: dict[int, int] = {
    **dict.fromkeys((CM.HIT, CM.POWERHIT, CM.LONGHIT, CM.WIDEHIT, CM.FIREHIT), LIGHT_BLOW_MS),
    **dict.fromkeys((CM.CRSHIT, CM.TWINHIT), LIGHT_BLOW_MS),
    CM.HEAVYHIT: 540,
    CM.BIGHIT: 560,
}
ANIMATIONS_MS = BLOWS_MS | dict.fromkeys((*MOVES, CM.SITDOWN), 600)
ANIMATIONS_MS |= {CM.TURN: TURN_MS, CM.SPELL: SPELL_MS}
CHARGE = 27  # the number of the warrior skill that moves its user

CONFIG_RECORD = Struct("<6xHH2xB11x")  # of SM_SERVERCONFIG: the first three fields of Fitness


class Fitness(NamedTuple):
    """What the server tells a client about its pace in a fight, or else what the client assumes."""

    spell_ms: int = 500
    hit_ms: int = 1400
    ms_per_speed: int = 60
    level: int = 0
    speed: int = 0

    def blow_ms(self) -> int:
        """From one blow to the next. A refusal can make that less than the animation."""
        saved_ms = min(800, min(370, 14 * self.level) + self.speed * self.ms_per_speed)
        return self.hit_ms - saved_ms
