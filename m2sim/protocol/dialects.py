"""Messages to frame payloads and back, as the classic programs or OpenMir2 write them."""

import codecs
import re
from binascii import b2a_base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from m2sim.protocol import sixbit
from m2sim.protocol.messages import (
    ENCODED_HEADER_BYTES,
    HEADER,
    SM,
    Ack,
    Colour,
    Message,
    ProtocolError,
)

codecs.lookup("gbk")  # loaded now, since at the first login M2 may have no file to spare

_pack_header = HEADER.pack
_FROM_BASE64 = sixbit.FROM_BASE64
_BODY_LETTERS = sixbit.ALPHABET + b"/0123456789"
_ACK = re.compile(rb"\+(GOOD|GD|FAIL)/(\d{0,10})")

NOTICE_LINE_BYTES = 40  # of GBK: about the width of the stock client's dialog
# What is kept on one line: a Latin word or one other character, with any closing punctuation.
_WORD = re.compile(r" *(?:[!-~]{1,38}|[^ ])[，。、：；！？）]?")

HINT = re.compile(rb"[+=][A-Z]{2,8}")
"""Plain words that are no answer, such as `+PWR` and `=DIG`. They concern skills and mining."""


@dataclass(frozen=True, slots=True, repr=False)
class Dialect:
    """One way of writing the client link. Nothing on the wire announces it."""

    name: str
    encode: Callable[[bytes], bytes]
    decode: Callable[[bytes], bytes]
    """Never raises: what cannot be decoded gives no bytes, as in the original."""
    header: Callable[[int, int, int, int, int], bytes]
    """(ident, recog, param, tag, series) as 16 encoded bytes."""
    good_word: bytes
    acks_refusals: bool
    """True: a refused action gets +FAIL, then SM_MOVEFAIL. False: SM_MOVEFAIL is the answer."""
    server_config: SM
    login_version: int
    login_code: str

    def __repr__(self) -> str:
        return f"<Dialect {self.name}>"

    def encode_text(self, text: str) -> bytes:
        """What GBK cannot hold becomes `?`."""
        return self.encode(text.encode("gbk", "replace"))

    def decode_text(self, encoded: bytes) -> str:
        """The text up to the first NUL. What is not GBK becomes U+FFFD."""
        return self.decode(encoded).partition(b"\0")[0].decode("gbk", "replace")

    def pack(self, message: Message) -> bytes:
        """The payload of a frame: no `#`, counter or `!`."""
        ident, recog, param, tag, series, body = message
        return self.header(ident, recog, param, tag, series) + body

    def unpack(self, payload: bytes) -> Message | Ack:
        """Raises ProtocolError if the payload is neither."""
        if payload[:1] == b"+" and (ack := _ACK.fullmatch(payload)):
            return Ack(ack[1] != b"FAIL", int(ack[2] or 0))
        # Lists, such as that of SM_SENDUSEITEMS, have plain numbers and `/` between encoded parts.
        is_clean = not payload.translate(None, _BODY_LETTERS)
        raw = self.raw_header(payload[:ENCODED_HEADER_BYTES] if is_clean else payload)
        recog, ident, param, tag, series = HEADER.unpack(raw)
        return Message(ident, recog, param, tag, series, payload[ENCODED_HEADER_BYTES:])

    def raw_header(self, payload: bytes) -> bytes:
        """The 12 bytes that a payload starts with. Raises ProtocolError if it is no message."""
        if len(payload) < ENCODED_HEADER_BYTES or payload.translate(None, sixbit.ALPHABET):
            raise ProtocolError(f"{payload[:24]!r} is not an encoded message")
        return self.decode(payload[:ENCODED_HEADER_BYTES])

    def ack(self, good: bool, tick_ms: int) -> bytes:
        """The tick wraps after 24 days, because clients read it into an i32."""
        return b"+%b/%d" % (self.good_word if good else b"FAIL", tick_ms & 0x7FFF_FFFF)

    def farewell(self, text: str) -> list[bytes]:
        """The payloads that end a session: a red system message, then SM_OUTOFCONNECTION."""
        reason = Message(SM.SYSMESSAGE, param=Colour.RED, series=1, body=self.encode_text(text))
        return [self.pack(reason), self.pack(Message(SM.OUTOFCONNECTION))]

    def refusal(self, text: str) -> list[bytes]:
        """A farewell before SM_LOGON, when a notice is the only text that a stock client shows."""
        return [self.notice(text), *self.farewell(text)]

    def notice(self, text: str) -> bytes:
        """The payload of SM_SENDNOTICE, wrapped, since the stock client wraps nothing itself."""
        lines = "".join(f"{line} \x1b" for line in _wrapped(text))
        return self.pack(Message(SM.SENDNOTICE, 2000, body=self.encode_text(lines)))


def _wrapped(text: str) -> Iterator[str]:
    """Cuts characters and not bytes, because the second byte of one can be that of a backslash."""
    for paragraph in re.sub(r"[\\\x1b]", "\n", text).splitlines():
        line = ""
        for word in _WORD.findall(paragraph):
            if len((line + word).encode("gbk", "replace")) > NOTICE_LINE_BYTES:
                yield line
                line, word = "", word.lstrip(" ")
            line += word
        yield line


def _classic_header(ident: int, recog: int, param: int, tag: int, series: int) -> bytes:
    raw = _pack_header(recog, ident, param, tag, series)
    return b2a_base64(raw, newline=False).translate(_FROM_BASE64)


def _openmir2_header(ident: int, recog: int, param: int, tag: int, series: int) -> bytes:
    return sixbit.encode_openmir2(_pack_header(recog, ident, param, tag, series))


CLASSIC = Dialect(
    name="classic",
    encode=sixbit.encode_classic,
    decode=sixbit.decode_classic,
    header=_classic_header,
    good_word=b"GOOD",
    acks_refusals=True,
    server_config=SM.SERVERCONFIG,
    login_version=120040918,
    login_code="9",
)
OPENMIR2 = Dialect(
    name="openmir2",
    encode=sixbit.encode_openmir2,
    decode=sixbit.decode_openmir2,
    header=_openmir2_header,
    good_word=b"GD",
    acks_refusals=False,
    server_config=SM.SERVERCONFIG_OPENMIR2,
    login_version=1200409180,
    login_code="0000000000",
)
DIALECTS = {dialect.name: dialect for dialect in (CLASSIC, OPENMIR2)}
