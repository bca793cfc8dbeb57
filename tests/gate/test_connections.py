import asyncio
import socket
import struct

import pytest

from gate.connections import ClientConnection, LinkConnection, now_ms, pause
from gate.tunnels import ProxiedClient
from m2sim.guard import Guard, GuardedRelay, GuardProxy
from m2sim.protocol import CLASSIC, link
from m2sim.relay import Relay
from m2sim.runtime import process
from m2sim.settings.gate import GateSettings
from m2sim.settings.model import Settings
from tests.gate.rig import Wire
from tests.gate.wire import login, reasons, walk


@pytest.mark.parametrize("run", [process.run, asyncio.run], ids=["uvloop", "asyncio"])
def test_m2s_last_words_survive_a_write_to_the_link_that_it_has_reset(run):
    relay, player = Relay(GateSettings(), CLASSIC), Wire()

    async def scene(listener):
        dial = asyncio.get_running_loop().create_connection
        _, connection = await dial(lambda: LinkConnection(relay), *listener.getsockname())
        client = relay.client_opened(player, "127.0.0.1", now_ms())
        with listener.accept()[0] as m2:
            m2.sendall(link.pack_frames(1, 0, CLASSIC.farewell("Stopping (maintenance)")))
            m2.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        relay.client_data(client, login(), now_ms())
        await connection.lost.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        run(scene(listener))
    assert reasons(player.written) == ["maintenance"]


@pytest.mark.parametrize("run", [process.run, asyncio.run], ids=["uvloop", "asyncio"])
def test_a_client_is_not_read_while_its_server_is_dialled(run):
    proxy = GuardProxy(Guard(Settings()), lambda tunnel: None, pause)

    async def scene(listener):
        dial = asyncio.get_running_loop().create_connection
        transport, _ = await dial(lambda: ProxiedClient(proxy, 60_000), *listener.getsockname())
        await asyncio.sleep(0)
        is_reading = transport.is_reading()
        transport.abort()
        assert not is_reading

    with socket.create_server(("127.0.0.1", 0)) as listener:
        run(scene(listener))


async def test_a_read_may_be_a_bytearray_as_it_is_on_windows():
    guard = Guard(Settings())
    relay = GuardedRelay(guard)
    relay.link_opened(Wire(), now_ms())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        transport, connection = await asyncio.get_running_loop().create_connection(
            lambda: ClientConnection(relay, 60_000), *listener.getsockname()
        )
        for data in login(), walk():
            connection.data_received(bytearray(data))
        transport.abort()
    assert guard.counts.moves == 1
