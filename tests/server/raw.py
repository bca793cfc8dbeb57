"""A client written from the protocol description alone. It shares no code with m2sim."""

import asyncio
import base64
import struct
from typing import NamedTuple

_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_MIR = bytes(range(0x3C, 0x7C))
TURN, WALK, RUN, SPELL = 3010, 3011, 3013, 3017


def encode(raw):
    return base64.b64encode(raw).rstrip(b"=").translate(bytes.maketrans(_BASE64, _MIR))


def decode(text):
    return base64.b64decode(text.translate(bytes.maketrans(_MIR, _BASE64)) + b"==")


def packet(ident, x=0, y=0, direction=0):
    return b"#1" + encode(struct.pack("<HHHHHH", x, y, ident, 0, direction, 0)) + b"!"


class Said(NamedTuple):
    recog: int
    ident: int
    x: int
    y: int
    series: int
    body: bytes


def read_frame(frame):
    if frame.startswith(b"#+"):
        return frame[1:6].decode()
    return Said(*struct.unpack("<iHHHH", decode(frame[1:17])), frame[17:-1])


class RawClient:
    @classmethod
    async def enter(cls, server, name):
        self = cls()
        self.reader, self.writer = await asyncio.open_connection(server.host, server.port)
        return await self.log_in(name)

    async def log_in(self, name):
        self.send(b"#1" + encode(f"**account/{name}/4711/120040918/9".encode("gbk")) + b"!")
        self.entry = [await self.read() for _ in range(5)]
        self.cell = self.entry[0].x, self.entry[0].y
        return self

    def send(self, data):
        self.writer.write(data)

    async def read(self):
        """A Said, "+GOOD" or "+FAIL", or None once the socket has closed."""
        try:
            frame = await asyncio.wait_for(self.reader.readuntil(b"!"), 20)
        except asyncio.IncompleteReadError:
            self.writer.close()
            return None
        return read_frame(frame)

    async def outcome(self):
        """ "good", ("rollback", x, y), or ("kick", text) once the socket has closed."""
        text = None
        while (said := await self.read()) is not None:
            if said == "+GOOD":
                return "good"
            if said == "+FAIL":
                fail = await self.read()
                assert fail.ident == 28
                return "rollback", fail.x, fail.y
            if said.ident == 100:
                text = decode(said.body).decode("gbk")
                assert (await self.read()).ident == 528
        return "kick", text

    async def ask(self, ident, x, y):
        self.send(packet(ident, x, y))
        return await self.outcome()
