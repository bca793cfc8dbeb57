"""Input from clients: bytes to frames, within the rate limit, and frames to packets for M2."""

from m2sim.protocol import link
from m2sim.protocol.dialects import Dialect
from m2sim.protocol.frames import FrameTooLarge, frame
from m2sim.protocol.messages import ENCODED_HEADER_BYTES, ProtocolError
from m2sim.protocol.records import LoginLine, dialect_of
from m2sim.protocol.stats import GateStats
from m2sim.relay.client import ClientPhase, GateClient
from m2sim.relay.connections import ClientConnections
from m2sim.relay.frame_limit import FrameLimit
from m2sim.relay.idents import is_lone_header
from m2sim.relay.refusals import Refusal
from m2sim.relay.uplink import Uplink

_DATA = link.GM.DATA.value
_PLAYING = ClientPhase.PLAYING


class FrameDecoder:
    """A client's frames reach M2 in order, however they were split, up to its first fault."""

    def __init__(
        self, dialect: Dialect, connections: ClientConnections, limit: FrameLimit, totals: GateStats
    ) -> None:
        self._dialect = dialect
        self._connections = connections
        self._limit = limit
        self._totals = totals

    def feed(self, client: GateClient, data: bytes, uplink: Uplink, now_ms: int) -> None:
        self._totals.bytes_up += len(data)
        if not (is_lone_header(data) and client.phase is _PLAYING) or client.reader.pending_bytes:
            self._feed_any(client, data, uplink, now_ms)
        elif self._limit.excess(client, 1, 0, now_ms):
            self._connections.refuse(client, Refusal.FRAME_RATE)
        else:
            self._totals.frames_up += 1
            header = self._dialect.decode(data[2:-1])
            packet = link.pack(_DATA, client.socket, client.slot, client.user_index, header)
            uplink.send_promptly(packet, now_ms)

    def _feed_any(self, client: GateClient, data: bytes, uplink: Uplink, now_ms: int) -> None:
        payloads = client.reader.feed(data)
        excess = self._limit.excess(client, len(payloads), data.count(b"*"), now_ms)
        for payload in payloads[:-excess] if excess else payloads:
            if client.phase is _PLAYING:
                decoded = self._message(client, payload)
            elif client.phase is ClientPhase.LOGIN_LINE:
                decoded = self._login_line(client, payload)
            else:
                break
            if decoded:
                self._totals.frames_up += 1
                uplink.send(
                    link.pack(_DATA, client.socket, client.slot, client.user_index, decoded)
                )
        if excess:
            self._connections.refuse(client, Refusal.FRAME_RATE)
        elif error := client.reader.error:
            refusal = Refusal.FRAME_SIZE if isinstance(error, FrameTooLarge) else Refusal.GARBAGE
            self._connections.refuse(client, refusal, str(error))

    def _message(self, client: GateClient, payload: bytes) -> bytes | None:
        """M2 takes the header decoded, and the body as it came."""
        try:
            header = self._dialect.raw_header(payload)
        except ProtocolError as error:
            self._connections.refuse(client, Refusal.GARBAGE, str(error))
            return None
        body = payload[ENCODED_HEADER_BYTES:]
        return header + body + b"\0" if body else header

    def _login_line(self, client: GateClient, payload: bytes) -> bytes | None:
        """M2 takes the whole frame."""
        try:
            LoginLine.parse(self._dialect.decode_text(payload))
        except ProtocolError:
            spoken = dialect_of(payload) or self._dialect
            if spoken is self._dialect:
                self._connections.refuse(client, Refusal.NO_LOGIN)
            else:
                detail = f"the client speaks {spoken.name}, the gate {self._dialect.name}"
                self._connections.refuse(client, Refusal.DIALECT, detail, spoken)
            return None
        self._connections.logged_in(client)
        return frame(payload, 1) + b"\0"
