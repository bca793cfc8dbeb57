"""A Mir2 server that shares no code with ours, written from docs/protocol.md, with faults to plant.

It differs from ours where the protocol leaves room: it refuses early moves and never delays them,
starts players far apart, and says things that ours does not.
"""

import asyncio
import base64
import itertools
import struct

MAPS = {
    "hall": """
        ####################
        #..................#
        #..................#
        #......#.......###.#
        #......#.......#.#.#
        #..............#1#.#
        #..................#
        #..................#
        #..................#
        ####################
    """,
    "cellar": """
        #######
        #.....#
        #.....#
        #######
    """,
}
ROWS = {name: text.split() for name, text in MAPS.items()}
STARTS = (3, 5), (13, 2)
PORTAL, PORTAL_TARGET = ("hall", 18, 8), ("cellar", 2, 1)
STEP_S = 0.6
WAYS = (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)

BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
MIR = bytes(range(0x3C, 0x7C))


def write_world(folder):
    """The same maps, as m2sim reads them."""
    for part in "Map", "Envir":
        (folder / part).mkdir(parents=True)
    for name, rows in ROWS.items():
        header = f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n"
        (folder / f"Map/{name}.map").write_text(header + "\n".join(rows).replace("#", "@") + "\n")
    portal = "{} {},{} -> {} {},{}".format(*PORTAL, *PORTAL_TARGET)
    (folder / "Envir/MapInfo.txt").write_text(f"[hall Hall]\n[cellar Cellar]\n{portal}\n")
    (folder / "Envir/StartPoint.txt").write_text("hall 1 1\n")  # which this server ignores
    return folder


def encode(raw):
    return base64.b64encode(raw).rstrip(b"=").translate(bytes.maketrans(BASE64, MIR))


def decode(text):
    return base64.b64decode(text.translate(bytes.maketrans(MIR, BASE64)) + b"==")


def sign(number):
    return (number > 0) - (number < 0)


class World:
    def __init__(self, *faults):
        self.faults = set(faults)
        self.players, self.ids, self.starts = set(), itertools.count(700), itertools.cycle(STARTS)
        self.door_closes_s = 0

    def connection(self):
        return Player(self)


