"""The cheats that the lab simulates at either host, and those that need a map."""

from collections import deque
from random import Random

from m2sim.client.bots.behaviours import Bot, BotFactory, Speeder, StockBot, Teleporter, WallWalker
from m2sim.client.state import ClientState
from m2sim.definitions import Place
from m2sim.lab.honest import Hopper
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, chebyshev


class Cheat(Bot):
    is_honest = False


def _speeder(speed: float) -> BotFactory:
    def make(state: ClientState, random: Random, step_ms: float) -> Bot:
        bot = Speeder(state, random, step_ms)
        bot.speed = speed
        return bot

    return make


class FastStock(StockBot):
    """The stock client under a tool that doubles its clock. It still waits for each answer."""

    is_honest = False
    speed = 2.0

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        return super().play(now_ms) / self.speed


class FastHopper(Hopper, Cheat):
    """Steps through a portal every 300 ms. It waits for nothing, since it knows where it lands."""

    _landing: Place | None = None

    def cut_step_short(self) -> None:
        """Its pace does not depend on when it hears of a map change."""

    def play(self, now_ms: float) -> float:
        self.cheat(now_ms)
        foreseen = self._landing if self.state.unanswered else None
        self._landing = self.hop(foreseen or Place(self.state.map, self.state.cell))
        return self.step_ms / 2


class Saver(Cheat):
    """Idles until the speed rule's credit is full, then calls `spend` for each action."""

    _has_saved = False

    def play(self, now_ms: float) -> float:
        if not self._has_saved:
            self._has_saved = True
            return 20_000
        self.cheat(now_ms)
        return self.spend()

    def spend(self) -> float:
        """Move, and return how long to wait. This one goes at 2x."""
        self.wander()
        return self.step_ms / 2


class Flooder(Saver):
    def spend(self) -> float:
        for _ in range(40):
            self.wander()
        return 20_000


class Burster(Saver):
    """Five moves at once in the time of four, so that each burst looks like lag."""

    def spend(self) -> float:
        for _ in range(5):
            self.wander()
        return 4 * self.step_ms


class Staller(Saver):
    """Fakes stalls of 9 s and spends them on quick steps, which is just what lag looks like."""

    def spend(self) -> float:
        self.wander()
        return 9000 if self.move_count % 25 == 0 else self.step_ms * 0.45


class Jumper(Cheat):
    """Runs at every thin wall and every bystander, hoping that only the last cell is checked."""

    def play(self, now_ms: float) -> float:
        here, around, others = self.state.cell, self.state.surroundings, self.state.view.blockers()
        for direction in range(8):
            over, beyond = ahead(here, direction), ahead(here, direction, 2)
            is_hurdle = around and (over in others or not around.grid.is_free(over))
            if around and is_hurdle and around.grid.is_free(beyond) and self.move_count % 2:
                self.cheat(now_ms)
                self.move(beyond, run=True)
                return self.step_ms
        self.wander()
        return self.step_ms


class StaleAbuser(Cheat):
    """Provokes a rollback, then jumps back to an earlier cell as if that move were in flight."""

    def __init__(self, state: ClientState, random: Random, step_ms: float) -> None:
        super().__init__(state, random, step_ms)
        self._trail: deque[Cell] = deque(maxlen=30)

    def play(self, now_ms: float) -> float:
        if self.move_count % 10 == 8:
            self.move(self.state.cell)
        elif self.move_count % 10 == 9:
            self.cheat(now_ms)
            here = self.state.confirmed
            self.move(ahead(max(self._trail, key=lambda cell: chebyshev(cell, here)), 2))
        else:
            self.wander()
            self._trail.append(self.state.cell)
        return self.step_ms


class Reconnector(Speeder):
    """Goes at 2x, and reconnects before one connection's moves could add up to a kick."""

    MOVES_PER_CONNECTION = 5


SPEED_CHEATS: dict[str, BotFactory] = {
    **{f"speed_{speed:g}x": _speeder(speed) for speed in (1.05, 1.1, 1.5, 2, 10)},
    "fast_stock": FastStock,
    "flood": Flooder,
    "bursts": Burster,
    "idle_then_sprint": Saver,
    "fake_stalls": Staller,
    "reconnect": Reconnector,
    "fast_hopper": FastHopper,
}
MAP_CHEATS: dict[str, BotFactory] = {
    "teleport": Teleporter,
    "wall_walk": WallWalker,
    "wall_jump": Jumper,
    "stale_abuse": StaleAbuser,
}
