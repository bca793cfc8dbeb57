"""One connection through the proxy, decoded as it passes and with its secrets masked."""

import re
from collections.abc import Iterator

from m2sim.protocol.capture import Entry, RecordedStream, origin_of
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.masking import PASSWORD_MESSAGES, masked
from m2sim.protocol.recording import Direction, Segment
from m2sim.protocol.records import dialect_of

MAX_OPENING_BYTES = 1024

_FIRST_PAYLOAD = re.compile(rb"#\d?([^#!]*)!")


class Transcript:
    """The client's first frame tells the dialect. `dialect` serves where it does not."""

    def __init__(self, dialect: Dialect, *, show_secrets: bool = False) -> None:
        self._show_secrets = show_secrets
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
            self.has_seen_password |= entry["message"] in PASSWORD_MESSAGES
            whole = origin_of(segment) | entry
            yield whole if self._show_secrets else masked(whole)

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
