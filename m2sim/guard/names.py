"""Names as they are on the wire, and which character the server takes one for."""

import re

STOCK_NAME_BYTES = 14  # the original server reads no more of a name. Other engines do

# The second byte of a Chinese character can be that of a Latin letter or of a backslash.
_CAPITAL = re.compile(rb"[\x81-\xfe].|([A-Z])", re.DOTALL)
_FIRST_LINE = re.compile(rb"(?:[\x81-\xfe].|[^\\])*", re.DOTALL)


def character_key(name: bytes) -> bytes:
    """The same for all spellings of one name. Look-alikes are different people."""
    return _CAPITAL.sub(lambda it: (it[1] or b"").lower() or it[0], name)


def shown_name(username: bytes) -> bytes:
    """SM_USERNAME without the guild. A title may still be in it."""
    return bytes(_FIRST_LINE.findall(username)[0])


def name_as_read(claimed: bytes, shown: bytes) -> bytes:
    """An ending that the server ignores must not make a new budget, or dodge a ban."""
    start, shown_key = claimed[:STOCK_NAME_BYTES], character_key(shown)
    is_cut = character_key(start) in shown_key and character_key(claimed) not in shown_key
    return start if is_cut else claimed


def text_of(name: bytes) -> str:
    return name.decode("gbk", "backslashreplace")  # so that different names stay different
