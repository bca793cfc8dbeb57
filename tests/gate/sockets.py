"""A gate process, its clients and a stand-in for M2, on loopback."""

import asyncio
import re

from m2sim.protocol import CLASSIC, link
from m2sim.protocol.link import GM, LinkReader
from m2sim.protocol.stats import STATS_REQUEST, GateStats
from tests.gate.wire import login

PATIENCE_S = 20


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


class FakeM2:
    """Answers heartbeats, and each GM_DATA with +GOOD and the client's socket id."""

    def __init__(self):
        self.port = 0
        self.is_frozen = False
        self.links = []
        self.packets = []

    async def listen(self):
        loop = asyncio.get_running_loop()
        self.server = await loop.create_server(lambda: _Link(self), "127.0.0.1", self.port)
        self.port = self.server.sockets[0].getsockname()[1]

    def die(self):
        self.server.close()
        for transport in self.links:
            transport.abort()

    def got(self, ident):
        return [packet for packet in self.packets if packet.ident == ident]

    async def stats(self):
        before = len(self.got(GM.TEST))
        self.links[-1].write(link.pack(GM.TEST, payload=STATS_REQUEST))
        [answer] = await until(lambda: self.got(GM.TEST)[before:])
        return GateStats.from_bytes(answer.payload)


class _Link(asyncio.Protocol):
    def __init__(self, m2):
        self.m2 = m2
        self.reader = LinkReader()

    def connection_made(self, transport):
        self.transport = transport
        self.m2.links.append(transport)

    def data_received(self, data):
        answers = []
        for packet in self.reader.feed(data):
            self.m2.packets.append(packet)
            if packet.ident == GM.CHECKCLIENT:
                answers.append(link.pack(GM.CHECKSERVER))
            elif packet.ident == GM.DATA:
                ack = CLASSIC.ack(True, packet.socket)
                answers.append(link.pack_text(packet.socket, packet.slot, ack))
        if not self.m2.is_frozen:
            self.transport.write(b"".join(answers))


class Player:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def frame(self):
        return await asyncio.wait_for(self.reader.readuntil(b"!"), PATIENCE_S)

    async def rest(self):
        """All that comes until the gate closes."""
        received = await asyncio.wait_for(self.reader.read(), PATIENCE_S)
        self.writer.close()
        return received

    async def log_in(self):
        self.writer.write(login())
        self.socket = CLASSIC.unpack((await self.frame())[1:-1]).tick
        return self


class GateProcess:
    def __init__(self, process):
        self.process = process
        self.writers = []

    async def ready(self):
        line = await asyncio.wait_for(self.process.stdout.readline(), PATIENCE_S)
        self.ready_line = line.decode()
        self.port = int(re.match(r"ready gate=[\d.]+:(\d+) ", self.ready_line)[1])

    async def connect(self, port=None, source="127.0.0.1"):
        address = "127.0.0.1", port or self.port
        reader, writer = await asyncio.open_connection(*address, local_addr=(source, 0))
        self.writers.append(writer)
        return Player(reader, writer)

    async def player(self):
        return await (await self.connect()).log_in()

    async def logged(self, text):
        await asyncio.wait_for(self.process.stderr.readuntil(text.encode()), PATIENCE_S)

    async def outcome(self):
        """The exit code and the rest of the log."""
        log = await asyncio.wait_for(self.process.stderr.read(), PATIENCE_S)
        return await self.process.wait(), log.decode()
