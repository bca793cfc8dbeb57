"""The link between a gate and M2: one stream of packets that carries all the gate's clients.

The packet header is the classic one in both dialects.
"""

import re
from collections.abc import Iterable
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

from m2sim.language import Text
from m2sim.protocol.messages import HEADER, Message, ProtocolError

MAGIC = 0xAA55AA55
_HEAD = Struct("<IiHHH2xi")  # magic, socket, slot, ident, user index, length
_HEAD_BYTES = _HEAD.size
_pack_head = _HEAD.pack

MAX_PAYLOAD_BYTES = 32767 - _HEAD_BYTES  # the classic M2 takes a larger packet for noise
MAX_TEXT_BYTES = MAX_PAYLOAD_BYTES - 1
MAX_SLOTS = 65536
HEARTBEAT_MS = 2000

# A whole header: the magic number, and a length of at most MAX_PAYLOAD_BYTES (0x7FEB) either way.
# The search tests the length too, or noise made of magic numbers would cost a Python loop each.
_VALID_HEAD = re.compile(
    rb"\x55\xAA\x55\xAA.{12}"
    rb"(?:.[\0-\x7E]\0\0|[\0-\xEB]\x7F\0\0|.[\x81-\xFF]\xFF\xFF|[\x15-\xFF]\x80\xFF\xFF)",
    re.DOTALL,
)

_NO_LOGIN = Text("the first frame is not a login line", "第一个数据包不是登录信息")
_TOO_SHORT = Text("{count} bytes are too few for a message", "{count} 字节不足以构成一条消息")


class GM(IntEnum):
    OPEN = 1
    CLOSE = 2
    CHECKSERVER = 3
    CHECKCLIENT = 4
    DATA = 5
    SERVERUSERINDEX = 6
    RECEIVE_OK = 7
    TEST = 20


_DATA = GM.DATA.value


class Packet(NamedTuple):
    """`is_text` marks a negative length. Only then is the closing NUL left out of `payload`."""

    ident: int
    socket: int = 0
    slot: int = 0
    user_index: int = 0
    payload: bytes = b""
    is_text: bool = False


class LinkReader:
    """Cuts a stream into packets, holding at most one unfinished packet.

    Like the original it passes over noise to the next header; `skipped_bytes` counts that.
    """

    __slots__ = ("_unfinished", "skipped_bytes")

    def __init__(self) -> None:
        self._unfinished = b""
        self.skipped_bytes = 0

    @property
    def pending_bytes(self) -> int:
        """The size of the unfinished packet that is being held."""
        return len(self._unfinished)

    def feed(self, data: bytes) -> list[Packet]:
        data = self._unfinished + data
        packets: list[Packet] = []
        # This loop sees every packet; tuple.__new__ is twice as fast as Packet(...).
        unpack_head, new, append = _HEAD.unpack_from, tuple.__new__, packets.append
        at, size = 0, len(data)
        while (start := at + _HEAD_BYTES) <= size:
            magic, socket, slot, ident, user_index, length = unpack_head(data, at)
            is_text = length < 0
            end = start - length if is_text else start + length
            if magic != MAGIC or end - start > MAX_PAYLOAD_BYTES:
                at = self._skip_noise(data, at)
            elif end > size:
                break
            else:
                payload = data[start : end - 1] if is_text else data[start:end]
                append(new(Packet, (ident, socket, slot, user_index, payload, is_text)))
                at = end
        self._unfinished = data[at:]
        return packets

    def count_as_noise(self, packet: Packet) -> None:
        self.skipped_bytes += _HEAD_BYTES + len(packet.payload)

    def _skip_noise(self, data: bytes, at: int) -> int:
        found = _VALID_HEAD.search(data, at + 1)
        resume = found.start() if found else len(data) - _HEAD_BYTES + 1
        self.skipped_bytes += resume - at
        return resume


def pack(
    ident: int, socket: int = 0, slot: int = 0, user_index: int = 0, payload: bytes = b""
) -> bytes:
    """Any packet whose length is not negative."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ProtocolError(f"a link packet holds at most {MAX_PAYLOAD_BYTES} bytes")
    return _pack_head(MAGIC, socket, slot, ident, user_index, len(payload)) + payload


def pack_open(socket: int, slot: int, address: str) -> bytes:
    return pack(GM.OPEN, socket, slot, 0, address.encode("ascii", "replace") + b"\0")


def pack_message(socket: int, slot: int, message: Message, user_index: int = 0) -> bytes:
    """GM_DATA in either direction: the raw header, and the body still encoded."""
    ident, recog, param, tag, series, body = message
    header = HEADER.pack(recog, ident, param, tag, series)
    return pack(_DATA, socket, slot, user_index, header + body + b"\0" if body else header)


def pack_text(socket: int, slot: int, text: bytes) -> bytes:
    """GM_DATA that the gate only wraps in `#` and `!`: at most MAX_TEXT_BYTES (32,746)."""
    if len(text) > MAX_TEXT_BYTES:
        raise ProtocolError(f"a text packet holds at most {MAX_TEXT_BYTES} bytes")
    return _pack_head(MAGIC, socket, slot, _DATA, 0, -1 - len(text)) + text + b"\0"


def pack_frames(socket: int, slot: int, payloads: Iterable[bytes]) -> bytes:
    """Any number of frame payloads for one client, joined by `!#` in as few packets as fit."""
    text = b"!#".join(payloads)
    packets = b""
    while len(text) > MAX_TEXT_BYTES and (cut := text.rfind(b"!#", 0, MAX_TEXT_BYTES + 2)) >= 0:
        packets += pack_text(socket, slot, text[:cut])
        text = text[cut + 2 :]
    return packets + pack_text(socket, slot, text) if text else packets


def unpack_address(payload: bytes) -> str:
    """The client's address in GM_OPEN."""
    return payload.partition(b"\0")[0].decode("ascii", "replace")


def unpack_login(payload: bytes) -> bytes:
    """The encoded login line in a client's first GM_DATA, which holds its whole frame."""
    if not (payload.startswith(b"#") and payload.endswith(b"!\0")):
        raise ProtocolError(_NO_LOGIN.cause())
    return payload[2:-2] if payload[1:2].isdigit() else payload[1:-2]


def unpack_message(payload: bytes) -> Message:
    """The message in any later GM_DATA whose length is not negative."""
    if len(payload) < HEADER.size:
        raise ProtocolError(_TOO_SHORT.cause(count=len(payload)))
    recog, ident, param, tag, series = HEADER.unpack_from(payload)
    return Message(ident, recog, param, tag, series, payload[HEADER.size :].removesuffix(b"\0"))