class Player(asyncio.Protocol):
    def __init__(self, world):
        self.world, self.faults = world, world.faults
        self.loop = asyncio.get_running_loop()
        self.unread, self.id, self.map = b"", 0, "hall"
        self.tokens, self.counted_s = 4, self.loop.time()

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        self.world.players.discard(self)
        self.tell_others(30)

    def data_received(self, data):
        *frames, self.unread = (self.unread + data).replace(b"*", b"").split(b"!")
        for frame in frames:
            if self.transport.is_closing():
                return
            if not self.id:
                self.enter()
                continue
            recog, ident, x, y, _ = struct.unpack("<iHHHH", decode(frame[2:18]))
            if ident in (3011, 3013):
                self.move(recog & 0xFFFF, recog >> 16, is_run=ident == 3013)
            elif ident == 3010 and "ignores turns" not in self.faults:
                self.ack(b"GOOD")
            elif ident == 1002 and "doors stay shut" not in self.faults:
                self.world.door_closes_s = self.loop.time() + 5
                self.say(612, 0, x, y)
                self.loop.call_later(5, self.say, 614, 0, x, y)

    def send(self, payload):
        if not self.transport.is_closing():
            self.transport.write(b"#" + payload + b"!")

    def say(self, ident, actor, x=0, y=0, body=b""):
        self.send(encode(struct.pack("<iHHHH", actor, ident, x, y, 0)) + encode(body))

    def ack(self, word):
        for _ in range(1 + ("answers twice" in self.faults)):
            self.send(b"+%b/%d" % (word, self.loop.time() * 1000))

    def others(self):
        return [it for it in self.world.players if it is not self and it.map == self.map]

    def tell_others(self, ident):
        for other in self.others() * ("no broadcasts" not in self.faults):
            x = self.x + ("wrong cells in broadcasts" in self.faults and ident == 13)
            other.say(ident, self.id, x, self.y, bytes(8))

    def enter(self):
        self.id, (self.x, self.y) = next(self.world.ids), next(self.world.starts)
        while self.is_taken(self.x, self.y):
            self.x -= 1
        self.world.players.add(self)
        self.say(51, self.id, self.x, self.y, b"hall")
        self.send(b"*+PWR")
        self.say(50, self.id, self.x, self.y, bytes(16))
        self.say(4242, 0, body=b"a message of this engine's own")
        self.tell_others(10)
        for other in self.others():
            other.tell_others(10)

    def is_wall(self, x, y):
        rows = ROWS[self.map]
        mark = rows[y][x] if 0 <= y < len(rows) and 0 <= x < len(rows[0]) else "#"
        is_shut = self.loop.time() > self.world.door_closes_s and "no doors" not in self.faults
        return "no walls" not in self.faults and (mark == "#" or (mark == "1" and is_shut))

    def is_taken(self, x, y):
        return any((it.x, it.y) == (x, y) for it in self.others())

    def is_early(self):
        step_s = 0.4 if "lax speed limit" in self.faults else STEP_S
        now_s = self.loop.time()
        self.tokens = min(self.tokens + (now_s - self.counted_s) * 1.02 / step_s, 4)
        self.counted_s = now_s
        is_early = self.tokens < 1 and "no speed limit" not in self.faults
        self.tokens -= self.tokens >= 1
        return is_early

    def may_go(self, dx, dy, length):
        x, y, faults = self.x, self.y, self.faults
        end, middle = (x + dx * length, y + dy * length), (x + dx, y + dy)
        is_corner = self.is_wall(x + dx, y) or self.is_wall(x, y + dy)
        if length == 2:
            is_corner |= self.is_wall(end[0], middle[1]) or self.is_wall(middle[0], end[1])
        return not (
            "refuses everything" in faults
            or self.is_wall(*end)
            or (self.is_wall(*middle) and "runs jump walls" not in faults)
            or (dx and dy and is_corner and "cuts corners" not in faults)
            or (self.is_taken(*end) and "stacking" not in faults)
            or (length == 2 and self.is_taken(*middle) and "runs through players" not in faults)
        )

    def move(self, x, y, is_run):
        dx, dy = sign(x - self.x), sign(y - self.y)
        length = max(abs(x - self.x), abs(y - self.y))
        is_step = (self.x + dx * length, self.y + dy * length) == (x, y) and length <= 1 + is_run
        if self.is_early():
            (self.kick if "kicks for lag" in self.faults else self.refuse)()
        elif length > 2 and "kicks jumps" in self.faults:
            self.kick()
        elif length > 2 and "steps towards jumps" in self.faults:
            self.x, self.y = self.x + dx, self.y + dy
            self.tell_others(11)
            self.ack(b"FAIL")
        elif length and (self.may_go(dx, dy, length) if is_step else "teleports" in self.faults):
            self.accept(x, y, is_run)
        else:
            self.refuse()

    def accept(self, x, y, is_run):
        self.x, self.y = x, y
        if "refusals overtake" in self.faults:
            self.loop.call_later(0.1, self.ack, b"GOOD")
        else:
            self.ack(b"GOOD")
        self.tell_others(13 if is_run else 11)
        if (self.map, x, y) == PORTAL and "no portals" not in self.faults:
            self.tell_others(30)
            self.map, self.x, self.y = PORTAL_TARGET
            self.say(633, 0)
            self.say(634, self.id, self.x, self.y, self.map.encode())

    def refuse(self):
        self.ack(b"FAIL")
        if "no SM_MOVEFAIL" not in self.faults:
            x = self.x + ("wrong cell in SM_MOVEFAIL" in self.faults)
            self.say(28, self.id, x, self.y, bytes(8))

    def kick(self):
        self.say(100, 0, body=b"Out you go\x1b[2J")
        self.transport.close()
