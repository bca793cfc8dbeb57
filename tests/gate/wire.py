"""What the gate's tests send, and how they read what came back."""

import re

from m2sim.protocol import CLASSIC, CM, SM, FrameReader, Message, frame


def login(name="tester", dialect=CLASSIC):
    return frame(dialect.encode_text(f"**{name}/{name}/2/120040918/9"), 1)


def walk(number=0, dialect=CLASSIC):
    return frame(dialect.pack(Message(CM.WALK, number)), number % 9 + 1)


def reasons(received, dialect=CLASSIC):
    """The word of each farewell in a client's input, which must end with one."""
    said = [dialect.unpack(payload) for payload in FrameReader(1 << 16).feed(bytes(received))]
    assert said[-1] == Message(SM.OUTOFCONNECTION)
    texts = [dialect.decode_text(message.body) for message in said if message[0] == SM.SYSMESSAGE]
    assert len(texts) == said.count(said[-1])
    return [re.search(r"\((\w+)\)", text)[1] for text in texts]


def proxy_v2(command, family, body):
    return b"\r\n\r\n\0\r\nQUIT\n" + bytes([command, family]) + len(body).to_bytes(2, "big") + body
