"""The checks in their order, and what becomes of each."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import closing
from typing import Literal, NamedTuple

from m2sim.client.errors import Disconnected
from m2sim.conform import company, timing, walls
from m2sim.conform.stage import Disturbed, Failed, Skipped, Stage, Target
from m2sim.protocol.capture import Entry

TRIES = 3  # of a check that monsters or other players disturb

Check = Callable[[Stage], Awaitable[None]]

# Those that get the mover kicked come late, and those that lead far away last.
CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        walls.moves,
        company.broadcasts,
        company.stacking,
        company.run_through_player,
        walls.walls,
        walls.true_position,
        timing.answers,
        walls.run_over_wall,
        walls.corners,
        timing.stall,
        company.jumps,
        timing.speed,
        walls.doors,
        walls.portals,
    )
}


class Outcome(NamedTuple):
    name: str
    result: Literal["pass", "fail", "skipped"]
    rule: str
    reason: str  # empty for a pass
    exchange: list[Entry]  # for a failure
    seconds: float


async def run_checks(target: Target, names: Sequence[str]) -> AsyncIterator[Outcome]:
    """Raises UserError if nobody can enter at all."""
    with closing(Stage(target)) as stage:
        await stage.open()
        for name in names:
            started_s, check = time.monotonic(), CHECKS[name]
            outcome = Outcome(name, "pass", check.__doc__ or "", "", [], 0)
            try:
                await _try(check, stage)
            except Skipped as error:
                outcome = outcome._replace(result="skipped", reason=str(error))
            except (Failed, Disconnected) as error:
                reason = str(error) if isinstance(error, Failed) else f"the session ended: {error}"
                outcome = outcome._replace(result="fail", reason=reason, exchange=stage.exchange())
            yield outcome._replace(seconds=round(time.monotonic() - started_s, 1))


async def _try(check: Check, stage: Stage) -> None:
    for tries_left in reversed(range(TRIES)):
        await stage.begin_check()
        try:
            if check is not walls.moves:
                await stage.require_walking()
            await check(stage)
            break
        except Disturbed:
            if not tries_left:
                raise
