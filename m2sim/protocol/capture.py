"""Reads a capture of either link, in either direction and dialect, into named fields."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from construct import ConstructError

from m2sim.protocol import link
from m2sim.protocol.dialects import DIALECTS, HINT, Dialect
from m2sim.protocol.layouts import MESSAGES
from m2sim.protocol.link import GM, LinkReader, Packet
from m2sim.protocol.messages import CM, HEADER, SM, Ack, Message, ProtocolError
from m2sim.protocol.recording import Segment, read_recording
from m2sim.protocol.records import LoginLine

Entry = dict[str, Any]
"""A `message` name and that message's fields."""

UNKNOWN, UNREADABLE = "UNKNOWN", "UNREADABLE"

_HEX = re.compile(rb"[0-9a-fA-F\s:]+")
_FRAME = re.compile(rb"#[^#!]*!?")
_LOGIN_PACKET = re.compile(rb"#\d?[<-{]{12,}!\0")
_PCAP_STARTS = (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\n\r\r\n")
_SAMPLE_BYTES = 1 << 16  # what the dialect is guessed from
_SAMPLE_ENTRIES = 2000  # the same, of a recording
_MAX_FRAME_BYTES = 1 << 20
_MAGIC = link.MAGIC.to_bytes(4, "little")
_RECORDING_LINE = re.compile(r'{\s*"\w+"\s*:')
_NAMES = {
    side: {ident.value: f"{side.__name__}_{ident.name}" for ident in side} for side in (CM, SM)
}
_LINK_NAMES = {ident.value: f"GM_{ident.name}" for ident in GM}


class Capture(NamedTuple):
    dialect: Dialect
    entries: Iterator[Entry]


def read_capture(data: bytes, dialect: Dialect | None = None) -> Capture:
    """`data` is a recording; or frames, bare payloads or link packets, as they are or in hex."""
    text = data.decode(json.detect_encoding(data), "replace")
    if _is_recording(text[:_SAMPLE_BYTES]):
        segments = list(read_recording(text.splitlines()))
        dialect = dialect or _guess(
            lambda it: islice(_read_recording(segments, it), _SAMPLE_ENTRIES)
        )
        return Capture(dialect, _read_recording(segments, dialect))
    data = _unhexed(data)
    if data.startswith(_PCAP_STARTS):
        raise ProtocolError("this is a pcap file. Export one TCP stream from it, raw or as hex.")
    read = _read_link if _MAGIC in data else _read_frames
    dialect = dialect or _guess(partial(read, data[:_SAMPLE_BYTES]))
    return Capture(dialect, read(data, dialect))


def _is_recording(text: str) -> bool:
    """A log or a link capture may hold JSON too, but beside frames or binary."""
    return bool(_RECORDING_LINE.search(text)) and not re.search("[!\0]", text)


def _unhexed(data: bytes) -> bytes:
    if not _HEX.fullmatch(data):
        return data
    digits = b"".join(data.replace(b":", b"").split())
    if len(digits) % 2:
        raise ProtocolError("the hex has an odd number of digits.")
    return bytes.fromhex(digits.decode())


def _guess(read_sample: Callable[[Dialect], Iterator[Entry]]) -> Dialect:
    """The dialect in which the most messages make sense."""

    def fit(dialect: Dialect) -> int:
        return sum(entry["message"] not in (UNREADABLE, UNKNOWN) for entry in read_sample(dialect))

    return max(DIALECTS.values(), key=fit)


def _read_recording(segments: list[Segment], dialect: Dialect) -> Iterator[Entry]:
    """Each message is given the time of the segment that completes it."""
    streams: dict[tuple[int, str], RecordedStream] = {}
    for segment in segments:
        if segment.event:
            yield origin_of(segment) | {"message": segment.event.upper()}
        elif segment.data:
            key = segment.connection, segment.direction
            stream = streams[key] = streams.get(key) or RecordedStream(segment, dialect)
            yield from (origin_of(segment) | entry for entry in stream.feed(segment))
    for stream in streams.values():
        yield from (origin_of(stream.latest) | entry for entry in stream.finish())


def origin_of(segment: Segment) -> Entry:
    return dict(zip(("t", "conn", "port", "dir"), segment[:4], strict=True))


class RecordedStream:
    """One direction of a recorded connection, of either link."""

    def __init__(self, first: Segment, dialect: Dialect) -> None:
        is_link = _MAGIC in first.data or _MAGIC.startswith(first.data)
        self._link = LinkReader() if is_link else None
        self._unfinished = bytearray()
        self.dialect = dialect
        self.latest = first

    def feed(self, segment: Segment) -> Iterator[Entry]:
        self.latest = segment
        if self._link:
            yield from _read_packets(self._link.feed(segment.data), self.dialect)
            return
        head, mark, rest = segment.data.rpartition(b"!")
        if mark:
            whole, self._unfinished = bytes(self._unfinished + head + mark), bytearray()
            yield from _read_frames(whole, self.dialect, segment.from_client)
        self._unfinished += rest
        if len(self._unfinished) > _MAX_FRAME_BYTES:
            yield from self.finish()
            self._unfinished.clear()

    def finish(self) -> Iterator[Entry]:
        if self._link:
            yield from _leftovers(self._link)
        elif rest := self._unfinished.strip(b"*"):
            yield _unreadable(f"{len(rest)} bytes belong to no whole frame")


def _read_frames(data: bytes, dialect: Dialect, from_client: bool = False) -> Iterator[Entry]:
    """Text between frames, such as a log's timestamps, is passed over."""
    data = data.replace(b"*", b"")
    if b"#" not in data:
        yield from (_read_payload(word.removesuffix(b"!"), dialect) for word in data.split())
    for found in _FRAME.finditer(data):
        text = b"".join(found[0].split())
        if text.endswith(b"!"):
            yield _read_payload(text[1:-1], dialect, from_client)
        else:
            yield _unreadable(f"{text[:24]!r} has no closing '!'")


def _read_payload(payload: bytes, dialect: Dialect, from_client: bool = False) -> Entry:
    if payload[:1].isdigit():
        payload, from_client = payload[1:], True
    if HINT.fullmatch(payload):
        return {"message": "HINT", "word": payload.decode()}
    try:
        return {"message": "LOGIN", **LoginLine.parse(dialect.decode_text(payload))._asdict()}
    except ProtocolError:
        pass
    try:
        said = dialect.unpack(payload)
    except ProtocolError as error:
        return _unreadable(str(error))
    if isinstance(said, Ack):
        return {"message": "ACK", **said._asdict()}
    return _describe(said, dialect, from_client)


def _describe(message: Message, dialect: Dialect, from_client: bool = False) -> Entry:
    """Ident 100 means one thing from a client and another from a server."""
    likely, other = (CM, SM) if from_client else (SM, CM)
    ident, recog, param, tag, series, body = message
    name = _NAMES[likely].get(ident) or _NAMES[other].get(ident)
    plain = {**message._asdict(), "body": dialect.decode(body).hex()}
    if name is None:
        return {"message": UNKNOWN, **plain}
    raw = HEADER.pack(recog, ident, param, tag, series) + body
    try:
        fields = dict(_flattened(MESSAGES[name].parse(raw, dialect=dialect)))
    except ConstructError:
        return _unreadable(f"the body of {name} is too short") | plain
    return {"message": name, **fields}


def _flattened(container: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in container.items():
        if isinstance(value, dict):
            yield from _flattened(value)
        elif not key.startswith("_"):
            yield key, list(value) if isinstance(value, list) else value


def _read_link(data: bytes, dialect: Dialect) -> Iterator[Entry]:
    reader = LinkReader()
    yield from _read_packets(reader.feed(data), dialect)
    yield from _leftovers(reader)


def _leftovers(reader: LinkReader) -> Iterator[Entry]:
    if unread := reader.skipped_bytes + reader.pending_bytes:
        yield _unreadable(f"{unread} bytes belong to no whole packet")


def _read_packets(packets: list[Packet], dialect: Dialect) -> Iterator[Entry]:
    for packet in packets:
        name = _LINK_NAMES.get(packet.ident, f"GM_{packet.ident}")
        for entry in _read_packet(packet, dialect):
            yield {"message": name, "socket": packet.socket, "slot": packet.slot, **entry}


def _read_packet(packet: Packet, dialect: Dialect) -> Iterator[Entry]:
    payload = packet.payload
    if packet.ident == GM.OPEN:
        yield {"address": link.unpack_address(payload)}
    elif packet.ident == GM.SERVERUSERINDEX:
        yield {"user_index": packet.user_index}
    elif packet.ident != GM.DATA:
        yield {"text": payload.decode("utf-8", "replace")} if payload else {}
    elif packet.is_text:
        yield from (_read_payload(part, dialect) for part in payload.split(b"!#"))
    elif _LOGIN_PACKET.fullmatch(payload):
        yield _read_payload(link.unpack_login(payload), dialect)
    elif len(payload) < HEADER.size:
        yield _unreadable(f"{len(payload)} bytes are too few for a message")
    else:
        yield _describe(link.unpack_message(payload), dialect)


def _unreadable(problem: str) -> Entry:
    return {"message": UNREADABLE, "problem": problem}
