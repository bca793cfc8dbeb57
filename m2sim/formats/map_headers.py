"""The variants of the binary `.map` file, and how to tell which one a file is.

Real files often carry trailing bytes, so a file's size says nothing of its variant. The exception
is Shanda's three variants: they share a header, and real ones never carry such bytes.
"""

from dataclasses import dataclass
from typing import NamedTuple

from construct import Bytes, Const, ConstructError, Int16ul, Padding, Struct

from m2sim.formats.files import FormatError

MAX_SIDE = 4096  # cells; the largest real maps have 1000
HEAD_BYTES = 64  # enough for the longest header
KEY_2010 = 0xAA38  # the true key of every known 2010 map, most of which state a false one

_SIZE = ("width" / Int16ul, "height" / Int16ul)
_KEYED_SIZE = ("width" / Int16ul, "key" / Int16ul, "height" / Int16ul)

CLASSIC_HEADER = Struct(*_SIZE, "title" / Bytes(17), Padding(31))
_SHANDA_HEADER = Struct(*_SIZE, Const(b"\x0fLegend of mir\r\n"))
_WEMADE_2010_HEADER = Struct(Const(b"\x10Map 2010 Ver 1.0"), Padding(4), *_KEYED_SIZE)
_ANTIHACK_HEADER = Struct(Const(b"\x15Mir2 AntiHack"), Padding(17), *_KEYED_SIZE)
_HEROES_HEADER = Struct(Const(b"\x0dLegend of mir"), Padding(7), *_KEYED_SIZE)
_CRYSTAL_HEADER = Struct(Const(b"\x01\x00C#"), *_SIZE)
_SHANDA_MIR3_HEADER = Struct(Const(b"\x0f(C) SNDA, MIR3."), *_SIZE)
_WEMADE_MIR3_HEADER = Struct(Const(b"\0"), Padding(21), *_SIZE)


@dataclass(frozen=True)
class Variant:
    """The sizes of a variant's parts, and the offsets of a cell's fields."""

    family: str
    header_bytes: int
    cell_bytes: int
    back: int = 0
    front: int = 4
    door: int | None = 6

    @property
    def name(self) -> str:
        return f"{self.family}-{self.cell_bytes}"


CLASSIC = Variant("classic", 52, 12)
SHANDA = tuple(Variant("shanda", 52, cell_bytes) for cell_bytes in (12, 14, 36))
WEMADE_2010 = Variant("wemade2010", 54, 15, front=6, door=8)
ANTIHACK = Variant("antihack", 64, 12, front=2)
HEROES = Variant("heroes", 54, 15, front=6, door=8)
CRYSTAL = Variant("crystal", 8, 26, back=2, front=12, door=14)
WEMADE_MIR3 = Variant("wemade-mir3", 28, 14, door=None)
SHANDA_MIR3 = Variant("shanda-mir3", 40, 20, door=None)


class Layout(NamedTuple):
    variant: Variant
    width: int
    height: int
    key: int = 0

    @property
    def cells_offset(self) -> int:
        ground_tiles = (self.width + 1) // 2 * (self.height // 2)
        return self.variant.header_bytes + 3 * ground_tiles * (self.variant is WEMADE_MIR3)

    @property
    def file_bytes(self) -> int:
        return self.cells_offset + self.width * self.height * self.variant.cell_bytes

    @property
    def is_plausible(self) -> bool:
        return 0 < self.width <= MAX_SIDE and 0 < self.height <= MAX_SIDE


def layout_of(head: bytes, file_bytes: int) -> Layout:
    """The layout of a file that starts with `head`, checked against the file's size."""
    layout = _detect(head.ljust(HEAD_BYTES, b"\0"), file_bytes)
    size = f"{layout.width}x{layout.height}"
    if not layout.is_plausible and file_bytes < CLASSIC.header_bytes:
        raise FormatError(
            f"the file has {file_bytes} bytes, but a map's header alone takes "
            f"{CLASSIC.header_bytes}. Copy the map again."
        )
    if not layout.is_plausible:
        raise FormatError(
            f"the header claims {size} cells, but a map has from 1x1 to {MAX_SIDE}x{MAX_SIDE}. "
            "The file is damaged, encrypted or not a map."
        )
    if layout.variant in SHANDA and file_bytes != layout.file_bytes:
        sizes = [layout._replace(variant=variant).file_bytes for variant in SHANDA]
        raise FormatError(
            f"the file is truncated or padded: it has {file_bytes} bytes, but a {size} Shanda map "
            f"takes exactly {sizes[0]}, {sizes[1]} or {sizes[2]}. Copy the map again."
        )
    if file_bytes < layout.file_bytes:
        raise FormatError(
            f"the file is truncated: it has {file_bytes} bytes, but a {size} "
            f"{layout.variant.name} map takes {layout.file_bytes}. Copy the map again."
        )
    return layout


def _detect(head: bytes, file_bytes: int) -> Layout:
    if stated := _match(_WEMADE_2010_HEADER, WEMADE_2010, head):
        own, usual = _decrypt_size(stated, stated.key), _decrypt_size(stated, KEY_2010)
        return own if own.file_bytes == file_bytes or not usual.is_plausible else usual
    if stated := _match(_ANTIHACK_HEADER, ANTIHACK, head):
        return _decrypt_size(stated, stated.key)
    if stated := _match(_SHANDA_HEADER, SHANDA[0], head):
        layouts = (stated._replace(variant=variant) for variant in SHANDA)
        return next((layout for layout in layouts if layout.file_bytes == file_bytes), stated)
    if stated := (
        _match(_HEROES_HEADER, HEROES, head)
        or _match(_CRYSTAL_HEADER, CRYSTAL, head)
        or _match(_SHANDA_MIR3_HEADER, SHANDA_MIR3, head)
    ):
        return stated
    header = CLASSIC_HEADER.parse(head)
    classic = Layout(CLASSIC, header.width, header.height)
    # Mir3's only mark is a leading zero, which a classic map 256 or 512 cells wide has too.
    mir3 = _match(_WEMADE_MIR3_HEADER, WEMADE_MIR3, head)
    return mir3 if mir3 and mir3.is_plausible and not classic.is_plausible else classic


def _match(header: Struct, variant: Variant, head: bytes) -> Layout | None:
    try:
        fields = header.parse(head)
    except ConstructError:
        return None
    return Layout(variant, fields.width, fields.height, fields.get("key", 0))


def _decrypt_size(stated: Layout, key: int) -> Layout:
    return Layout(stated.variant, stated.width ^ key, stated.height ^ key, key)
