"""How actors are described, in the API and in frames alike."""

from m2sim.admin.api import summarise_player
from m2sim.admin.requests import Json
from m2sim.server.host import player_of
from m2sim.server.m2 import M2
from m2sim.world.queries import ActorInfo


def summarise(m2: M2, actor: ActorInfo) -> Json:
    summary = {field: getattr(actor, field) for field in ("id", "name", "group", "map", "cell")}
    if session := m2.game.sessions.of_player(actor.id):
        summary |= summarise_player(player_of(session))
    return summary


def describe_actor(m2: M2, actor: ActorInfo) -> Json:
    query, details = m2.world.query, summarise(m2, actor) | {"facing": actor.facing}
    if actor.group == "players":
        details["now_ms"] = now_ms = m2.now_ms()
        speed = query.speed(actor.id, now_ms)
        return details | speed._asdict() | {"recent": [past._asdict() for past in speed.recent]}
    details |= {"hp": actor.hp, "max_hp": actor.max_hp}
    if pursuit := query.pursuit(actor.id):
        target, side = query.player(pursuit.target_id), m2.world.settings.monsters.window
        details |= {
            "mode": pursuit.mode.name.lower() if actor.hp else "dead",
            "hostile": pursuit.hostile,
            "target": summarise(m2, target) if target and target.map == actor.map else None,
            "window": pursuit.window and {"cell": pursuit.window, "size": side},
            "path": pursuit.path,
        }
    return details
