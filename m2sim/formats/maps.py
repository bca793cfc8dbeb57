"""Opens a `.map` file, whether binary, text or a drawing."""

import re
from collections.abc import Collection
from os import PathLike
from pathlib import Path

from m2sim.formats.binary_maps import parse_binary_map
from m2sim.formats.drawing import Drawing, is_drawn
from m2sim.formats.files import UTF16_MARKS, FormatError, decode, naming, read_bounded
from m2sim.formats.map_headers import CLASSIC, HEAD_BYTES, Layout, layout_of
from m2sim.formats.text_maps import parse_text_map
from m2sim.terrain import Grid

_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x19]")
_UTF16_TEXT = re.compile(rb"\0?(?:[\t\n\r -~]\0){8}")


def load_map(path: str | PathLike[str], slow_front_images: Collection[int] = ()) -> Grid:
    """The terrain in a map file of any variant. Raises FormatError, naming the file.

    Binary maps have no slow flag: their cells are slow if they show one of `slow_front_images`.
    """
    path = Path(path)
    with naming(path):
        if not (layout := _binary_layout(path)):
            return _load_text_map(path)
        with path.open("rb") as file:
            raw = file.read(layout.file_bytes)
        if len(raw) < layout.file_bytes:
            raise FormatError("the file shrank while it was being read.")
        return parse_binary_map(raw, layout, slow_front_images)


def probe_map(path: Path) -> None:
    """Raises whatever `load_map` would, without reading a binary map's cells."""
    with naming(path):
        if not _binary_layout(path):
            _load_text_map(path)


def _binary_layout(path: Path) -> Layout | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise FormatError(
            f"the file is empty (0 bytes), but a map's header alone takes {CLASSIC.header_bytes} "
            "bytes. Copy the map again."
        )
    if head.startswith(UTF16_MARKS) or _UTF16_TEXT.match(head) or not _CONTROL_BYTE.search(head):
        return None
    return layout_of(head, path.stat().st_size)


def _load_text_map(path: Path) -> Grid:
    text = decode(read_bounded(path))
    if text.startswith("version https://git-lfs"):
        size = re.search(r"^size ([0-9]+)", text, re.MULTILINE)
        expected = f"the map of {size[1]} bytes" if size else "the map"
        raise FormatError(f"the file is a Git LFS pointer, not {expected}. Run `git lfs pull`.")
    if "P" in text and is_drawn(text):
        text = Drawing.from_file_text(text).as_text_map()
    return parse_text_map(text)
