"""Bytes to messages and back, for both links. Nothing here does I/O or reads a clock.

The client link is exported here. `records` holds message bodies, `link` the gate-M2 link, and
`layouts` the construct declarations that the fast code in all of them is tested against.
"""

from m2sim.protocol.dialects import CLASSIC, OPENMIR2
from m2sim.protocol.frames import FrameReader, frame
from m2sim.protocol.messages import CM, SM, Ack, Message, ProtocolError

__all__ = [
    "CLASSIC",
    "CM",
    "OPENMIR2",
    "SM",
    "Ack",
    "FrameReader",
    "Message",
    "ProtocolError",
    "frame",
]
