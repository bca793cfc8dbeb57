"""Bots on real sockets."""

import contextlib
import time
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from m2sim.client.bots.behaviours import KINDS
from m2sim.client.errors import Disconnected
from m2sim.client.maps import ClientMaps
from m2sim.client.wire import Wire
from m2sim.dismissal import NAME_OWNED
from m2sim.protocol.dialects import Dialect
from m2sim.terrain import Cell


class ClientConfig(NamedTuple):
    """A server, and what its clients have to know about it."""

    host: str
    port: int
    dialect: Dialect
    client_maps: ClientMaps | None = None
    step_ms: int = 600


class BotResult(NamedTuple):
    name: str
    kind: str
    played_s: float
    accepted: int
    refused: int
    map: str
    cell: Cell
    ending: str | None  # the server's words if it ended the session; None if the bot left


async def run_bot(
    config: ClientConfig, kind: str, name: str, seconds: float, seed: int = 0, cert: int = 2
) -> BotResult:
    """Play as one of `behaviours.KINDS` until time is up or the server ends it.

    Raises Disconnected if it cannot get in.
    """
    wire = Wire(config.dialect, config.client_maps)
    random = Random(f"{seed}/{name}")
    state = wire.state
    try:
        await wire.enter(config.host, config.port, name, cert=cert)
        bot = KINDS[kind](state, random, config.step_ms)
        started_s = time.monotonic()
        while wire.closed is None and (played_s := time.monotonic() - started_s) < seconds:
            due_s = bot.poll(played_s * 1000) / 1000 if state.is_playing else seconds
            await wire.wait_for_data(max(min(due_s, seconds) - played_s, 0.001))
        with contextlib.suppress(Disconnected):
            await wire.until(lambda: not state.unanswered)
        played_s, counts = time.monotonic() - started_s, (state.accepted_count, state.refused_count)
        return BotResult(name, kind, played_s, *counts, state.map, state.confirmed, wire.closed)
    finally:
        wire.close()


async def run_guest(
    config: ClientConfig, kind: str, names: Iterator[str], seconds: float, seed: int = 0
) -> BotResult:
    """`run_bot` under the next of `names` that no account owns."""
    for name in names:
        try:
            return await run_bot(config, kind, name, seconds, seed)
        except Disconnected as error:
            if str(error) not in NAME_OWNED:  # which holds it in each language
                raise
    raise Disconnected("accounts own all the names for bots. Give them another --prefix.")
