"""Drawn worlds in a `Simulation`, for the tests of the rules."""

from m2sim.definitions import MapDef, Place, WorldDef
from m2sim.formats.text_maps import grid_from_rows
from m2sim.simulation import Simulation

FIELD = "\n".join(["." * 60] * 60)


def field_with(walls, mark="#", size=60):
    return "\n".join(
        "".join(mark if (x, y) in walls else "." for x in range(size)) for y in range(size)
    )


def world_of(drawing=FIELD, start=(1, 1), flags=None, **lists):
    """`drawing` is the map "a", or a dict of drawings by map id."""
    drawings = drawing if isinstance(drawing, dict) else {"a": drawing}
    return WorldDef(
        {id: MapDef(id, id.upper(), id, (flags or {}).get(id, {})) for id in drawings},
        lambda id: grid_from_rows(drawings[id]),
        [Place("a", start)],
        **lists,
    )


def simulate(drawing=FIELD, settings=None, **world):
    return Simulation(world_of(drawing, **world), settings)


def verdicts(simulation, player):
    """Their verdicts so far, with a kick as "kick:" and its reason."""
    theirs = (verdict for verdict in simulation.verdicts if verdict.player == player.name)
    return ["kick:" * verdict.kicked + verdict.reason for verdict in theirs]


def ask(simulation, player, x, y, run=False):
    """Send one move, wait a step, and give the verdict."""
    player.send_move(x, y, run)
    simulation.advance(600)
    return verdicts(simulation, player)[-1]


def happened(simulation, kind):
    return [event for event in simulation.events if isinstance(event, kind)]


def trail(simulation, monster, ms):
    """Each cell that it stands on over that time, with its mode on getting there."""
    steps = [(simulation.monster(monster).cell, None)]
    for _ in range(ms // 50):
        simulation.advance(50)
        now = simulation.monster(monster)
        if now.cell != steps[-1][0]:
            steps.append((now.cell, now.mode))
    return steps
