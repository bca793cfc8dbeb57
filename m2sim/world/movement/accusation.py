"""Writes down the evidence for a kick: the rule in words, the last actions and the surroundings."""

from m2sim.settings.rules import AnticheatSettings
from m2sim.terrain import Cell, manhattan
from m2sim.world.events import Verdict
from m2sim.world.evidence import Evidence, PastAction
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player
from m2sim.world.movement.validation import MAX_DISTANCE

SKETCH_REACH = (10, 5)  # cells to either side of the player, and above and below


def recent_actions(player: Player) -> list[PastAction]:
    return [
        PastAction(
            action.arrived_ms,
            action.verb.value,
            *action.target,
            action.verdict.value if action.verdict else "waiting",
            action.lead_ms,
            action.credit_ms,
        )
        for action in player.recent
    ]


def gather_evidence(
    player: Player, move: Action | None, rules: AnticheatSettings, now_ms: int
) -> Evidence:
    """The evidence against `move`. Without one, an operator has asked for the kick."""
    reason = move.verdict if move and move.verdict else Verdict.OPERATOR
    target = move.target if move else player.cell
    rule, figures = _broken_rule(player, move, rules) if move else ("An operator asked for it.", {})
    return Evidence(
        at_ms=now_ms,
        player=player.name,
        reason=reason.value,
        kicked=rules.kick or move is None,
        map=player.map.id,
        cell=player.cell,
        target=target,
        rule=rule,
        figures=figures,
        recent=recent_actions(player),
        sketch=_sketch(player, target),
    )


def _broken_rule(
    player: Player, move: Action, rules: AnticheatSettings
) -> tuple[str, dict[str, int]]:
    if move.verdict is Verdict.SPEED:
        return (
            f"Moves arrived {move.lead_ms} ms ahead of the clock, and {rules.max_lead_ms} ms is "
            "the most that is allowed.",
            {"lead_ms": move.lead_ms, "limit_ms": rules.max_lead_ms, "credit_ms": move.credit_ms},
        )
    (x, y), (to_x, to_y) = player.cell, move.target
    distance = manhattan(player.cell, move.target)
    fault = (
        f"covers {distance} cells (Manhattan), more than {MAX_DISTANCE}"
        if move.verdict is Verdict.DISTANCE
        else "is not one step: a walk is 1 cell and a run is 2 in a line"
    )
    return (
        f"A {move.verb} from {x},{y} to {to_x},{to_y} {fault}, and no rollback explains it.",
        {"dx": to_x - x, "dy": to_y - y, "distance": distance},
    )


def _sketch(player: Player, target: Cell) -> list[str]:
    occupancy, (x, y), (across, down) = player.map.occupancy, player.cell, SKETCH_REACH

    def symbol(cell: Cell) -> str:
        if cell in ((x, y), target):
            return "P" if cell == (x, y) else "X"
        if not occupancy.grid.contains(cell):
            return " "
        if not occupancy.grid.is_free(cell):
            return "#" if occupancy.grid.blocked[cell[1], cell[0]] else "D"
        if not occupancy.is_vacant(cell):
            return "o" if occupancy.occupant(cell) else ">"
        return "~" if occupancy.grid.is_slow(cell) else "."

    return [
        "".join(symbol((x + dx, y + dy)) for dx in range(-across, across + 1))
        for dy in range(-down, down + 1)
    ]
