"""Reads the text and number columns of a Paradox table, such as Monster.DB."""

import struct
from collections.abc import Iterator

from construct import (
    Array,
    Byte,
    ConstructError,
    GreedyBytes,
    If,
    Int16sl,
    Int16ul,
    Int32ul,
    NullTerminated,
    Padding,
    Pointer,
    Seek,
    Struct,
    this,
)

from m2sim.formats.files import GBK, FormatError

Row = dict[str, str | int | float]

_TEXT = 1
_INTEGERS = (3, 4, 0x16)  # short, long, auto-increment
_FLOATS = (5, 6)  # money, number
_VERSION_4, _VERSION_7 = 5, 12

_HEADER = Struct(
    "record_bytes" / Int16ul,
    "header_bytes" / Int16ul,
    Padding(1),
    "block_kib" / Byte,
    "row_count" / Int32ul,
    "first_block" / Pointer(0x0E, Int16ul),
    "field_count" / Pointer(0x21, Int16ul),
    "version" / Pointer(0x39, Byte),
    Seek(0x58),
    If(this.version >= _VERSION_4, Padding(0x20)),
    "fields" / Array(this.field_count, Struct("type" / Byte, "size" / Byte)),
    Padding(4 + 4 * this.field_count),
    Padding(lambda header: 261 if header.version >= _VERSION_7 else 79),  # the table's name
    "names" / Array(this.field_count, NullTerminated(GreedyBytes)),
)
_BLOCK = Struct("next" / Int16ul, "previous" / Int16ul, "last_record" / Int16sl)


def parse_paradox(raw: bytes, encoding: str = GBK) -> list[Row]:
    """The rows, by lower-case column name. Nulls and columns of other types are left out."""
    try:
        header = _HEADER.parse(raw)
    except ConstructError:
        raise FormatError("not a Paradox table, or its header is truncated.") from None
    if not 0 < sum(field.size for field in header.fields) == header.record_bytes:
        raise FormatError("not a Paradox table: its columns do not add up to a record.")
    columns = [
        (name.decode("latin-1").lower(), field.type, field.size)
        for name, field in zip(header.names, header.fields, strict=True)
    ]
    blocks = _blocks(raw, header.header_bytes, header.block_kib * 1024, header.first_block)
    records = (record for block in blocks for record in _records(block, header.record_bytes))
    return [_row(record, columns, encoding) for record in records]


def _blocks(raw: bytes, header_bytes: int, block_bytes: int, number: int) -> Iterator[bytes]:
    """Follows the chain, which need not be in file order."""
    seen = set()
    while number:
        start = header_bytes + (number - 1) * block_bytes
        block = raw[start : start + block_bytes]
        if number in seen or len(block) < _BLOCK.sizeof():
            raise FormatError(f"the table is truncated or damaged at block {number}.")
        seen.add(number)
        yield block
        number = _BLOCK.parse(block).next


def _records(block: bytes, record_bytes: int) -> Iterator[bytes]:
    body = block[_BLOCK.sizeof() :]
    for start in range(0, _BLOCK.parse(block).last_record + 1, record_bytes):
        if start + record_bytes > len(body):
            raise FormatError("the table is truncated or damaged inside a block.")
        yield body[start : start + record_bytes]


def _row(record: bytes, columns: list[tuple[str, int, int]], encoding: str) -> Row:
    row: Row = {}
    for name, column_type, size in columns:
        value, record = record[:size], record[size:]
        if column_type == _TEXT and any(value):
            # The header states a code page, but wrongly: Korean, even for GBK names.
            row[name] = value.partition(b"\0")[0].decode(encoding, "replace")
        elif column_type in _INTEGERS and any(value):
            # Big-endian, with the sign bit inverted.
            row[name] = int.from_bytes(value, "big") - (1 << 8 * size - 1)
        elif column_type in _FLOATS and size == 8 and any(value):
            # Big-endian too. A negative number has all its bits inverted.
            bits = int.from_bytes(value, "big")
            bits ^= 1 << 63 if bits >> 63 else (1 << 64) - 1
            row[name] = struct.unpack(">d", bits.to_bytes(8, "big"))[0]
    return row
