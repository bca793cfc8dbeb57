"""The verdict on one move whose turn has come: distance, blocking and continuity."""

from m2sim.terrain import manhattan, stride
from m2sim.terrain.directions import ahead
from m2sim.world.actors import Player
from m2sim.world.commands import Verb
from m2sim.world.events import Verdict
from m2sim.world.movement.action_queue import Action

MAX_DISTANCE = 3  # only names the offence: a legal diagonal run is 4 away, and never gets here


def validate_move(player: Player, move: Action, run_through: frozenset[str]) -> Verdict:
    occupancy, origin = player.occupancy, player.cell
    if step := stride(origin, move.target, run=move.verb is Verb.RUN):
        direction, length = step
        if not occupancy.grid.can_step(
            origin, direction, length, corner_cutting=occupancy.corner_cutting
        ):
            return Verdict.BLOCKED
        passed = occupancy.occupant(ahead(origin, direction)) if length == 2 else None
        if occupancy.occupant(move.target) or (passed and passed.group not in run_through):
            return Verdict.OCCUPIED
        return Verdict.ACCEPTED
    x, y = move.target
    if x < 0 and stride(origin, (x, y + 1), run=move.verb is Verb.RUN):
        return Verdict.BLOCKED  # the client sent x + 65536 * y, where a negative x borrows from y
    if move.target == origin or (move.from_known_cell and player.predicted.allowance_is_open):
        return Verdict.STALE
    if manhattan(origin, move.target) > MAX_DISTANCE:
        return Verdict.DISTANCE
    return Verdict.CONTINUITY
