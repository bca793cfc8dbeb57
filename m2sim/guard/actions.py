"""What a client can do that takes time, and the least time that the stock client needs for each."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.protocol import CM
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.messages import HEADER

MOVES, BLOWS, SPELLS, ANIMATED = range(4)  # the clocks, in the order of `FullBudget.clocks`

Cell = tuple[int, int]
Verdict = Literal["waiting", "passed", "held", "refused"]


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    verb: str
    clock: int | None  # its own, besides that of all animated actions
    least_ms: int  # of its animation
    cells: int = 0


HORSE_RUN = Kind("horse run", MOVES, STOCK_STEP_MS, 3)
SPELL = Kind("spell", SPELLS, 540)  # known only to be about 600 ms, so we take a tenth off
WARRIOR_SKILL = Kind("skill", SPELLS, 0)
_BLOWS = CM.HIT, CM.POWERHIT, CM.LONGHIT, CM.WIDEHIT, CM.FIREHIT, CM.CRSHIT, CM.TWINHIT

KINDS: dict[int, Kind] = {
    CM.WALK: Kind("walk", MOVES, STOCK_STEP_MS, 1),
    CM.RUN: Kind("run", MOVES, STOCK_STEP_MS, 2),
    CM.HORSERUN: HORSE_RUN,
    CM.TURN: Kind("turn", None, 800),
    CM.SITDOWN: Kind("sit", None, 600),
    **dict.fromkeys(_BLOWS, Kind("blow", BLOWS, 510)),
    CM.HEAVYHIT: Kind("blow", BLOWS, 540),
    CM.BIGHIT: Kind("blow", BLOWS, 560),
    CM.SPELL: SPELL,
}
LONGEST_ANIMATION_MS = max(kind.least_ms for kind in KINDS.values())


class Action(Struct, eq=False, gc=False):
    kind: Kind
    dialect: Dialect
    header: bytes  # still encoded, since few are ever looked at
    arrived_ms: int
    # The judge fills in the rest. A lead below 0 is credit.
    cost_ms: int = 0  # on its own clock
    lead_ms: int = 0
    animated_ms: int = 0  # its cost on the clock of all animated actions
    animated_lead_ms: int = 0
    verdict: Verdict = "waiting"

    def fields(self) -> tuple[int, ...]:
        """Recog, ident, param, tag and series. All are 0 if the header is broken."""
        return HEADER.unpack(self.dialect.decode(self.header).ljust(HEADER.size, b"\0"))

    def cell(self) -> Cell:
        recog = self.fields()[0]
        return recog & 0xFFFF, recog >> 16 & 0xFFFF

    def steps_from(self, cell: Cell) -> bool:
        """Whether this move, made from there, ends on the cell that it asks for."""
        x, y = self.cell()
        return {abs(x - cell[0]), abs(y - cell[1])} - {0} == {self.kind.cells}

    def is_warrior_skill(self) -> bool:
        """It is sent as a spell, with a facing in place of a cell and no target."""
        recog, _, param, _, series = self.fields()
        return 0 <= recog < 8 and not param and not series
