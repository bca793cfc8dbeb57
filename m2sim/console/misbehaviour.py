"""The ways in which a visitor can break the rules with their own player."""

import asyncio
import random
import time
from itertools import count

from m2sim.client import Client
from m2sim.client.state import ClientState
from m2sim.terrain.directions import ahead
from m2sim.world.commands import Refused

MAX_STEPS_TO_A_WALL = 100
SPEED = 3  # times the allowed pace, so that an idle player's credit is spent in a few seconds
SPEEDING_S = 30  # it ends by itself where kicking is off
TELEPORT_CELLS = 8


async def walk_into_wall(client: Client, state: ClientState) -> None:
    """Heads for the nearest wall in a straight line, and does not stop. Raises Refused."""
    for _ in range(MAX_STEPS_TO_A_WALL):
        ways = [(cells, way) for way in range(0, 8, 2) if (cells := _to_wall(state, way))]
        if not ways:
            break
        cells, direction = min(ways)
        answer = await (client.run if cells > 2 else client.walk)(direction)
        if cells == 1 and not answer.accepted:
            return
    raise Refused("no wall can be reached in a straight line from here")


async def speed(client: Client, state: ClientState, step_ms: int) -> None:
    """Legal steps, sent without waiting: the answers come at the server's pace."""
    direction, until_s = random.randrange(8), time.monotonic() + SPEEDING_S
    async with asyncio.TaskGroup() as moves:
        while time.monotonic() < until_s:
            if not _is_clear(state, direction):
                ways = [way for way in range(8) if _is_clear(state, way)]
                direction = random.choice(ways or [direction])
            moves.create_task(client.send_move(*ahead(state.cell, direction)))
            await asyncio.sleep(step_ms / SPEED / 1000)


async def teleport(client: Client, state: ClientState) -> None:
    """Towards the top left where there is room, because a cell has no negative coordinates."""
    x, y = state.cell
    x += TELEPORT_CELLS if x < TELEPORT_CELLS else -TELEPORT_CELLS
    await client.send_move(x, y)


def _to_wall(state: ClientState, direction: int) -> int | None:
    """How many cells away it is, unless someone or a portal is in the way."""
    around, others = state.surroundings, state.view.blockers()
    for cells in count(1):
        cell = ahead(state.cell, direction, cells)
        if around is None or cell in others or cell in around.portals or min(cell) < 0:
            break
        if not around.grid.is_free(cell):
            return cells
    return None


def _is_clear(state: ClientState, direction: int) -> bool:
    around, cell = state.surroundings, ahead(state.cell, direction)
    if around is None or cell in around.portals or cell in state.view.blockers():
        return False
    return around.can_step(state.cell, direction)
