"""The two codes that turn 3 bytes into 4 characters between `<` and `{`.

Decoding follows the original: leftover bits are dropped, a character below the alphabet makes
the result empty, and one above it wraps.
"""

from binascii import a2b_base64, b2a_base64

_FIRST = 0x3C
ALPHABET = bytes(range(_FIRST, _FIRST + 64))

_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_VALUES = bytes((char - _FIRST) % 64 for char in range(256))
_AT_OR_ABOVE = bytes(range(_FIRST, 256))
FROM_BASE64 = bytes.maketrans(_BASE64, ALPHABET)
_TO_BASE64 = bytes(_BASE64[value] for value in _VALUES)
_FROM_VALUES = bytes.maketrans(bytes(range(64)), ALPHABET)
_XOR = bytes(byte ^ 0xAC for byte in range(256))

# OpenMir2 splits a byte into its two middle bits and the six around them.
_MIDDLE = [byte >> 2 & 3 for byte in range(256)]
_OUTER = [byte >> 4 << 2 | byte & 3 for byte in range(256)]
_SPREAD = [outer >> 2 << 4 | outer & 3 for outer in range(64)]


def encode_classic(raw: bytes) -> bytes:
    """Unpadded Base64 in another alphabet."""
    return b2a_base64(raw).translate(FROM_BASE64, b"=\n")


def decode_classic(encoded: bytes) -> bytes:
    if encoded.translate(None, _AT_OR_ABOVE):
        return b""
    if len(encoded) % 4 == 1:
        encoded = encoded[:-1]
    return a2b_base64(encoded.translate(_TO_BASE64) + b"==")


def encode_openmir2(raw: bytes) -> bytes:
    """In each group of 3 bytes, 6 bits of each make a character, and the other 2 of each a 4th."""
    masked = raw.translate(_XOR)
    values: list[int] = []
    stream = iter(masked)
    for a, b, c in zip(stream, stream, stream, strict=False):
        values += _OUTER[a], _OUTER[b], c & 63, c >> 6 << 4 | _MIDDLE[a] << 2 | _MIDDLE[b]
    if len(raw) % 3 == 2:
        a, b = masked[-2:]
        values += _OUTER[a], _OUTER[b], _MIDDLE[a] << 2 | _MIDDLE[b]
    elif len(raw) % 3 == 1:
        values += _OUTER[masked[-1]], _MIDDLE[masked[-1]]
    return bytes(values).translate(_FROM_VALUES)


def decode_openmir2(encoded: bytes) -> bytes:
    if encoded.translate(None, _AT_OR_ABOVE):
        return b""
    values = encoded.translate(_VALUES)
    masked: list[int] = []
    stream = iter(values)
    for a, b, c, rest in zip(stream, stream, stream, stream, strict=False):
        masked += _SPREAD[a] | rest & 12, _SPREAD[b] | (rest & 3) << 2, c | rest >> 4 << 6
    if len(values) % 4 == 3:
        a, b, rest = values[-3:]
        masked += _SPREAD[a] | rest & 12, _SPREAD[b] | (rest & 3) << 2
    elif len(values) % 4 == 2:
        masked.append(_SPREAD[values[-2]] | (values[-1] & 3) << 2)
    return bytes(masked).translate(_XOR)
