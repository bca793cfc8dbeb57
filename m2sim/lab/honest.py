"""The honest players that the lab simulates. They play at either host, with a map or without."""

import math

from m2sim.client.bots.behaviours import Bot, BotFactory, StockBot
from m2sim.definitions import Place
from m2sim.protocol import CM, Message
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, direction_towards

LONGEST_IDLE_MS = 30_000
MAP_CHANGE_SHARE = 100 / 600  # of a step, which the stock client can lose at a map change
CELLS = {CM.WALK: 1, CM.RUN: 2, CM.HORSERUN: 3}


class Wanderer(Bot):
    """Acts by the clock, rides while it has a horse, and now and then stands still."""

    idle_share = 0.004  # of actions

    def play(self, now_ms: float) -> float:
        is_idle = self.random.random() < self.idle_share
        return super().play(now_ms) + (self.random.randint(0, LONGEST_IDLE_MS) if is_idle else 0)

    def wander(self) -> None:
        if self.state.is_mounted:
            self.step(CM.HORSERUN, self.state.cell, self._heading)
        elif self.state.surroundings:
            super().wander()
        else:  # with no map there is nothing to steer round
            self.step(
                CM.RUN if self.random.random() < 0.5 else CM.WALK, self.state.cell, self._heading
            )

    def step(self, kind: CM, origin: Cell, direction: int) -> None:
        self.move_count += 1
        self.state.cell = ahead(origin, direction, CELLS[kind])
        self.state.act(kind, self.state.cell, direction)


class Stock(Wanderer, StockBot):
    """Waits for each answer, and has the habits of the stock client that could mislead a host."""

    _moves_when_cut = 0

    def cut_step_short(self) -> None:
        """Call it at a map change, which ends the animation of the latest step early."""
        if self.move_count > self._moves_when_cut:
            self._moves_when_cut = self.move_count
            self._due_ms -= self.step_ms * MAP_CHANGE_SHARE

    def _act_on_the_spot(self) -> None:
        """A skill or a butcher's cut comes first. Its ack can end the wait for another's."""
        if self.random.random() < 0.5:
            self.state.act(CM.SPELL, self.state.cell, self.state.facing)
        else:
            self.state.send(Message(CM.BUTCH))
        super()._act_on_the_spot()


class Hopper(Stock):
    """Takes every step through a portal, and so one every 500 ms."""

    idle_share = 0

    def wander(self) -> None:
        self.hop(Place(self.state.map, self.state.cell))

    _act_on_the_spot = wander

    def hop(self, here: Place) -> Place | None:
        """Step onto a portal and say where it leads, or else wander towards the nearest."""
        portals = self.state.client_maps.portals[here.map] if self.state.client_maps else {}
        hops = [
            (kind, direction)
            for kind in (CM.WALK, CM.RUN)
            for direction in range(8)
            if portals and ahead(here.cell, direction, CELLS[kind]) in portals
        ]
        if hops:
            kind, direction = self.random.choice(hops)
            self.step(kind, here.cell, direction)
            return portals[self.state.cell]
        if portals:
            nearest = min(portals, key=lambda cell: math.dist(cell, here.cell))
            self._heading = direction_towards(here.cell, nearest)
        super().wander()
        return None


HOPPER = "portal_hopper"
HONEST: dict[str, BotFactory] = {"stock": Stock, "by_the_clock": Wanderer, HOPPER: Hopper}
