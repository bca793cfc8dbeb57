"""The checks of answers, lag and speed. A check's docstring is its rule."""

import asyncio
import time
from contextlib import suppress

from m2sim.anticheat.pacing import BURST_STEPS, CLOCK_PERCENT
from m2sim.anticheat.speed import STOCK_STEP_MS
from m2sim.client.errors import Disconnected
from m2sim.client.events import Answer
from m2sim.conform.player import Player
from m2sim.conform.stage import STRAIGHT, Failed, Skipped, Stage, back
from m2sim.terrain import Cell
from m2sim.terrain.directions import ahead

STALLED_MOVES = 14  # 8.4 s. A stock RunGate closes a client for 16 frames in one read
ANSWER_S = 12  # a stock client gives up after 10
STRAY_S = 1
FAST_CLOCKS = (4, 8), (1.25, 40)  # each one's speed, and for how many honest steps it runs


def _send(player: Player, targets: list[Cell]) -> list["asyncio.Task[Answer]"]:
    """At once, with no wait for answers."""
    return [asyncio.create_task(player.send_move(*target)) for target in targets]


async def _answers(player: Player, moves: list["asyncio.Task[Answer]"]) -> list[bool]:
    """Those that come, in order. It ends the connection if one does not."""
    if (await asyncio.wait(moves, timeout=ANSWER_S))[1]:
        player.wire.close(f"a move got no answer in {ANSWER_S} s")
    outcomes = await asyncio.gather(*moves, return_exceptions=True)
    return [it.accepted for it in outcomes if isinstance(it, Answer)]


async def answers(stage: Stage) -> None:
    """Every walk, run and turn gets one answer, in order."""
    mover, direction = stage.mover, await stage.go_to_open_ground(2, STRAIGHT)
    for act, way in (mover.turn, direction), (mover.run, direction), (mover.walk, back(direction)):
        await mover.rest()
        stage.mark()
        await act(way)
        if await mover.sees(lambda: len(mover.since(stage.marked_s, "ACK")) > 1, STRAY_S):
            raise Failed(f"a {act.__name__} got more than one answer")
    await _check_order(stage)


async def _check_order(stage: Stage) -> None:
    """A server that delays early moves may let the refusal of a later one overtake them."""
    mover = stage.mover
    direction = await stage.go(
        "wall with room before it",
        lambda cell, way: (
            stage.is_wall(ahead(cell, way)) and stage.is_open_ground(cell, back(way), 1)
        ),
    )
    try:
        await stage.illegal_move(direction, 1, "that is a wall")
    except Failed as error:
        raise Skipped(f"the order shows only with a refusal, and {error}") from None
    here = mover.cell
    await asyncio.sleep(3 * stage.target.step_ms / 1000)  # which is the stall
    stage.mark()
    targets = [ahead(here, back(direction)), here, ahead(here, direction)]
    accepted = await _answers(mover, _send(mover, targets))
    if len(accepted) < len(targets):
        if "no answer" in (mover.wire.closed or ""):
            raise Failed(f"{len(targets)} moves that arrived together got {len(accepted)} answers")
        raise Skipped(f"the player was sent away: {mover.wire.closed}")
    if accepted[-1]:
        mover.wire.close()  # it no longer knows where it stands
        raise Failed("two steps and then one into a wall arrived together, and +GOOD came last")


async def _to_and_fro(stage: Stage) -> list[Cell]:
    """Two cells, the mover's last. Whichever moves between them are refused, none is a jump."""
    direction = await stage.go(
        "two free cells of plain ground",
        lambda cell, way: (
            stage.is_open_ground(cell, way, 1)
            and not any(map(stage.grid.is_slow, (cell, ahead(cell, way))))
        ),
    )
    await stage.mover.rest()
    stage.mark()
    return [ahead(stage.mover.cell, direction), stage.mover.cell]


async def stall(stage: Stage) -> None:
    """An honest client is not kicked when its moves arrive in a bunch after a stall."""
    mover, cells = stage.mover, await _to_and_fro(stage)
    step_s = stage.target.step_ms / 1000
    await asyncio.sleep(STALLED_MOVES * step_s)
    stage.mark()
    moves = _send(mover, cells * (STALLED_MOVES // 2))
    for cell in cells * 2:
        await asyncio.sleep(step_s)
        moves += _send(mover, [cell])
    count = len(await _answers(mover, moves))
    if not mover.is_online or count < len(moves):
        raise Failed(
            f"{STALLED_MOVES} moves arrived together after {STALLED_MOVES * step_s:.1f} s,"
            f" and then: {mover.wire.closed or mover.state.dismissal}"
        )


async def speed(stage: Stage) -> None:
    """A fast clock gets no more than 5 steps ahead of one that runs 3% fast."""
    step_s = min(stage.target.step_ms, STOCK_STEP_MS) / 1000
    for times, steps in FAST_CLOCKS:
        # Time spent standing looks like a stall, which a server may pay back. A login has none.
        mover = await stage.log_in_afresh()
        cells, moves = await _to_and_fro(stage), []
        for number in range(round(steps * times)):
            if mover.is_online:
                moves.append(asyncio.create_task(_timed(mover, cells[number % 2])))
                await asyncio.sleep(step_s / times)
        if (await asyncio.wait(moves, timeout=ANSWER_S))[1]:
            mover.wire.close()
        accepted = [it for it in await asyncio.gather(*moves) if it]
        if not accepted:
            raise Skipped("not even the first move was accepted")
        ahead_by, count, took_s = _longest_lead(accepted, step_s * 100 / CLOCK_PERCENT)
        if ahead_by > BURST_STEPS:
            raise Failed(
                f"a {times}x clock made {count} steps in {took_s:.1f} s,"
                f" which is {ahead_by:.1f} ahead"
            )


async def _timed(player: Player, target: Cell) -> tuple[float, float] | None:
    """When it was sent and answered, if it was accepted."""
    sent_s = time.monotonic()
    with suppress(Disconnected):
        if (await player.send_move(*target)).accepted:
            return sent_s, time.monotonic()
    return None


def _longest_lead(moves: list[tuple[float, float]], step_s: float) -> tuple[float, int, float]:
    """Each stretch runs from a move's sending to a later one's answer, so lag only excuses."""
    return max(
        (count - (answered_s - sent_s) / step_s, count, answered_s - sent_s)
        for first, (sent_s, _) in enumerate(moves)
        for count, (_, answered_s) in enumerate(moves[first:], 1)
    )
