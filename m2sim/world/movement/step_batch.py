"""Legal steps on one map, judged and taken together.

Calling a kernel costs more than judging a step, so the steps of one read are collected and go
through in one call. They are still taken one after another, in order of arrival, so the verdicts
are those of taking each at once. That holds as long as nothing else changes who stands where in
the meantime, and as long as no player has two steps in a batch. `processor` ensures both.
"""

from collections.abc import Iterator

import numpy as np

from m2sim.runtime.jit import Bytes, Flags, Ints, jit
from m2sim.terrain.directions import OFFSETS
from m2sim.world.events import UpdateKind
from m2sim.world.map_instance import MapInstance
from m2sim.world.maps.aoi import MOVE_UPDATES, MOVE_VIEWERS, STANDING, Bodies
from m2sim.world.maps.occupancy import group_bits, move_body
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player
from m2sim.world.movement.validation import ACCEPTED, validate_passage

_WALK, _RUN = UpdateKind.WALK.value, UpdateKind.RUN.value

# The player and the move; then the verdict's index, the player's facing, and 1 on slow ground.
TakenStep = tuple[Player, Action, int, int, int]


class StepBatch:
    def __init__(self, instance: MapInstance) -> None:
        self._occupancy = instance.occupancy
        self._run_through = group_bits(instance.run_through)
        self._numbers: list[int] = []  # for each step: the actor's row, a direction and a length
        self._moves: list[Action] = []
        self.players: list[Player] = []

    def add(self, player: Player, move: Action, step: tuple[int, int]) -> None:
        player.is_stepping = True
        self.players.append(player)
        self._moves.append(move)
        self._numbers.append(player.actor.row)
        self._numbers += step

    def passage(self, player: Player, step: tuple[int, int]) -> int:
        """The verdict's index for one step, which is not taken."""
        it = self._occupancy
        exits = it.grid.exits(it.corner_cutting)
        return validate_passage(
            exits, it.standing, it.bodies, self._run_through, player.cell, *step
        )

    def take(self) -> Iterator[Iterator[TakenStep]]:
        """Answer each part before asking for the next: its visibility updates go out in between."""
        it, players, moves = self._occupancy, self.players, self._moves
        numbers = np.array(self._numbers, np.int32)
        terrain = it.grid.exits(it.corner_cutting), it.grid.slow
        while moves:
            count, update_count, viewer_count = _take_steps(
                numbers, *terrain, it.layers, it.bodies, self._run_through, it.updates, it.viewers
            )
            updates = it.collect_updates(update_count, viewer_count)
            results = iter(numbers[: 3 * count].tolist())
            yield zip(players, moves, results, results, results, strict=False)
            if updates:
                it.emit(updates)
            players, moves, numbers = players[count:], moves[count:], numbers[3 * count :]


@jit
def _take_steps(
    numbers: Ints,
    exits: Bytes,
    slow: Flags,
    layers: Ints,
    bodies: Bodies,
    run_through: int,
    updates: Ints,
    viewers: Ints,
) -> tuple[int, int, int]:
    """Overwrites each step's numbers with its result, for as long as the updates have room.

    Returns how many steps that was, and how much of `updates` and `viewers` is filled.
    """
    count = used = 0
    for at in range(0, len(numbers), 3):
        if count + MOVE_UPDATES > len(updates) or used + MOVE_VIEWERS > len(viewers):
            return at // 3, count, used
        row, direction, length = numbers[at], numbers[at + 1], numbers[at + 2]
        x, y = int(bodies[row]["x"]), int(bodies[row]["y"])
        standing, is_slow = layers[STANDING], False
        verdict = validate_passage(exits, standing, bodies, run_through, (x, y), direction, length)
        if verdict == ACCEPTED:
            dx, dy = OFFSETS[direction]
            end, kind = (x + dx * length, y + dy * length), _WALK if length == 1 else _RUN
            is_slow = slow[y + dy, x + dx] or slow[end[1], end[0]]
            filled = move_body(
                layers, bodies, row, kind, end, direction, updates[count:], viewers[used:]
            )
            count, used = count + filled[0], used + filled[1]
        numbers[at], numbers[at + 1], numbers[at + 2] = verdict, bodies[row]["facing"], is_slow
    return len(numbers) // 3, count, used
