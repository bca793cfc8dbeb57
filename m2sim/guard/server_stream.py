"""Finding the server's frames that matter, however the stream is split into reads."""

import re
from collections.abc import Iterable

from m2sim.guard.client_stream import PROBE
from m2sim.protocol import SM, Ack, Message
from m2sim.protocol.dialects import DIALECTS, Dialect
from m2sim.protocol.messages import ENCODED_HEADER_BYTES, HEADER
from m2sim.relay.idents import frame_start, spellings

_WATCHED = SM.LOGON, SM.CHANGEMAP, SM.FEATURECHANGED, SM.USERNAME, SM.ABILITY, SM.CHARSTATUSCHANGED
_KEPT_BYTES = 256  # of an unfinished frame: enough for each of those
_GOOD, _REFUSED = Ack(True, 0), Ack(False, 0)


def _header(dialect: Dialect, idents: Iterable[int]) -> bytes:
    return frame_start(dialect, idents).removeprefix(b"#")


def _news(dialect: Dialect) -> list[int]:
    return [*_WATCHED, dialect.server_config, *([] if dialect.acks_refusals else [SM.MOVEFAIL])]


def _any_news() -> bytes:
    """A header's start in either dialect. One class for each place rules out most at once."""
    idents = [spelling for it in _ALL for spelling in spellings(it, _news(it))]
    places = (b"[%b]" % re.escape(bytes(sorted(set(it)))) for it in zip(*idents, strict=True))
    return b".....%b(?<=%b)" % (b"".join(places), b"|".join(map(re.escape, idents)))


_ALL = DIALECTS.values()
_FINDERS = {
    it: re.compile(rb"#(%b|\+G|\+FAIL)([^!]*)" % _header(it, _news(it))).findall for it in _ALL
}
_LOGONS = {it: re.compile(frame_start(it, [SM.LOGON])).search for it in _ALL}
_is_familiar = re.compile(
    rb"(?:#(?:%b|[+=])[^!]*!)*(?:#[^!]*)?" % b"|".join(_header(it, SM) for it in _ALL)
).fullmatch

_NO_PROBE = rb"(?![^*]*+\*)"  # in a pass of its own, since `[^!*]` is much slower than `[^!]`
_DULL_FRAME = rb"#(?!\+FAIL|%b)[^!]*+!" % _any_news()
is_broadcast = re.compile(rb"(?s)%b(?:%b)++" % (_NO_PROBE, _DULL_FRAME)).fullmatch
"""Whether a read holds only whole frames of no interest, in either dialect. `+GOOD` is one.

Most reads do. The test touches no connection's state, which has left the CPU's cache by then.
"""


class ServerStream:
    __slots__ = ("dialect", "is_foreign", "unfinished")

    def __init__(self) -> None:
        self.dialect: Dialect | None = None  # that of its SM_LOGON, before which nothing matters
        self.is_foreign = False  # it has said something before that, in no way that we know
        self.unfinished = b""  # the start of a frame whose end is still to come

    def feed(self, data: bytes) -> list[Message | Ack]:
        text = self.unfinished + data.replace(PROBE, b"")
        frames, _, rest = text.rpartition(b"!")
        self.unfinished = rest[:_KEPT_BYTES]
        if not self.dialect:
            self.is_foreign = self.is_foreign or not _is_familiar(text)
            self.dialect = next((it for it, find in _LOGONS.items() if find(frames)), None)
        if not (dialect := self.dialect):
            return []
        return [_unpacked(dialect, *found) for found in _FINDERS[dialect](frames)]


def _unpacked(dialect: Dialect, header: bytes, body: bytes) -> Message | Ack:
    if len(header) < ENCODED_HEADER_BYTES:
        return _GOOD if header == b"+G" else _REFUSED
    recog, ident, param, tag, series = HEADER.unpack(dialect.decode(header))
    return _REFUSED if ident == SM.MOVEFAIL else Message(ident, recog, param, tag, series, body)
