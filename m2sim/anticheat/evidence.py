"""What is kept about an offence, so that anyone can see why it was one."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

SKETCH_LEGEND = "P player  X asked for  # wall  D closed door  ~ slow  o someone else  > portal"


class PastAction(NamedTuple):
    arrived_ms: int
    verb: str
    x: int
    y: int
    verdict: str  # "waiting" if its turn had not come
    lead_ms: int
    credit_ms: int


@dataclass(frozen=True)
class Evidence:
    """Journals store this by field name."""

    at_ms: int
    player: str
    reason: str
    kicked: bool
    map: str
    cell: tuple[int, int]
    target: tuple[int, int]
    rule: str  # one sentence, with the figures in it
    figures: dict[str, int]
    recent: list[PastAction]
    sketch: list[str]

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "recent": [action._asdict() for action in self.recent]}
