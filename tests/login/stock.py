"""A stock client's side of all three connections, on raw sockets.

It is written from the protocol's description and shares no code with m2sim, numbers included.
"""

import re
import socket
import struct
from itertools import cycle
from typing import NamedTuple

STEPS = [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)]


def encode(raw, dialect):
    if dialect == "classic":
        bits = "".join(f"{byte:08b}" for byte in raw)
        groups = [bits[i : i + 6].ljust(6, "0") for i in range(0, len(bits), 6)]
    else:
        groups = []
        for i in range(0, len(raw), 3):
            *firsts, third = [f"{byte ^ 0xAC:08b}" for byte in raw[i : i + 3]] + [""] * (
                len(raw) - i < 3
            )
            groups += [bits[:4] + bits[6:] for bits in firsts] + [third[2:]] * bool(third)
            groups.append(third[:2] + "".join(bits[4:6] for bits in firsts))
    return bytes(int(group, 2) + 0x3C for group in groups)


def decode(text, dialect):
    groups = [f"{char - 0x3C:06b}" for char in text]
    if dialect == "classic":
        bits = "".join(groups)
        return bytes(int(bits[i : i + 8], 2) for i in range(0, len(bits) - 7, 8))
    octets = []
    for i in range(0, len(groups), 4):
        *kept, rest = groups[i : i + 4]
        middles = [rest[4:]] if len(kept) == 1 else [rest[2:4], rest[4:]]
        octets += [k[:4] + middle + k[4:] for k, middle in zip(kept, middles, strict=False)]
        octets += [rest[:2] + third for third in kept[2:]]
    return bytes(int(bits, 2) ^ 0xAC for bits in octets)


class Said(NamedTuple):
    recog: int
    ident: int
    param: int
    tag: int
    series: int
    body: bytes  # decoded

    @property
    def text(self):
        return self.body.decode("gbk")

    @property
    def code(self):
        return self.ident, self.recog


class Line:
    def __init__(self, address, dialect="classic"):
        self.dialect = dialect
        self.socket = socket.create_connection((address[0], int(address[1])), timeout=20)
        self._counter = cycle(b"123456789")
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def framed(self, ident, text="", recog=0, param=0, tag=0):
        header = b"" if ident is None else struct.pack("<iHHHH", recog, ident, param, tag, 0)
        first, *others = text if isinstance(text, tuple) else [text]
        parts = [header + (first.encode("gbk") if isinstance(first, str) else first), *others]
        payload = b"".join(encode(part, self.dialect) for part in parts)
        return b"#%c%b!" % (next(self._counter), payload)

    def send(self, *message, **header):
        self.socket.sendall(self.framed(*message, **header))

    def read(self):
        """A message, an ack as text, or None once the server has closed the socket."""
        while b"!" not in self._unread:
            try:
                data = self.socket.recv(4096)
            except ConnectionResetError:
                return None
            if not data:
                return None
            self._unread += data
        frame, self._unread = self._unread.split(b"!", 1)
        assert frame[:1] == b"#"
        if frame[1:2] == b"+":
            return frame[1:].decode()
        header = struct.unpack("<iHHHH", decode(frame[1:17], self.dialect))
        return Said(*header, decode(frame[17:], self.dialect))

    def ask(self, *message, **header):
        self.send(*message, **header)
        return self.read()

    def until(self, *idents):
        """The next message of those kinds. `str` stands for an ack."""
        while (said := self.read()) is not None:
            if (str if isinstance(said, str) else said.ident) in idents:
                return said
        raise ConnectionError(f"closed before {idents}")

    def farewell(self):
        """The reason that the server gives before it closes the socket."""
        reason = self.until(100).text
        assert self.read().ident == 528
        assert self.read() is None
        return reason

    def refusal(self):
        """The same before entry, when a stock client shows only a notice."""
        notice = self.until(658).text
        reason = self.farewell()
        assert notice.endswith(" \x1b")
        assert re.sub("[ \x1b]", "", notice) == reason.replace(" ", "")  # wrapped
        return reason


class Game(Line):
    def __init__(self, address, name, account="guest", cert=2, dialect="classic", version=None):
        super().__init__(address, dialect)
        usual, code = (120040918, "9") if dialect == "classic" else (1200409180, "0" * 10)
        self.send(None, f"**{account}/{name}/{cert}/{version or usual}/{code}")

    def enter(self):
        newmap, logon = self.read(), self.read()
        assert (newmap.ident, logon.ident) == (51, 50)
        assert (newmap.recog, newmap.param, newmap.tag) == (logon.recog, logon.param, logon.tag)
        self.id, self.map, self.cell = logon.recog, newmap.text, (logon.param, logon.tag)
        self.sex, self.hair = logon.body[2] % 2, logon.body[2] // 2
        self.ability = self.until(52).body
        return self

    def act(self, ident, cell, direction):
        self.send(ident, recog=cell[0] + 65536 * cell[1], tag=direction)
        return self.until(str, 28)

    def walk(self, direction):
        target = self.cell[0] + STEPS[direction][0], self.cell[1] + STEPS[direction][1]
        word, tick = self.act(3011, target, direction).split("/")
        assert word == ("+GOOD" if self.dialect == "classic" else "+GD")
        self.cell = target
        return int(tick)

    def log_out(self):
        self.send(1009)
        while self.read() is not None:
            pass


class Account:
    """Logs in at the LoginGate, and holds the cert."""

    def __init__(self, server, name, password="secret", dialect="classic"):
        self.name, self.dialect = name, dialect
        with Line(server.addresses["login"], dialect) as login:
            servers = login.ask(2001, f"{name}/{password}")
            assert (servers.ident, servers.series) == (529, 1), servers
            chosen = login.ask(104, servers.text.split("/")[0])
        *self.select_address, cert = chosen.text.split("/")
        self.cert = int(cert)
        assert chosen.code == (530, self.cert)

    def select(self):
        line = Line(self.select_address, self.dialect)
        line.listing = line.ask(100, f"{self.name}/{self.cert}")
        assert (line.listing.ident, line.listing.tag) == (520, 1), line.listing
        return line

    def characters(self):
        with self.select() as line:
            return line.listing.text

    def create(self, name, hair=0, job=0, sex=0):
        with self.select() as line:
            return line.ask(101, f"{self.name}/{name}/{hair}/{job}/{sex}").code

    def play(self, name):
        with self.select() as line:
            start = line.ask(103, f"{self.name}/{name}")
        assert start.ident == 525
        return Game(start.text.split("/"), name, self.name, self.cert, self.dialect)


def account_record(account, password):
    """TUserEntry and TUserEntryAdd, each to be encoded by itself."""
    fields = [(account, 10), (password, 10), ("Real Name", 20), ("650101-1455111", 14)]
    raw = [(text if isinstance(text, bytes) else text.encode("gbk"), size) for text, size in fields]
    entry = b"".join(bytes([len(text)]) + text.ljust(size, b"\0") for text, size in raw)
    return entry.ljust(148, b"\0"), b"\x0cMy first pet".ljust(143, b"\0")


def try_password(server, text):
    with Line(server.addresses["login"]) as login:
        return login.ask(2001, text).code
