"""Recognising messages without decoding them, for code that sees every frame and wants few.

In both dialects the ident lies in characters 5 to 7 of an encoded header. Those also hold two bits
of the recog, so each ident has four spellings.
"""

import re
from collections.abc import Iterable

from m2sim.protocol.dialects import Dialect

IDENT = slice(5, 8)
# Nearly every read from a client is one action: a counter and a header, in a whole frame.
is_lone_header = re.compile(rb"#\d[<-{]{16}!").fullmatch


def spellings(dialect: Dialect, idents: Iterable[int]) -> dict[bytes, int]:
    """Each ident, by every value that `header[IDENT]` can have for it."""
    return {
        dialect.header(ident, low_bits << 24, 0, 0, 0)[IDENT]: ident
        for ident in idents
        for low_bits in range(16)
    }


def frame_start(dialect: Dialect, idents: Iterable[int]) -> bytes:
    """A regular expression for the `#` and the header of a server's frame with such an ident."""
    return b"#[<-{]{5}(?:%b)[<-{]{8}" % b"|".join(map(re.escape, spellings(dialect, idents)))
