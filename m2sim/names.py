"""When two names are one: those that a player cannot tell apart belong to the same person."""

import unicodedata
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

MAX_NAME_CHARACTERS = 32

# GBK holds the Cyrillic and Greek alphabets. These look like Latin letters in one case or both.
_LOOK_ALIKES = str.maketrans("авекмнорстухαβεζηικμνορτυχ", "abekmhopctyxabezhikmnoptyx")


def name_key(name: str) -> str:
    """Ignores case, width, look-alike letters, invisible characters and surplus spaces."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    if not folded.isprintable():
        folded = "".join(c for c in folded if c.isspace() or unicodedata.category(c)[0] != "C")
    if not folded.isascii():
        folded = unicodedata.normalize("NFKC", folded).translate(_LOOK_ALIKES)
    return " ".join(folded.split())


def keys_of(name: str) -> tuple[str, str]:
    """The keys under which to look for a name, in order.

    A database of version 1 can hold both `Ann` and `Ａnn`. One of them has the common key. The
    other is a *twin*: its key is its own spelling, case-folded, and only that spelling finds it.
    """
    return name.casefold(), name_key(name)


def find_named(table: Mapping[str, T], name: str) -> T | None:
    return next((table[key] for key in keys_of(name) if key in table), None)
