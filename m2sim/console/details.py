"""All that is worth knowing about one actor."""

from m2sim.console.requests import Json
from m2sim.paths.window import WINDOW
from m2sim.world.queries import ActorInfo, Queries


def summarise(actor: ActorInfo) -> Json:
    return {field: getattr(actor, field) for field in ("id", "name", "group", "map", "cell")}


def describe_actor(query: Queries, actor: ActorInfo, now_ms: int) -> Json:
    details = summarise(actor) | {"facing": actor.facing}
    if actor.group == "players":
        speed = query.speed(actor.id, now_ms)
        return details | speed._asdict() | {"recent": [past._asdict() for past in speed.recent]}
    details |= {"hp": actor.hp, "max_hp": actor.max_hp}
    if pursuit := query.pursuit(actor.id):
        target = query.player(pursuit.target_id)
        details |= {
            "mode": pursuit.mode.name.lower() if actor.hp else "dead",
            "hostile": pursuit.hostile,
            "target": summarise(target) if target and target.map == actor.map else None,
            "window": pursuit.window and {"cell": pursuit.window, "size": WINDOW},
            "path": pursuit.path,
        }
    return details
