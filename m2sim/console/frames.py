"""One map at one moment: where everyone stands, and which doors and ramparts are open."""

import base64
from typing import NamedTuple

import numpy as np

from m2sim.console.requests import Json
from m2sim.terrain import Cell
from m2sim.terrain.castle import Stance, footprint
from m2sim.world.actors import Actor
from m2sim.world.map_instance import MapInstance
from m2sim.world.world import World

# The page reads this layout in actors.js. `mode` is a monster's `Mode`, and 0 for anyone else.
RECORD = np.dtype([("id", "<i4"), ("x", "<u2"), ("y", "<u2"), ("facing", "u1"), ("mode", "u1")])


class MapFrame(NamedTuple):
    """Every browser on the map shares one."""

    parts: Json
    actors: dict[int, Actor]  # by id


def take_frame(world: World, map_id: str) -> MapFrame:
    region = world.maps.regions.get(map_id)
    if region is None:
        ramparts = [
            _rampart(part.place.cell, Stance.OPEN if part.is_open else Stance.CLOSED, part.is_gate)
            for part in world.definition.fortifications
            if part.place.map == map_id
        ]
        return MapFrame({"state": "unopened", "actors": "", "doors": [], "ramparts": ramparts}, {})
    occupancy = region.occupancy
    parts = {
        "state": "running" if occupancy.player_count else "paused",
        "actors": base64.b64encode(_records(region)).decode(),
        "doors": [door.cells[0] for door in occupancy.grid.doors if occupancy.grid.is_open(door)],
        "ramparts": [_rampart(part.cell, part.stance, part.is_gate) for part in region.ramparts],
    }
    return MapFrame(parts, {actor.id: actor for actor in occupancy.actors.values()})


def _records(region: MapInstance) -> bytes:
    bodies, actors = region.occupancy.bodies, region.occupancy.actors
    rows = np.fromiter(actors, np.intp, len(actors))
    records = np.empty(len(rows), RECORD)
    for field in ("id", "x", "y", "facing"):
        records[field] = bodies[field][rows]
    records["mode"] = region.ai.modes()[rows]
    return records.tobytes()


def _rampart(cell: Cell, stance: Stance, is_gate: bool) -> Json:
    return {
        "is_gate": is_gate,
        "stance": stance,
        "cells": footprint(cell, Stance.CLOSED, is_gate=is_gate),
        "blocked": footprint(cell, stance, is_gate=is_gate),
    }
