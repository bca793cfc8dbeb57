"""A small number for each pair of name and look, since kernels cannot handle strings."""

from collections import Counter

from m2sim.world.events import AppearanceDefined, Emit, Look


class AppearanceTable:
    """All monsters of a kind share one. A number is used again once no actor has it."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._numbers: dict[tuple[str, Look], int] = {}
        self._users: Counter[int] = Counter()
        self._free: list[int] = []

    def acquire(self, name: str, look: Look) -> int:
        key = name, look
        if key not in self._numbers:
            self._numbers[key] = self._free.pop() if self._free else len(self._numbers)
            self._emit(AppearanceDefined(self._numbers[key], *key))
        self._users[self._numbers[key]] += 1
        return self._numbers[key]

    def release(self, name: str, look: Look) -> None:
        key = name, look
        number = self._numbers[key]
        self._users[number] -= 1
        if not self._users[number]:
            del self._numbers[key]
            self._free.append(number)
