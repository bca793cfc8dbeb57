"""The recording format: TCP traffic as one JSON object a line."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from m2sim.protocol.messages import ProtocolError

Direction = Literal["c2s", "s2c"]

_EVENTS = ("", "open", "fin", "reset")


class Segment(NamedTuple):
    """One line: some bytes of one connection, or an `event` in its life."""

    time_s: float
    connection: int
    port: int  # the server's
    direction: Direction  # on the gate-M2 link the gate is the client
    data: bytes = b""
    event: str = ""

    @property
    def from_client(self) -> bool:
        return self.direction == "c2s"

    def to_line(self) -> str:
        """Without the line break."""
        head = {"t": round(self.time_s, 6), "conn": self.connection, "port": self.port}
        content = {"event": self.event} if self.event else {"hex": self.data.hex()}
        return json.dumps({**head, "dir": self.direction, **content})


def read_recording(lines: Iterable[str | bytes]) -> Iterator[Segment]:
    """Passes over blank lines. Raises ProtocolError, with the line's number, for a bad one."""
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield _read_segment(line)
        except (ValueError, OverflowError, RecursionError):
            raise ProtocolError(
                f"line {number} of the recording is not a JSON object with t, conn, port,"
                " dir (c2s or s2c), and hex or event (open, fin or reset)."
            ) from None


def _read_segment(line: str | bytes) -> Segment:
    match json.loads(line):
        case {
            "t": int(time_s) | float(time_s),
            "conn": int(connection),
            "port": int(port),
            "dir": "c2s" | "s2c" as direction,
            **rest,
        }:
            digits, event = rest.get("hex"), rest.get("event", "")
            if math.isfinite(time_s) and event in _EVENTS and (event or isinstance(digits, str)):
                data = b"" if event else bytes.fromhex(str(digits))
                return Segment(float(time_s), connection, port, direction, data, event)
    raise ValueError(line)
