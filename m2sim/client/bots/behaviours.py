"""What each kind of bot does. The same code plays on a socket and in the lab.

Call `poll` whenever data arrives, and at the time that it last returned.
"""

from collections.abc import Callable, Container
from random import Random

from m2sim.client.state import ClientState
from m2sim.protocol import CM
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, chebyshev, direction_towards

STOCK_LOCK_MS = 10_000  # the stock client waits this long for an answer
STOCK_PAUSE_MS = 1000  # and stands this long after a refusal
HONEST_MOVES_FIRST = 3  # before a teleporter starts


class Bot:
    """An honest player who starts an action every step, whether or not the last was answered."""

    is_honest = True

    def __init__(self, state: ClientState, random: Random, step_ms: float = 600) -> None:
        self.state = state
        self.random = random
        self.step_ms = step_ms
        self.move_count = 0
        self.cheating_since_ms: float | None = None
        self._due_ms = 0.0
        self._heading = random.randrange(8)
        self._refusals_seen = 0

    def poll(self, now_ms: float) -> float:
        if self.state.refused_count > self._refusals_seen:
            self._refusals_seen = self.state.refused_count
            self._on_refusal(now_ms)
        if now_ms >= self._due_ms:
            self._due_ms = now_ms + self.play(now_ms)
        return self._due_ms

    def play(self, now_ms: float) -> float:
        """Do one thing, and return how long to wait."""
        self._open_door_ahead()
        if self.random.random() < 0.05:
            self._act_on_the_spot()
        else:
            self.wander()
        return self.step_ms

    def cheat(self, now_ms: float) -> None:
        """Note when the cheating began. The lab measures the time to the kick from there."""
        if self.cheating_since_ms is None:
            self.cheating_since_ms = now_ms

    def move(self, target: Cell, *, run: bool = False) -> None:
        self.move_count += 1
        self.state.move(target, run=run)

    def wander(self) -> None:
        random, others = self.random, self.state.view.blockers()
        if random.random() < 0.2:
            self._heading = (self._heading + random.choice((1, 7, 2, 6))) % 8
        turn = random.choice((1, 7))
        for _ in range(8):
            if self._looks_free(1, others):
                break
            self._heading = (self._heading + turn) % 8
        run = random.random() < 0.5 and self._looks_free(2, others)
        self.move(ahead(self.state.cell, self._heading, 1 + run), run=run)

    def _on_refusal(self, now_ms: float) -> None:
        self._heading = self.random.randrange(8)

    def _looks_free(self, length: int, others: Container[Cell]) -> bool:
        here, around = self.state.cell, self.state.surroundings
        target = ahead(here, self._heading, length)
        if target in others:
            return False
        return around is None or around.can_step(here, self._heading, length)

    def _open_door_ahead(self) -> None:
        if around := self.state.surroundings:
            for length in (1, 2):
                cell = ahead(self.state.cell, self._heading, length)
                if (door := around.grid.door_at(cell)) and not around.grid.is_open(door):
                    self.state.open_door(cell)

    def _act_on_the_spot(self) -> None:
        here = self.state.cell
        for cell, actor in self.state.view.blockers().items():
            if actor.race_image and chebyshev(here, cell) == 1:
                self.state.act(CM.HIT, here, direction_towards(here, cell))
                return
        self.state.act(CM.TURN, here, self.random.randrange(8))


class StockBot(Bot):
    """An honest player who waits for an answer to each action, as the stock client does.

    Any answer ends the wait, so one that a server never sends costs only one wait.
    """

    _unlock_ms = 0.0
    _answers_at_lock = 0

    def poll(self, now_ms: float) -> float:
        is_waiting = self.state.unanswered and self._answer_count() == self._answers_at_lock
        if is_waiting and now_ms < self._unlock_ms:
            return self._unlock_ms
        return super().poll(now_ms)

    def play(self, now_ms: float) -> float:
        self._unlock_ms, self._answers_at_lock = now_ms + STOCK_LOCK_MS, self._answer_count()
        return super().play(now_ms)

    def _answer_count(self) -> int:
        return self.state.accepted_count + self.state.refused_count

    def _on_refusal(self, now_ms: float) -> None:
        super()._on_refusal(now_ms)
        self._due_ms = max(self._due_ms, now_ms + STOCK_PAUSE_MS)


class Speeder(Bot):
    """Makes only legal steps, on a clock that runs fast."""

    is_honest = False
    speed = 2.0

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        self.wander()
        return self.step_ms / self.speed


class Teleporter(Bot):
    is_honest = False

    def play(self, now_ms: float) -> float:
        if self.move_count < HONEST_MOVES_FIRST:
            self.wander()
        else:
            self.cheat(now_ms)
            x, y = self.state.cell
            self.move((x + self.random.randint(15, 30), y + self.random.randint(15, 30)))
        return self.step_ms


class WallWalker(Bot):
    """Heads for the nearest wall and walks into it. When that fails, it asks for the far side."""

    is_honest = False
    _was_stopped = False

    def play(self, now_ms: float) -> float:
        if self._was_stopped:
            self.cheat(now_ms)
            self._was_stopped = False
            self.move(ahead(self.state.cell, self._heading, 3))
            self._heading = (self._heading + 2) % 8
        else:
            if self.state.surroundings:
                self._heading = min(range(0, 8, 2), key=self._free_cells_towards)
            run = self._free_cells_towards(self._heading) > 1
            self.move(ahead(self.state.cell, self._heading, 1 + run), run=run)
        return self.step_ms

    def _free_cells_towards(self, direction: int) -> int:
        around, count = self.state.surroundings, 0
        while around and around.can_step(ahead(self.state.cell, direction, count), direction):
            count += 1
        return count

    def _on_refusal(self, now_ms: float) -> None:
        self._was_stopped = True


BotFactory = Callable[[ClientState, Random, float], Bot]

KINDS: dict[str, BotFactory] = {
    "honest": StockBot,
    "speed": Speeder,
    "teleport": Teleporter,
    "wall": WallWalker,
}
