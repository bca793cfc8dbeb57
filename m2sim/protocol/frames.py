"""The `#payload!` frames of the client link, in either direction."""

from m2sim.protocol.messages import ProtocolError


class FrameTooLarge(ProtocolError):
    """A frame is longer than its reader allows."""


def frame(payload: bytes, counter: int | None = None) -> bytes:
    """Clients put a counter, 1 to 9, before the payload; servers do not."""
    return b"#%b!" % payload if counter is None else b"#%d%b!" % (counter, payload)


class FrameReader:
    """Cuts a stream into payloads, with the same result however it was split into reads.

    Counter digits and `*` probes are dropped. Bytes between frames, or a frame above `max_bytes`
    (counting `#` and `!`), end the stream: `feed` returns the whole frames before the fault and
    sets `error`, which the caller should check. Feeding again raises it.
    """

    __slots__ = ("_max_bytes", "_unfinished", "error")

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._unfinished = b""
        self.error: ProtocolError | None = None

    @property
    def pending_bytes(self) -> int:
        """The size of the unfinished frame that is being held."""
        return len(self._unfinished)

    def feed(self, data: bytes) -> list[bytes]:
        if self.error:
            raise self.error
        chunks = (self._unfinished + data.replace(b"*", b"")).split(b"!")
        rest = self._unfinished = chunks.pop()
        payloads: list[bytes] = []
        for chunk in chunks:
            if chunk[:1] != b"#" or len(chunk) >= self._max_bytes:
                self._fail(chunk + b"!")
                return payloads
            payloads.append(chunk[2:] if chunk[1:2].isdigit() else chunk[1:])
        if rest and (rest[:1] != b"#" or len(rest) >= self._max_bytes):
            self._fail(rest)
        return payloads

    def _fail(self, chunk: bytes) -> None:
        self._unfinished = b""
        if chunk[:1] == b"#":
            self.error = FrameTooLarge(f"a frame is longer than {self._max_bytes} bytes")
        else:
            self.error = ProtocolError(f"{chunk[:24]!r} stands outside a frame")
