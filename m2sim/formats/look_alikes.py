"""Punctuation, digits and spaces that pass for ASCII on a screen."""

# What a Chinese input method, a word processor or a web page gives in place of ASCII.
_LOOK_ALIKES = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
_LOOK_ALIKES |= dict(zip("\u3000\xa0、【】》“”—–−", '  ,[]>""---', strict=True))
_LOOK_ALIKES |= {"→": "->", "\u200b": ""}
_TO_ASCII = str.maketrans(_LOOK_ALIKES)


def to_ascii(text: str) -> str:
    """With ASCII in place of its look-alikes. Other characters stay."""
    return text.translate(_TO_ASCII)


def describe_look_alikes(text: str) -> str:
    """By code point, because on a screen they pass for the right characters."""
    found = [c for c in dict.fromkeys(text) if c in _LOOK_ALIKES][:4]
    listed = ", ".join(f"{c!r} (U+{ord(c):04X}) as {_LOOK_ALIKES[c]!r}" for c in found)
    return f"m2sim reads {listed}, but the original server does not. Retype it in ASCII."
