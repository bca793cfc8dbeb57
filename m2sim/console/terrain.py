"""What does not change about a map, read from its file so that looking never opens it."""

import base64

import numpy as np

from m2sim.admin.requests import Json, RequestError
from m2sim.definitions import MapDef, WorldDef
from m2sim.settings.rules import MovementSettings
from m2sim.terrain import Grid
from m2sim.terrain.castle import Stance, fortify

FLOOR, WALL, SLOW = range(3)


def find_map(world: WorldDef, name: str) -> MapDef:
    if spec := world.find_map(name):
        return spec
    raise RequestError(404, f"there is no map {name!r}", "map")


def starting_grid(world: WorldDef, spec: MapDef) -> Grid:
    """The map as it will be when it is opened, with its castle. Raises UserError."""
    grid = world.load_grid(spec.id)
    for part in world.fortifications:
        if part.place.map == spec.id:
            stance = Stance.OPEN if part.is_open else Stance.CLOSED
            fortify(
                grid, part.place.cell, stance if part.hp else Stance.BROKEN, is_gate=part.is_gate
            )
    return grid


def describe_map(world: WorldDef, spec: MapDef, rules: MovementSettings) -> Json:
    """It uses no object of the running world, so it may run in a thread. Raises UserError."""
    grid = world.load_grid(spec.id)
    for part in world.fortifications:
        if part.place.map == spec.id:  # show only the ground: frames show walls and gates
            fortify(grid, part.place.cell, Stance.BROKEN, is_gate=part.is_gate)
    ground = np.full(grid.blocked.shape, FLOOR, np.uint8)
    ground[grid.slow] = SLOW
    ground[grid.blocked] = WALL
    portals = {p.source.cell: p.target for p in world.portals if p.source.map == spec.id}
    return {
        "id": spec.id,
        "title": spec.title,
        "width": grid.width,
        "height": grid.height,
        "corner_cutting": rules.cuts_corners(spec.id, is_binary=grid.is_binary),
        "ground": base64.b64encode(ground.tobytes()).decode(),
        "doors": [door.cells for door in grid.doors],
        "portals": [
            {"cell": cell, "to_map": target.map, "to_cell": target.cell}
            for cell, target in portals.items()
        ],
        "start_points": [start.cell for start in world.start_points if start.map == spec.id],
    }
