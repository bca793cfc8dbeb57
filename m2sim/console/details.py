"""All that is worth knowing about one actor."""

import numpy as np

from m2sim.console.orders import Json
from m2sim.paths.window import WINDOW
from m2sim.world.actors import FIRST_WORLD_ID, Actor, Monster, Player
from m2sim.world.chase import Mode
from m2sim.world.evidence import recent_actions
from m2sim.world.world import World


def find_actor(world: World, id: int) -> Actor | None:
    if id < FIRST_WORLD_ID:
        return world.players.get(id)
    for region in world.atlas.regions.values():
        for row in np.flatnonzero(region.zone.bodies["id"] == id).tolist():
            return region.zone.actors[row]
    return None


def summarise(actor: Actor) -> Json:
    map_id, cell = actor.place
    return {"id": actor.id, "name": actor.name, "group": actor.group, "map": map_id, "cell": cell}


def describe_actor(world: World, actor: Actor, now_ms: int) -> Json:
    details = summarise(actor) | {"facing": actor.facing}
    if isinstance(actor, Player):
        return details | _conduct(actor, now_ms)
    details |= {"hp": actor.hp, "max_hp": actor.max_hp}
    return details | _pursuit(world, actor) if isinstance(actor, Monster) else details


def _conduct(player: Player, now_ms: int) -> Json:
    suspicion = player.conduct.suspicion
    return {
        "lead_ms": suspicion.lead_ms(now_ms),
        "credit_ms": suspicion.credit_ms,
        "recent": [action._asdict() for action in recent_actions(player)],
    }


def _pursuit(world: World, monster: Monster) -> Json:
    mode, target_id, corner, path = world.atlas.regions[monster.zone.spec.id].herd.pursuit(monster)
    target = world.players.get(target_id)
    return {
        "mode": "dead" if mode is Mode.ABSENT else mode.name.lower(),
        "hostile": monster.kind.hostile,
        "target": summarise(target) if target and target.zone is monster.zone else None,
        "window": corner and {"cell": corner, "size": WINDOW},
        "path": path,
    }
