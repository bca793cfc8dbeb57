"""The login ports and storage without a world's maps, on a loop of their own."""

import asyncio
import contextlib
import socket
import threading
import time
from collections import Counter
from types import SimpleNamespace

from m2sim.runtime import process
from m2sim.server.login.ports import LoginPorts
from m2sim.settings import load_settings
from m2sim.storage.store import open_store

GATE_PORT = 7201


def wait_until(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@contextlib.contextmanager
def login_ports(*overrides):
    settings = load_settings(overrides=overrides, environ={})
    listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in ("login", "select")}
    addresses = {name: listener.getsockname() for name, listener in listeners.items()}
    rig, stop = SimpleNamespace(addresses=addresses, refusals=Counter()), threading.Event()

    async def serve():
        async with open_store(settings.storage, list) as store:
            ports = LoginPorts(
                SimpleNamespace(settings=settings, query=SimpleNamespace(player_named={}.get)),
                store,
            )
            async with ports.serving(*listeners.values(), GATE_PORT, rig.refusals):
                await asyncio.to_thread(stop.wait)

    thread = threading.Thread(target=lambda: process.run(serve()))
    thread.start()
    try:
        yield rig
    finally:
        stop.set()
        thread.join()
