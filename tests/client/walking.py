"""Drives a Journey in virtual time, as Client.go_to does in real time."""

from m2sim.client import NavigationError
from m2sim.client.autowalk.journey import Journey
from m2sim.client.autowalk.leg import Move, Wait
from m2sim.definitions import Place


class Traveller:
    def __init__(self, cluster, client, x, y, map="a"):
        self._cluster = cluster
        self._state = client.state
        self._journey = Journey(client.state, Place(map, (x, y)))
        self._refusals = client.state.refused_count
        self.moves = []
        self.planning_pauses = 0
        self.outcome = None
        self._go_on()

    def _go_on(self):
        state = self._state
        if state.unanswered:
            self._cluster.clock.after(50, self._go_on)
            return
        if state.refused_count > self._refusals:
            self._refusals = state.refused_count
            self._journey.refused(self.moves[-1])
        try:
            while (step := self._journey.next_step()) == Wait(is_planning=True):
                self.planning_pauses += 1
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
        self._cluster.clock.after(600, self._go_on)


def finish(cluster, *travellers):
    for _ in range(3600):
        if all(traveller.outcome for traveller in travellers):
            return travellers[0]
        cluster.clock.run(1000)
    raise AssertionError("a journey is still going after an hour")


def travel(cluster, client, *goal):
    return finish(cluster, Traveller(cluster, client, *goal))
