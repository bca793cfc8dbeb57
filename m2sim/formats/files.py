"""Finding and decoding files that were made on Windows, in whatever language and editor."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from m2sim.errors import UserError

MAX_FILE_BYTES = 32 << 20  # for all but binary maps, whose header gives their size
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
GBK = "gb18030"  # a superset of GBK
BIG5 = "cp950"  # as Windows writes it
# GB18030 turns byte pairs that GBK lacks into private-use characters.
UNDECODED = re.compile("[\ufffd\ue000-\uf8ff]")

_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", GBK)
_LINE_END = re.compile(r"\r\n|\r|\n")


class FormatError(UserError):
    """A file is missing, or does not hold what its format requires."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name in front of whatever goes wrong with it."""
    try:
        yield
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror}.") from None
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from None


def listing(folder: Path | None) -> dict[str, Path]:
    """A folder's entries by lower-case name. Empty if there is no such folder."""
    if folder is None or not folder.is_dir():
        return {}
    with naming(folder):
        return {path.name.lower(): path for path in sorted(folder.iterdir())}


def find(folder: Path, name: str) -> Path | None:
    """The path `name` below `folder`, in any letter case and with either slash.

    Each part must be an entry of the folder before it, so neither `..` nor a drive can match.
    """
    found: Path | None = folder
    for part in re.split(r"[/\\]+", name.lower()):
        if part != ".":
            found = listing(found).get(part)
    return found


def find_file(folder: Path, *names: str) -> Path | None:
    """The first of `names` that is a regular file below `folder`.

    A link to nowhere counts too, so that reading it fails aloud: its list is lost, not empty.
    """
    found = (path for name in names if (path := find(folder, name)))
    return next((path for path in found if path.is_file() or not path.exists()), None)


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as file:
        raw = file.read(MAX_FILE_BYTES + 1)
    if len(raw) > MAX_FILE_BYTES:
        raise FormatError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    return raw


def encoding_of(raw: bytes, chosen: str = "") -> str:
    """Some form of Unicode, or else GBK. `chosen` holds for a file with no byte-order mark."""
    if chosen and not raw.startswith((codecs.BOM_UTF8, *UTF16_MARKS)):
        return chosen
    # Editors leave the mark of UTF-8 in front of GBK text too.
    found = _detect(raw.removeprefix(codecs.BOM_UTF8), _ENCODINGS)
    return chosen if chosen and not found.startswith("utf") else found


def is_big5(raw: bytes) -> bool:
    """Rather than GBK. It takes more than one name to tell."""
    return _detect(raw, (GBK, "big5")) == "big5"


def _detect(raw: bytes, among: tuple[str, ...]) -> str:
    found = chardet.detect(
        raw or b" ", max_bytes=MAX_FILE_BYTES, include_encodings=among, no_match_encoding=GBK
    )
    return (found["encoding"] or GBK).lower()


def decode(raw: bytes, encoding: str = "") -> str:
    """A character that cannot be decoded becomes U+FFFD, and spoils nothing but itself."""
    text = raw.removeprefix(codecs.BOM_UTF8).decode(encoding or encoding_of(raw), "replace")
    return text.replace("\ufeff", "").rstrip("\x1a\0")


def split_lines(text: str) -> list[str]:
    # str.splitlines also breaks at characters that turn up in garbled comments.
    return _LINE_END.split(text)
