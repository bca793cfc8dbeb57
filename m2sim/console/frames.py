"""One map at one moment: where everyone stands, and which doors and castle gates are open."""

import base64
from typing import NamedTuple

import numpy as np

from m2sim.admin.requests import Json
from m2sim.terrain import Cell
from m2sim.terrain.castle import Stance, footprint
from m2sim.world.world import World

# The page reads this layout in actors.js. `mode` is a monster's `Mode`, and 0 for anyone else.
RECORD = np.dtype([("id", "<i4"), ("x", "<u2"), ("y", "<u2"), ("facing", "u1"), ("mode", "u1")])


class MapFrame(NamedTuple):
    """Every browser on the map shares one."""

    parts: Json
    labels: dict[int, tuple[str, str]]  # each actor's name and group, by id


def take_frame(world: World, map_id: str) -> MapFrame:
    info = world.query.map(map_id)
    if info is None:
        castle = [
            _structure(
                part.place.cell, Stance.OPEN if part.is_open else Stance.CLOSED, part.is_gate
            )
            for part in world.definition.fortifications
            if part.place.map == map_id
        ]
        return MapFrame({"state": "unopened", "actors": "", "doors": [], "ramparts": castle}, {})
    records = info.positions[list(RECORD.names or ())].astype(RECORD)
    parts = {
        "state": "running" if info.player_count else "paused",
        "actors": base64.b64encode(records.tobytes()).decode(),
        "doors": info.open_doors,
        "ramparts": [_structure(*part) for part in info.castle],
    }
    return MapFrame(parts, info.labels)


def _structure(cell: Cell, stance: Stance, is_gate: bool) -> Json:
    return {
        "is_gate": is_gate,
        "stance": stance,
        "cells": footprint(cell, Stance.CLOSED, is_gate=is_gate),
        "blocked": footprint(cell, stance, is_gate=is_gate),
    }
