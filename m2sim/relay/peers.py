"""The two ends that the relay talks to, and what it remembers of a client."""

from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import IPv4Address, IPv6Address
from typing import Protocol

from m2sim.protocol.frames import FrameReader

Address = IPv4Address | IPv6Address


class Peer(Protocol):
    """The part of an asyncio transport that the relay uses."""

    def write(self, data: bytes, /) -> None:
        """May raise RuntimeError once the connection is lost, as uvloop's does."""

    def close(self) -> None:
        """Close once all that was written has gone out."""

    def abort(self) -> None: ...

    def get_write_buffer_size(self) -> int: ...


class ClientPhase(Enum):
    """A client only moves down this list."""

    PROXY_HEADER = auto()
    LOGIN_LINE = auto()
    PLAYING = auto()
    CLOSING = auto()
    GONE = auto()


@dataclass(slots=True, eq=False)
class GateClient:
    """The handle that `Relay.client_opened` returns. Its fields are the relay's own."""

    peer: Peer
    address: Address
    reader: FrameReader
    phase: ClientPhase = ClientPhase.PROXY_HEADER
    proxy_header: bytes = b""
    socket: int = 0  # 0 until M2 is told of this client
    slot: int = 0
    user_index: int = 0
    held: bytes = b""  # this and the next two belong to Downlink
    has_turn: bool = False
    last_written: bytes = b""
    paid_until: int = 0  # this and the next belong to FrameLimit
    forgiven: int = 0
