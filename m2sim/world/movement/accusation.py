"""Writes down the evidence for a kick: the rule in words, the last actions and the surroundings."""

from m2sim.anticheat.evidence import Evidence
from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.dismissal import BY_OPERATOR, KICKED
from m2sim.language import Language, Text
from m2sim.settings.model import Settings
from m2sim.terrain import Cell
from m2sim.terrain.directions import manhattan
from m2sim.world.commands import Verb
from m2sim.world.events import Accused, Verdict
from m2sim.world.movement.action_queue import Action
from m2sim.world.movement.players import Player
from m2sim.world.movement.validation import MAX_DISTANCE

SKETCH_REACH = (10, 5)  # cells to either side of the player, and above and below

_WALK, _RUN = Text("walk", "走"), Text("run", "跑")
_RULES = {
    Verdict.SPEED: Text(
        "One move every {step_ms} ms is allowed. These came faster, until they were {lead_ms} ms "
        "ahead of the clock after allowing for lag. The limit is {limit_ms} ms.",
        "每 {step_ms} 毫秒只能移动一次。扣除网络延迟后，你的移动仍比时钟快了 {lead_ms} 毫秒，"
        "上限是 {limit_ms} 毫秒。",
    ),
    Verdict.DISTANCE: Text(
        "A {verb} from {origin} to {target} covers {distance} cells, counting across plus down "
        "(Manhattan), more than {most}. Lag cannot explain it.",
        "从 {origin} {verb}到 {target}，横向加纵向共 {distance} 格，超过了 {most} 格。"
        "这不是网络延迟造成的。",
    ),
    Verdict.CONTINUITY: Text(
        "A {verb} from {origin} to {target} is not one step: a walk is 1 cell and a run is 2 in a "
        "line. Lag cannot explain it.",
        "从 {origin} {verb}到 {target} 不是一步：走是 1 格，跑是直线 2 格。这不是网络延迟造成的。",
    ),
    Verdict.OPERATOR: BY_OPERATOR,
}


def accusation(
    player: Player, move: Action | None, settings: Settings, step_ms: int, now_ms: int
) -> Accused:
    """Against `move`. Without one, an operator has asked for the kick."""
    reason = move.verdict if move and move.verdict else Verdict.OPERATOR
    target = move.target if move else player.cell
    figures = _figures(player, move, settings.anticheat.max_lead_ms, step_ms) if move else {}
    (x, y), (to_x, to_y), language = player.cell, target, settings.protocol.language
    cells = {"origin": f"{x},{y}", "target": f"{to_x},{to_y}"}
    verb = _RUN if move and move.verb is Verb.RUN else _WALK

    def rule(language: Language) -> str:
        return _RULES[reason](language, verb=verb(language), most=MAX_DISTANCE, **cells, **figures)

    evidence = Evidence(
        at_ms=now_ms,
        player=player.name,
        reason=reason.value,
        kicked=settings.anticheat.kick or move is None,
        map=player.map.id,
        cell=player.cell,
        target=target,
        rule=rule("en"),
        figures=figures,
        recent=player.history.recent(),
        sketch=_sketch(player, target),
    )
    return Accused(player.id, evidence, KICKED(language, reason=reason, rule=rule(language)))


def _figures(player: Player, move: Action, limit_ms: int, step_ms: int) -> dict[str, int]:
    if move.verdict is Verdict.SPEED:
        return {
            "lead_ms": move.lead_ms,
            "limit_ms": limit_ms,
            "credit_ms": move.credit_ms,
            "step_ms": min(step_ms, STOCK_STEP_MS),
        }
    (x, y), (to_x, to_y) = player.cell, move.target
    return {"dx": to_x - x, "dy": to_y - y, "distance": manhattan(player.cell, move.target)}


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
