"""Drives a Journey in virtual time, as Client.go_to does in real time."""

from m2sim.client import NavigationError
from m2sim.client.journey import Journey
from m2sim.client.leg import Move
from m2sim.definitions import Place


class Traveller:
    def __init__(self, stage, seat, x, y, map="a"):
        self._stage = stage
        self._state = seat.state
        self._journey = Journey(seat.state, Place(map, (x, y)))
        self._refusals = seat.state.refused_count
        self.moves = []
        self.outcome = None
        self._go_on()

    def _go_on(self):
        state = self._state
        if state.unanswered:
            self._stage.clock.after(50, self._go_on)
            return
        if state.refused_count > self._refusals:
            self._refusals = state.refused_count
            self._journey.refused(self.moves[-1])
        try:
            step = self._journey.next_step()
        except NavigationError as error:
            self.outcome = error
            return
        if step is None:
            self.outcome = "arrived"
            return
        if isinstance(step, Move):
            self.moves.append(step)
            state.move(step.target, run=step.run)
        else:
            for door in step.doors:
                state.open_door(door)
        self._stage.clock.after(600, self._go_on)


def finish(stage, *travellers):
    for _ in range(3600):
        if all(traveller.outcome for traveller in travellers):
            return travellers[0]
        stage.clock.run(1000)
    raise AssertionError("a journey is still going after an hour")


def travel(stage, seat, *goal):
    return finish(stage, Traveller(stage, seat, *goal))
