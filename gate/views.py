"""What the guard's page is shown of the players, as JSON."""

from m2sim.admin.requests import Json
from m2sim.discipline import Player
from m2sim.guard import Guard, overview
from m2sim.guard.actions import MOVES
from m2sim.guard.counts import GAP_BIN_MS
from m2sim.guard.figures import on_clock
from m2sim.runtime.process import now_ms

SHOWN_HELD = 100
SHOWN_HITS = 200

_COUNTS = "moves", "held_moves", "refused_moves", "attacks", "kicks", "offences"


def describe_player(player: Player) -> Json:
    it = overview.describe(player.session, now_ms())
    return {
        "gate": it.upstream,
        "understood": it.understood,
        "exempt": it.exempt,
        "held": bool(it.held),
        "speed": it.pace,
        "lead_ms": it.lead_ms,
    }


def detail_player(player: Player) -> Json:
    judge = player.session.judge
    moves = on_clock(judge.character.recent, MOVES, judge.settings.step_ms)
    return {"now_ms": now_ms(), "recent": [it.as_past()._asdict() for it in moves]}


def urgency(player: Player) -> float:
    """Those who are held, then those far ahead. The rest keep their order, so the list is calm."""
    judge = player.session.judge
    steps = judge.character.budget.speed.lead_left_ms(now_ms()) // judge.settings.step_ms
    return float("inf") if player.session.pacer.held else int(steps > 1)


def describe_now(guard: Guard) -> Json:
    counts, held = guard.counts, [it for it in guard.busy if it.has_entered and it.pacer.held]
    return {
        **overview.census(guard)._asdict(),
        "held": len(held),
        "held_players": [
            {"id": it.id, "name": it.judge.character.name} for it in held[:SHOWN_HELD]
        ],
        "counts": {name: getattr(counts, name) for name in _COUNTS},
    }


def describe_pace(guard: Guard) -> Json:
    hits = overview.would_hit(guard)
    return {
        "bin_ms": GAP_BIN_MS,
        "step_ms": guard.settings.guard.step_ms,
        "histograms": {"moves": guard.counts.move_gaps, "blows": guard.counts.blow_gaps},
        "total": len(hits),
        "would_hit": [it._asdict() for it in hits[:SHOWN_HITS]],
    }
