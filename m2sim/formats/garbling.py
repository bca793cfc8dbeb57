"""Text that does not say what its writer saw: a wrong encoding, or look-alike punctuation."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from m2sim.formats.files import GBK, decode, encoding_of, split_lines

_CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")
_TWO_BYTE_UTF8 = re.compile("[\x80-\u07ff]")
_IN_LATIN_WORD = re.compile("(?<=[A-Za-z])[\xc0-\xff]|[\xc0-\xff](?=[A-Za-z])")
_ENCODING_ADVICE = "Save the whole file in one encoding, or set world.encoding."

# What a Chinese input method, a word processor or a web page gives in place of ASCII.
_LOOK_ALIKES = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
_LOOK_ALIKES |= dict(zip("\u3000\xa0、【】》“”—–−", '  ,[]>""---', strict=True))
_LOOK_ALIKES |= {"→": "->", "\u200b": ""}
_TO_ASCII = str.maketrans(_LOOK_ALIKES)


class DecodedLine(NamedTuple):
    text: str
    kind: str = ""  # of the finding, if there is one
    message: str = ""


def decode_lines(raw: bytes, chosen_encoding: str) -> Iterator[DecodedLine]:
    """Every line. A fault in a comment is no fault: real files have many."""
    encoding = encoding_of(raw, chosen_encoding)
    is_guess = not chosen_encoding
    could_be_gbk = is_guess and encoding == "utf-8" and "\ufffd" not in decode(raw, "gb2312")
    raw_lines = [] if encoding.startswith("utf") else raw.splitlines()
    for index, text in enumerate(split_lines(decode(raw, encoding))):
        data = text.partition(";")[0]
        if data.isascii():
            yield DecodedLine(text)
        elif index < len(raw_lines) and _is_chinese_utf8(raw_lines[index].partition(b";")[0]):
            if is_guess:
                message = f"This line is UTF-8, but others are not. {_ENCODING_ADVICE}"
                yield DecodedLine(decode(raw_lines[index], "utf-8"), "encoding_doubtful", message)
            else:
                message = f"This line looks like UTF-8, but world.encoding says {encoding}."
                yield DecodedLine(text, "encoding_doubtful", f"{message} Save the file as that.")
        elif "\ufffd" in data:
            message = f"Part of this line is not {encoding} text. {_ENCODING_ADVICE}"
            yield DecodedLine(text, "line_undecodable", message)
        elif could_be_gbk and (odd := _unlikely_utf8(data)):
            # Some GBK is valid UTF-8 too: a file whose only Chinese is 鹿 reads as "¹".
            meant = odd.encode().decode(GBK)
            message = f"{odd!r} is read as UTF-8. If {meant!r} is meant, set world.encoding=gbk."
            yield DecodedLine(text, "encoding_doubtful", message)
        else:
            yield DecodedLine(text)


def _is_chinese_utf8(raw: bytes) -> bool:
    text = decode(raw, "utf-8")
    return "\ufffd" not in text and bool(_CHINESE.search(text))


def _unlikely_utf8(text: str) -> str:
    """A character of two bytes, unless it is a usual one inside a Latin word, as in Café."""
    usual = {c for c in _IN_LATIN_WORD.findall(text) if c.encode("gbk", "ignore")}
    return next((c for c in _TWO_BYTE_UTF8.findall(text) if c not in usual), "")


def to_ascii(text: str) -> str:
    """With ASCII in place of its look-alikes. Other characters stay."""
    return text.translate(_TO_ASCII)


def describe_look_alikes(text: str) -> str:
    """By code point, because on a screen they pass for the right characters."""
    found = [c for c in dict.fromkeys(text) if c in _LOOK_ALIKES][:4]
    listed = ", ".join(f"{c!r} (U+{ord(c):04X}) as {_LOOK_ALIKES[c]!r}" for c in found)
    return f"m2sim reads {listed}, but the original server does not. Retype it in ASCII."
