"""M2 with its login ports and storage, in this process, on a loop of its own."""

import asyncio
import contextlib
import socket
import threading
import time
from types import SimpleNamespace

from m2sim.app.gates import running_gates
from m2sim.runtime import process
from m2sim.server.discipline import M2Discipline
from m2sim.server.login.ports import LoginPorts, new_directory
from m2sim.server.m2 import M2
from m2sim.settings.loading import load_settings
from m2sim.storage.store import open_store
from m2sim.world.world import World
from tests.world.drawn import FIELD, field_with, world_of

GATE_PORT = 7201
TOWN = field_with((), size=80)  # the map of the stored databases


def wait_until(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@contextlib.contextmanager
def login_ports(*overrides, gate=False, envir=None, definition=None):
    """With `gate`, the game can be entered too. Set `peer` to have clients come from there."""
    settings = load_settings(overrides=["gate.port=0", *overrides], environ={})
    world = World(definition or world_of({"a": FIELD, "town": TOWN}, (30, 30)), settings)
    rig, ready, stop = SimpleNamespace(addresses={}, peer=None), threading.Event(), asyncio.Event()

    class Ports(LoginPorts):
        def _visit(self, exchange, address, *streams):
            return super()._visit(exchange, rig.peer or address, *streams)

    def listen(name):
        listener = socket.create_server(("127.0.0.1", 0))
        rig.addresses[name] = listener.getsockname()
        return listener

    async def serve():
        async with contextlib.AsyncExitStack() as parts:
            parts.callback(ready.set)
            enter, gate_port = parts.enter_async_context, GATE_PORT
            store = await enter(open_store(settings.storage, world.query.players))
            m2 = M2(world, directory := new_directory(world, store))
            ports = Ports(m2.game, store, directory)
            discipline = await enter(M2Discipline(m2.game, m2.now_ms, store, envir).running())
            discipline.on_bans_changed.append(ports.access.end_banned_certs)
            if gate:
                await enter(m2.serving(listen("m2")))
                m2_address = process.format_address(*rig.addresses["m2"])
                gates = parts.enter_context(running_gates(settings, m2_address, 1))
                parts.push_async_callback(gates.stop)
                _, gate_port = rig.addresses["gate"] = process.parse_address(await gates.ready())
                await gates.linked(m2.game.links)
            await enter(ports.serving(listen("login"), listen("select"), gate_port))
            rig.m2, rig.refusals, rig.loop = m2, m2.game.refusals, asyncio.get_running_loop()
            ready.set()
            await stop.wait()

    thread = threading.Thread(target=lambda: process.run(serve()))
    thread.start()
    ready.wait()
    loop = rig.loop
    try:
        yield rig
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
