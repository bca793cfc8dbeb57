"""All that is worth knowing about one actor."""

import numpy as np

from m2sim.console.requests import Json
from m2sim.paths.window import WINDOW
from m2sim.world.actors import FIRST_WORLD_ID, Actor, Monster, Player
from m2sim.world.evidence import recent_actions
from m2sim.world.monsters.chase import Mode
from m2sim.world.world import World


def find_actor(world: World, id: int) -> Actor | None:
    if id < FIRST_WORLD_ID:
        return world.players.get(id)
    for region in world.maps.regions.values():
        for row in np.flatnonzero(region.occupancy.bodies["id"] == id).tolist():
            return region.occupancy.actors[row]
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
    speed_check = player.limits.speed_check
    return {
        "lead_ms": speed_check.lead_ms(now_ms),
        "credit_ms": speed_check.credit_ms,
        "recent": [action._asdict() for action in recent_actions(player)],
    }


def _pursuit(world: World, monster: Monster) -> Json:
    mode, target_id, corner, path = world.maps.regions[monster.occupancy.spec.id].ai.pursuit(
        monster
    )
    target = world.players.get(target_id)
    return {
        "mode": "dead" if mode is Mode.ABSENT else mode.name.lower(),
        "hostile": monster.kind.hostile,
        "target": summarise(target) if target and target.occupancy is monster.occupancy else None,
        "window": corner and {"cell": corner, "size": WINDOW},
        "path": path,
    }
