"""The verdict on one move whose turn has come.

`validate_shape` asks whether it is a step at all: distance and continuity. `validate_passage` asks
whether the way is free: blocking. The second is compiled into the kernel of `step_batch`.
"""

from m2sim.runtime.jit import Bytes, Ints, jit
from m2sim.terrain import Cell
from m2sim.terrain.directions import OFFSETS, manhattan, stride
from m2sim.world.commands import Verb
from m2sim.world.events import Verdict
from m2sim.world.maps.aoi import Bodies
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player

MAX_DISTANCE = 3  # an illegal move that goes further is `distance`, and any other `continuity`

# Kernels give a verdict as its index here.
PASSAGE_VERDICTS = (Verdict.ACCEPTED, Verdict.BLOCKED, Verdict.OCCUPIED)
ACCEPTED, BLOCKED, OCCUPIED = range(3)

Shape = Verdict | tuple[int, int]

_RUN = Verb.RUN


def validate_shape(player: Player, move: Action) -> Shape:
    """The direction and length of a legal step, or the verdict on anything else."""
    origin, run = player.cell, move.verb is _RUN
    if step := stride(origin, move.target, run=run):
        return step
    # Some clients pack the cell as x + 65536 * y, so a step off the left edge arrives with y one
    # too small. It is an honest walk into the edge.
    x, y = move.target
    if x < 0 and stride(origin, (x, y + 1), run=run):
        return Verdict.BLOCKED
    if move.target == origin or (move.from_predicted_cell and player.predicted.allowance_is_open):
        return Verdict.STALE
    if manhattan(origin, move.target) > MAX_DISTANCE:
        return Verdict.DISTANCE
    return Verdict.CONTINUITY


@jit(inline=True)
def validate_passage(
    exits: Bytes,
    standing: Ints,
    bodies: Bodies,
    run_through: int,
    origin: Cell,
    direction: int,
    length: int,
) -> int:
    """Every cell on the way counts. `run_through` has a bit for each group that a run passes."""
    (x, y), (dx, dy), verdict = origin, OFFSETS[direction], ACCEPTED
    for cells_left in range(length - 1, -1, -1):
        if not exits[y, x] >> direction & 1:
            return BLOCKED
        x, y = x + dx, y + dy
        if standing[y, x] > 0 and not (
            cells_left and bodies[standing[y, x]]["group"] & run_through
        ):
            verdict = OCCUPIED
    return verdict
