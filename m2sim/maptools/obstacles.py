"""What a world's lists put in a walker's way, besides the walls in the map file."""

from m2sim.formats.pack import Pack
from m2sim.terrain import Cell, Grid
from m2sim.terrain.castle import Stance, fortify


def raise_castle(grid: Grid, pack: Pack, map_id: str, *, broken: bool = False) -> None:
    """Puts the castle's gate and walls on the grid, as they are when the server starts."""
    for _, part in pack.fortifications:
        if part.place.map == map_id and part.hp:
            standing = Stance.OPEN if part.is_open else Stance.CLOSED
            stance = Stance.BROKEN if broken else standing
            fortify(grid, part.place.cell, stance, is_gate=part.is_gate)


def occupied_cells(pack: Pack, map_id: str, goal: Cell) -> frozenset[Cell]:
    """The cells of NPCs who never move, and of portals, on which a route can only end."""
    portals = [portal.source for _, portal in pack.portals if portal.source.cell != goal]
    npcs = [npc.place for _, npc in pack.npcs if not npc.waypoints]
    return frozenset(place.cell for place in portals + npcs if place.map == map_id)
