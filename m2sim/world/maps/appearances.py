"""Small numbers for "this name with this look", so that kernels can say who was seen."""

from collections import Counter

from m2sim.world.actors import Actor, Look
from m2sim.world.events import AppearanceDefined, Emit


class AppearanceTable:
    """All monsters of a kind share one. A number is used again once nobody wears it."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._numbers: dict[tuple[str, Look], int] = {}
        self._wearers: Counter[int] = Counter()
        self._free: list[int] = []

    def take(self, actor: Actor) -> int:
        key = actor.name, actor.look
        if key not in self._numbers:
            self._numbers[key] = self._free.pop() if self._free else len(self._numbers)
            self._emit(AppearanceDefined(self._numbers[key], *key))
        self._wearers[self._numbers[key]] += 1
        return self._numbers[key]

    def give_back(self, actor: Actor) -> None:
        key = actor.name, actor.look
        number = self._numbers[key]
        self._wearers[number] -= 1
        if not self._wearers[number]:
            del self._numbers[key]
            self._free.append(number)
