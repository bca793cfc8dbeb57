"""Finding and decoding files that were made on Windows, in whatever language and editor."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from m2sim.errors import UserError

MAX_FILE_BYTES = 32 << 20  # for all but binary maps, whose header gives their size
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_LINE_END = re.compile(r"\r\n|\r|\n")
_ACCENTED_WORD = re.compile(r"[A-Za-z][^\0-\x7f]|[^\0-\x7f][A-Za-z]")
_THREE_BYTE_CHARACTER = re.compile("[\u0800-\ufffc]")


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
    """The first of `names` that is a regular file below `folder`."""
    return next((path for name in names if (path := find(folder, name)) and path.is_file()), None)


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as file:
        raw = file.read(MAX_FILE_BYTES + 1)
    if len(raw) > MAX_FILE_BYTES:
        raise FormatError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    return raw


def decode(raw: bytes) -> str:
    """Text in UTF-16, UTF-8 or GBK. A garbled character spoils nothing but itself."""
    return raw.decode(_encoding_of(raw), "replace").replace("\ufeff", "").rstrip("\x1a\0")


def split_lines(text: str) -> list[str]:
    # str.splitlines also breaks at characters that turn up in garbled comments.
    return _LINE_END.split(text)


def _encoding_of(raw: bytes) -> str:
    if raw.startswith(UTF16_MARKS):
        return "utf-16"
    if raw.startswith(codecs.BOM_UTF8):
        return "utf-8"
    even_zeros, odd_zeros = raw[0:512:2].count(0), raw[1:512:2].count(0)
    if abs(even_zeros - odd_zeros) > len(raw[:512]) // 8:
        return "utf-16-be" if even_zeros > odd_zeros else "utf-16-le"
    return "utf-8" if raw.isascii() or _is_utf8(raw) else "gb18030"


def _is_utf8(raw: bytes) -> bool:
    text = raw.decode("utf-8", "replace")
    faults, wide = text.count("\ufffd"), len(_THREE_BYTE_CHARACTER.findall(text))
    if faults or wide:
        return wide > 2 * faults
    # Some GBK is valid UTF-8 too: the monster name 鹿 would read as "¹".
    if not _ACCENTED_WORD.search(text):
        with suppress(UnicodeError):
            raw.decode("gb2312")
            return False
    return True
