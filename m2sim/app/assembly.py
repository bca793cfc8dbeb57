"""Puts M2's parts together, announces them, and takes them apart again in reverse."""

import asyncio
import logging
import socket
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from m2sim import console
from m2sim.app import kernels
from m2sim.app.gates import Gates
from m2sim.definitions import pace_notice
from m2sim.errors import UserError
from m2sim.formats.world import load_world_with
from m2sim.runtime import process
from m2sim.runtime.garbage import collect_in_steps
from m2sim.server.discipline import M2Discipline
from m2sim.server.journal.space import free_reserve
from m2sim.server.journal.writer import recording
from m2sim.server.login.ports import LoginPorts, new_directory
from m2sim.server.m2 import M2
from m2sim.settings.model import Settings
from m2sim.storage.file import log_folder
from m2sim.storage.store import open_store
from m2sim.world.world import World

log = logging.getLogger(__name__)


async def serve(
    settings: Settings, folder: Path, listeners: dict[str, socket.socket], gates: Gates | None
) -> None:
    loaded = load_world_with(folder, settings.world)
    async with AsyncExitStack() as parts:
        world = World(loaded.definition, settings)
        free_reserve(settings)
        store = await parts.enter_async_context(open_store(settings.storage, world.query.players))
        parts.enter_context(kernels.compiling_aside())
        m2 = M2(world, directory := new_directory(world, store))
        await kernels.wait_if_needed(world)
        login = LoginPorts(m2.game, store, directory)
        discipline = M2Discipline(m2.game, m2.now_ms, store, loaded.envir)
        discipline.on_bans_changed.append(login.access.end_banned_certs)
        await parts.enter_async_context(discipline.running())
        addresses = {name: _address(listener) for name, listener in listeners.items()}
        if gates:
            addresses = {"gate": await gates.ready(), **addresses}
        await parts.enter_async_context(
            console.serving(m2, discipline, listeners["console"], addresses.get("gate"))
        )
        records = settings.storage.folder and settings.storage.journal_mb
        if records and (journal := parts.enter_context(recording(m2.world))):
            m2.game.observers.append(journal.observe)
        loaded.log_summary()
        log_folder(settings.storage.folder)
        if notice := pace_notice(settings.movement, loaded.definition.rules):
            log.warning("%s", notice)
        m2.world.prepare()
        parts.callback(asyncio.create_task(collect_in_steps(partial(_load, world))).cancel)

        reload = partial(discipline.reload, by="SIGHUP")
        stop = process.stop_on_signals(lambda: discipline.do_soon(reload))
        await parts.enter_async_context(m2.serving(listeners["m2"]))
        if gates:
            parts.push_async_callback(gates.stop)
            await gates.linked(m2.game.links)
        gate_port = process.parse_address(addresses["gate"])[1] if gates else settings.gate.port
        await parts.enter_async_context(
            login.serving(listeners["login"], listeners["select"], gate_port)
        )
        print("ready", *(f"{name}={address}" for name, address in addresses.items()), flush=True)
        await _wait(stop, gates)


def _load(world: World) -> int:
    stats = world.query.stats()
    return world.query.player_count + stats.maps_loaded + sum(stats.monsters.values())


def _address(listener: socket.socket) -> str:
    return process.format_address(*listener.getsockname()[:2])


async def _wait(stop: asyncio.Event, gates: Gates | None) -> None:
    watching = asyncio.create_task(gates.watch() if gates else asyncio.Event().wait())
    watching.add_done_callback(lambda _: stop.set())
    await stop.wait()
    if not watching.cancel():
        raise UserError("no gate is left, so M2 stops too.")
