"""The checks that need a second player. A check's docstring is its rule."""

from contextlib import suppress

from m2sim.client.errors import Disconnected
from m2sim.conform.player import Player
from m2sim.conform.stage import STRAIGHT, Failed, Skipped, Stage, at
from m2sim.conform.walls import every_move
from m2sim.terrain.directions import ahead, chebyshev

JUMPS = (3, True), (5, False)  # cells, and whether it is sent as a run
JUMP_NEWS_S = 1.5


async def broadcasts(stage: Stage) -> None:
    """A player in view is told the new cell of each walk and run."""
    mover = stage.mover
    for direction, length in every_move():
        witness = await stage.witness()
        await stage.go_to_open_ground(length, [direction])
        if chebyshev(witness.cell, mover.cell) > 10:
            await stage.witness()
            await stage.go_to_open_ground(length, [direction])
        try:
            await stage.legal_move(direction, length)
        except Failed as error:
            raise Skipped(str(error)) from None
        if not await _sees_where(witness, mover):
            told = witness.cell_of(mover)
            raise Failed(
                f"{mover.name} moved to {at(mover.cell)}, and {witness.name} "
                + (f"has them at {at(told)}" if told else "has never been told of them")
            )


async def _sees_where(witness: Player, mover: Player) -> bool:
    return await witness.sees(lambda: witness.cell_of(mover) == mover.cell)


async def _face_the_witness(stage: Stage, cells_away: int) -> int:
    """Both on one line of three free cells. Returns the direction of the witness."""
    witness = await stage.witness()
    direction = await stage.go_to_open_ground(2, STRAIGHT)
    await stage.bring(witness, ahead(stage.mover.cell, direction, cells_away))
    return direction


async def stacking(stage: Stage) -> None:
    """Two players never share a cell."""
    await stage.illegal_move(await _face_the_witness(stage, 1), 1, "a player stands there")
    # Where runs pass through players, the original lets one end on a player too.
    if "players" not in stage.target.run_through(stage.mover.map):
        await stage.illegal_move(await _face_the_witness(stage, 2), 2, "a player stands there")


async def run_through_player(stage: Stage) -> None:
    """A run through a player is refused, unless the world allows it."""
    if "players" in stage.target.run_through(stage.mover.map):
        raise Skipped(f"the world lets runs pass through players on {stage.mover.map}")
    await stage.illegal_move(await _face_the_witness(stage, 1), 2, "a player stands between")


async def jumps(stage: Stage) -> None:
    """A jump gains nothing: it is refused or kicked, or it takes a single step."""
    for cells, run in JUMPS:
        mover = stage.mover if stage.mover.is_online else await stage.log_in_afresh()
        await stage.witness()
        direction = await stage.go_to_open_ground(cells, range(8))
        witness = await stage.witness()
        await mover.rest()
        stage.mark()
        origin, target, is_accepted = mover.cell, ahead(mover.cell, direction, cells), False
        with suppress(Disconnected):
            is_accepted = await mover.ask_for(target, run=run)
        await witness.sees(lambda: False, JUMP_NEWS_S)
        # The original answers +FAIL and yet takes a step, so the witness knows better.
        is_told = any(it.get("actor") == mover.id for it in witness.since(stage.marked_s))
        seen = witness.cell_of(mover) if is_told else None
        reached = seen or (target if is_accepted else mover.cell)
        if not seen:
            mover.wire.close()  # only a new login can say where it stands
        mover.believe(reached)
        if chebyshev(origin, reached) > 2:
            raise Failed(f"a jump from {at(origin)} to {at(target)} ended on {at(reached)}")
