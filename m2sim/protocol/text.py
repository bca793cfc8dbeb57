"""Text that a person typed, checked against what the wire can carry."""

from m2sim.errors import UserError

_LISTED_CHARACTERS = 8


class UnsendableText(UserError):
    """Text holds characters that the wire cannot carry."""


def unsendable(text: str) -> str:
    """The characters of `text` that GBK lacks, and NUL, which ends a text: each once, in order."""
    return "".join(c for c in dict.fromkeys(text) if c == "\0" or not c.encode("gbk", "ignore"))


def to_gbk(text: str, what: str = "the text") -> bytes:
    """Raises UnsendableText, whose message starts with `what` and lists the characters."""
    if lacking := unsendable(text):
        listed = ", ".join(f"{c!r} (U+{ord(c):04X})" for c in lacking[:_LISTED_CHARACTERS])
        raise UnsendableText(f"{what} holds {listed}, which the game's GBK text cannot carry.")
    return text.encode("gbk")
