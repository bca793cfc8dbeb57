"""One client's state at the gate, and the phases of its connection.

    ACCEPTED --admitted--> LOGIN_LINE --logged in--> PLAYING
        |                      |                        |
        +----------------------+------------------------+--dismissed--> CLOSING

Every phase leads to GONE when the socket closes. Only `ClientConnections` changes a phase.
"""

from dataclasses import dataclass
from enum import Enum, auto

from m2sim.addresses import Address
from m2sim.protocol.frames import FrameReader
from m2sim.relay.peers import Peer


class ClientPhase(Enum):
    ACCEPTED = auto()  # lasts only while a listed proxy has yet to send its PROXY header
    LOGIN_LINE = auto()  # counts towards the connection limits, and is known upstream
    PLAYING = auto()  # its messages are forwarded
    CLOSING = auto()  # the gate has ended it; it has CLOSE_MS to read what it was sent
    GONE = auto()  # the socket has closed


_TRANSITIONS = {
    ClientPhase.ACCEPTED: (ClientPhase.LOGIN_LINE, ClientPhase.CLOSING, ClientPhase.GONE),
    ClientPhase.LOGIN_LINE: (ClientPhase.PLAYING, ClientPhase.CLOSING, ClientPhase.GONE),
    ClientPhase.PLAYING: (ClientPhase.CLOSING, ClientPhase.GONE),
    ClientPhase.CLOSING: (ClientPhase.GONE,),
    ClientPhase.GONE: (),
}
ADMITTED = (ClientPhase.LOGIN_LINE, ClientPhase.PLAYING)
ENDED = (ClientPhase.CLOSING, ClientPhase.GONE)


@dataclass(slots=True, eq=False)
class GateClient:
    """The handle that `Relay.client_opened` returns. Its fields are private to this package."""

    peer: Peer
    address: Address
    reader: FrameReader
    phase: ClientPhase = ClientPhase.ACCEPTED
    proxy_header: bytes = b""  # the part that has arrived
    limit_key: str = ""  # what its address counts as, once it is admitted
    is_in_game: bool = False  # known only to a guard
    # How the link to M2 identifies the client
    socket: int = 0  # 0 until M2 is told of this client
    slot: int = 0
    user_index: int = 0
    # For Downlink
    send_buffer: bytes = b""
    is_queued: bool = False
    last_written: bytes = b""
    # For FrameLimit
    paid_until: int = 0  # when its token bucket is full again, in ms * frames per s
    overdrawn: int = 0

    def enter(self, phase: ClientPhase) -> None:
        assert phase in _TRANSITIONS[self.phase], f"{self.phase} cannot lead to {phase}"
        self.phase = phase
