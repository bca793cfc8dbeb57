"""When two names are one: those that a player cannot tell apart belong to the same person.

The database is keyed by `name_key`, so a change to it needs a new schema version.
"""

import string
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

MAX_NAME_CHARACTERS = 32

# What GBK has that passes for a Latin letter or a digit, beyond the forms that NFKC folds.
# A small letter stands for its capital too, unless that is listed: Greek Ν is N, but ν is v.
_LOOK_ALIKES = {
    "a": "аαɑāáǎà",
    "b": "вβьъ",
    "c": "сㄈ匚匸",
    "e": "еεёēéěèê∈",
    "g": "ɡ",
    "h": "нΗ",
    "i": "ιīíǐì",
    "j": "亅",
    "k": "кκ",
    "l": "|∣│┃︱︳▏▕∟└┗〡ㄧㄥ丨乚",
    "m": "мΜ",
    "n": "пπηΝńň∩∏ㄇ冂",
    "o": "оοσōóǒò〇○",
    "p": "рρ",
    "r": "гΓ",
    "t": "тτ┬┳ㄒ丅",
    "u": "υμūúǔùǖǘǚǜü∪ㄩ凵",
    "v": "ν∨",
    "w": "ωш",
    "x": "хχ×╳ㄨ〤メ乂",
    "y": "уγΥㄚ丫",
    "z": "ζ",
    "3": "з",
    "6": "б",
    "bl": "ы",
    "io": "ю",
    "ll": "‖∥║〢",
    "lll": "〣",
    "oo": "∞",
}
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TO_LATIN = {ord(each): latin for latin, alikes in _LOOK_ALIKES.items() for each in alikes}


def name_key(name: str) -> str:
    """Ignores case, width, look-alike letters, invisible characters and surplus spaces."""
    folded = unicodedata.normalize("NFKC", name.translate(_TO_LATIN)).casefold()
    if not folded.isprintable():
        folded = "".join(c for c in folded if c.isspace() or unicodedata.category(c)[0] != "C")
    return " ".join(unicodedata.normalize("NFKC", folded).translate(_TO_LATIN).split())


def exact_key(name: str) -> str:
    """As the original server compares names: it ignores the case of A to Z, and nothing else."""
    return name.translate(_ASCII_LOWER)


def keys_of(name: str) -> tuple[str, str]:
    """The keys under which to look for a name, in order.

    An older database can hold both `Ann` and `Ａnn`. One of them has the common key. The other
    is a *twin*: its key is its own spelling, case-folded, and only that spelling finds it.
    """
    return name.casefold(), name_key(name)


def find_named(table: Mapping[str, T], name: str) -> T | None:
    return next((table[key] for key in keys_of(name) if key in table), None)
