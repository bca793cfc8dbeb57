"""One connection through the proxy, decoded as it passes and with its passwords masked."""

import re
from collections.abc import Iterator

from m2sim.protocol import Dialect
from m2sim.protocol.capture import UNREADABLE, Entry, RecordedStream, origin_of
from m2sim.protocol.recording import Direction, Segment
from m2sim.protocol.records import dialect_of

MASK = "***"
MAX_OPENING_BYTES = 1024

_PASSWORD_TEXTS = ("CM_IDPASSWORD", "CM_CHANGEPASSWORD")  # an account, and then passwords
_ACCOUNT = re.compile(r"[^/\t]*[/\t]")
_FIRST_PAYLOAD = re.compile(rb"#\d?([^#!]*)!")


class Transcript:
    """The client's first frame tells the dialect. `dialect` serves where it does not."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._opening: bytes | None = b""
        self._streams: dict[Direction, RecordedStream] = {}
        self.has_seen_password = False

    def read(self, segment: Segment) -> Iterator[Entry]:
        if segment.event:
            stream = self._streams.pop(segment.direction, None)
            entries = [*(stream.finish() if stream else ()), {"message": segment.event.upper()}]
        else:
            entries = self._decode(segment)
        for entry in entries:
            yield origin_of(segment) | (self._masked(entry) if segment.from_client else entry)

    def _decode(self, segment: Segment) -> list[Entry]:
        if segment.from_client and self._opening is not None:
            self._opening += segment.data
            if first := _FIRST_PAYLOAD.search(self._opening):
                self._dialect = dialect_of(first[1]) or self._dialect
            if first or len(self._opening) > MAX_OPENING_BYTES:
                self._opening = None
        if segment.direction not in self._streams:
            self._streams[segment.direction] = RecordedStream(segment, self._dialect)
        stream = self._streams[segment.direction]
        stream.dialect = self._dialect
        return list(stream.feed(segment))

    def _masked(self, entry: Entry) -> Entry:
        if entry["message"] in _PASSWORD_TEXTS:
            self.has_seen_password = True
            account = _ACCOUNT.match(entry["text"])
            return entry | {"text": (account[0] if account else "") + MASK}
        if "password" in entry:
            self.has_seen_password = True
            return entry | {"password": MASK}
        if entry["message"] in ("UNKNOWN", UNREADABLE):  # nobody can say that it holds none
            return entry | {field: MASK for field in ("body", "problem") if entry.get(field)}
        return entry
