"""The verdict on one move whose turn has come: blocking, distance and continuity."""

from m2sim.terrain import manhattan, stride
from m2sim.terrain.directions import ahead
from m2sim.world.commands import Verb
from m2sim.world.events import Verdict
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player

MAX_DISTANCE = 3  # only names the offence: a legal diagonal run is 4 away, and never gets here


def validate_move(player: Player, move: Action) -> Verdict:
    occupancy, origin, run = player.map.occupancy, player.cell, move.verb is Verb.RUN
    if step := stride(origin, move.target, run=run):
        direction, length = step
        cuts_corners = occupancy.corner_cutting
        if not occupancy.grid.can_step(origin, direction, length, corner_cutting=cuts_corners):
            return Verdict.BLOCKED
        passed = occupancy.occupant(ahead(origin, direction)) if length == 2 else None
        if occupancy.occupant(move.target) or (
            passed and passed.group not in player.map.run_through
        ):
            return Verdict.OCCUPIED
        return Verdict.ACCEPTED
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
