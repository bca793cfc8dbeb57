"""A player's unanswered actions, in order of arrival."""

from msgspec import Struct

from m2sim.terrain import Cell
from m2sim.world.commands import MOVES, Verb
from m2sim.world.events import Verdict

MAX_WAITING_MOVES = 4
MAX_WAITING_ACTIONS = 32


class Action(Struct, gc=False):
    verb: Verb
    target: Cell
    direction: int
    arrived_ms: int
    number: int = 0  # in the player's history
    lead_ms: int = 0
    credit_ms: int = 0
    from_predicted_cell: bool = False  # a legal step from where the client may think it is
    verdict: Verdict | None = None  # set on arrival if that settles it, else when its turn comes
    answers: int = 1  # above 1 where it also stands for later actions that found the queue full


class ActionQueue(list[Action]):
    """Holds at most `MAX_WAITING_ACTIONS` + 1 entries, yet loses no answer.

    An action that finds the queue full is owed only a refusal, so those are kept as a count.
    """

    __slots__ = ()

    def offer(self, action: Action) -> None:
        moves = sum(map(_is_unjudged_move, self)) if self and action.verb in MOVES else 0
        if len(self) >= MAX_WAITING_ACTIONS or moves >= MAX_WAITING_MOVES:
            action.verdict = Verdict.OVERFLOW
            if len(self) > MAX_WAITING_ACTIONS:
                self[-1].answers += 1
                return
        self.append(action)

    def take(self, *, may_move: bool) -> Action | None:
        """The next action, unless it is a move that has to wait for its time."""
        if self and (may_move or not _is_unjudged_move(self[0])):
            return self.pop(0)
        return None


def _is_unjudged_move(action: Action) -> bool:
    return action.verb in MOVES and action.verdict is None
