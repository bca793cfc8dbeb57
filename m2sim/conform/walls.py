"""The checks of one player against the map. A check's docstring is its rule."""

from collections.abc import Iterator

from m2sim.conform.stage import DIAGONAL, STRAIGHT, Disturbed, Failed, Skipped, Stage, at, back
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead, chebyshev, ring

DOOR_CLOSES_S = 10
ARRIVAL_CELLS = 5  # from a portal's target, which may be taken or in a wall


def every_move() -> Iterator[tuple[int, int]]:
    """Each direction and length, in an order that goes there and back."""
    return ((way, length) for length in (1, 2) for out in range(4) for way in (out, back(out)))


async def moves(stage: Stage) -> None:
    """Legal walks and runs in all 8 directions are accepted."""
    for direction, length in every_move():
        await stage.go_to_open_ground(length, [direction])
        await stage.legal_move(direction, length)


async def face_a_wall(stage: Stage) -> int:
    return await stage.go("wall", lambda cell, way: stage.is_wall(ahead(cell, way)))


async def walls(stage: Stage) -> None:
    """A walk or a run into a wall is refused."""
    await stage.illegal_move(await face_a_wall(stage), 1, "that is a wall")
    direction = await stage.go(
        "wall with room to run at it",
        lambda cell, way: stage.is_clear(ahead(cell, way)) and stage.is_wall(ahead(cell, way, 2)),
    )
    await stage.illegal_move(direction, 2, "that is a wall")


async def run_over_wall(stage: Stage) -> None:
    """A run over a wall is refused."""
    direction = await stage.go(
        "wall that is one cell thick",
        lambda cell, way: stage.is_wall(ahead(cell, way)) and stage.is_clear(ahead(cell, way, 2)),
    )
    await stage.illegal_move(direction, 2, "a wall lies between")


async def corners(stage: Stage) -> None:
    """Where corners may not be cut, a diagonal step past a wall is refused."""
    if stage.cuts_corners:
        raise Skipped(f"corners may be cut on {stage.mover.map}")

    def is_corner(cell: Cell, way: int, turn: int) -> bool:
        wall, other = (ahead(cell, (way + side) % 8) for side in (turn, -turn))
        return stage.is_wall(wall) and stage.is_clear(other) and stage.is_clear(ahead(cell, way))

    for turn in 1, -1:  # a server may look at only one side
        direction = await stage.go(
            "corner",
            lambda cell, way: is_corner(cell, way, turn),  # noqa: B023 (it is used at once)
            DIAGONAL,
        )
        await stage.illegal_move(direction, 1, "it cuts a wall's corner")


async def true_position(stage: Stage) -> None:
    """After a refusal, SM_MOVEFAIL gives the cell on which the player still stands."""
    mover, direction = stage.mover, await face_a_wall(stage)
    origin = mover.cell
    try:
        await stage.illegal_move(direction, 1, "that is a wall")
    except Failed as error:
        raise Skipped(f"it takes a refusal, and {error}") from None
    if not await mover.sees(lambda: mover.since(stage.marked_s, "SM_MOVEFAIL")):
        raise Skipped("the server sends no SM_MOVEFAIL. Nor does the original")
    answer = mover.since(stage.marked_s, "SM_MOVEFAIL")[0]
    if (told := (answer["x"], answer["y"])) != origin:
        raise Failed(f"a player who stands on {at(origin)} was told {at(told)}")


async def doors(stage: Stage) -> None:
    """A closed door blocks, and a knock opens it."""
    mover, grid = stage.mover, stage.grid
    cells = {cell for door in grid.doors for cell in door.cells}
    # In real maps nearly every door lies on a wall, and only shuts the portal beside it.
    doorways = {cell for cell in cells if not grid.blocked[cell[::-1]]}
    doorways -= stage.target.maps.portals[mover.map].keys()
    wanted, ways = (doorways, STRAIGHT) if doorways else (cells, range(8))
    direction = await stage.go("door", lambda cell, way: ahead(cell, way) in wanted, ways)
    door = ahead(mover.cell, direction)
    if not await mover.sees(lambda: not _is_open(stage, door), DOOR_CLOSES_S):
        raise Disturbed(f"the door at {at(door)} stays open")
    if doorways:
        await stage.illegal_move(direction, 1, "that is a closed door")
    await mover.rest()
    await _knock(stage, door)
    if doorways:
        await stage.legal_move(direction, 1)
        await stage.legal_move(back(direction), 1)


def _is_open(stage: Stage, cell: Cell) -> bool:
    around = stage.mover.state.surroundings
    return bool(around and (door := around.grid.door_at(cell)) and around.grid.is_open(door))


async def _knock(stage: Stage, door: Cell) -> None:
    stage.mark()
    await stage.mover.open_door(*door)
    if not await stage.mover.sees(lambda: _is_open(stage, door)):
        raise Failed(f"a knock on the door at {at(door)} got no SM_OPENDOOR_OK")


async def portals(stage: Stage) -> None:
    """A step onto a portal takes the player to its target."""
    mover, grid, maps = stage.mover, stage.grid, stage.target.maps
    usable = {
        cell: target
        for cell, target in maps.portals[mover.map].items()
        if grid.is_free(cell)
        and not any(flag.startswith("NEED") for flag in maps.world.maps[target.map].flags)
    }
    direction = await stage.go("portal", lambda cell, way: ahead(cell, way) in usable, STRAIGHT)
    portal = ahead(mover.cell, direction)
    target, file = usable[portal], maps.world.maps[usable[portal].map].file
    await mover.rest()
    for cell in ring(portal, 1):
        if grid.door_at(cell) and not _is_open(stage, cell):
            try:
                await _knock(stage, cell)
            except Failed as error:
                raise Skipped(f"a door shuts the portal, and {error}") from None
    await stage.legal_move(direction, 1)

    def has_arrived() -> bool:
        changes = mover.since(stage.marked_s, "SM_CHANGEMAP", "SM_NEWMAP")
        if changes:  # an ack that comes after this would put it back on the portal
            mover.believe((changes[-1]["x"], changes[-1]["y"]))
        is_there = changes[-1]["map"].lower() == file.lower() if changes else mover.cell != portal
        return is_there and chebyshev(mover.cell, target.cell) <= ARRIVAL_CELLS

    if not await mover.sees(has_arrived):
        raise Failed(
            f"the portal at {at(portal)} leads to {at(target.cell)} on {target.map},"
            f" but the player is at {at(mover.cell)} on {mover.map}"
        )
