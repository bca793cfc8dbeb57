"""Who is kept out and who is a GM: Envir's three Deny*List.txt, and AdminList.txt.

Such a list may hold a single name, and then no detector can tell its encoding: 小强 in GBK is valid
UTF-8 too. So a line stands for every name that its bytes spell, in GBK or in UTF-8.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from m2sim.addresses import AddressRange
from m2sim.errors import UserError
from m2sim.formats.files import GBK, UNDECODED, FormatError, decode, find_file, split_lines
from m2sim.formats.findings import Finding
from m2sim.formats.lines import Entry, Line, Reader, excerpt
from m2sim.formats.look_alikes import to_ascii
from m2sim.names import name_key

DeniedKind = Literal["character", "account", "address"]

DENY_FILES: dict[str, DeniedKind] = {
    "DenyChrNameList.txt": "character",
    "DenyAccountList.txt": "account",
    "DenyIPAddrList.txt": "address",
}
ADMIN_FILE = "AdminList.txt"
MAX_LINES = 100_000  # of one list

_LEVELS = {"*": 10, **{str(mark): 10 - mark for mark in range(1, 10)}}
# The original has no comments in a deny list, and an account's name may hold a `;`.
_COMMENT = re.compile(r"(^|\s)(;|；|#|//).*")
_NOT_IN_A_NAME = re.compile(r"[\s,;*?/`\ufffd]")
_CHINESE = re.compile("[\u4e00-\u9fff]")

_Item = TypeVar("_Item")


class Denied(NamedTuple):
    kind: DeniedKind
    value: str


class Admin(NamedTuple):
    level: int  # 1 to 10
    name: str
    addresses: AddressRange  # none if the line gives no usable address; it still reserves the name


@dataclass
class AccessLists:
    denied: list[Entry[Denied]] = field(default_factory=list)
    admins: list[Entry[Admin]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_access_lists(reader: Reader, earlier: AccessLists | None = None) -> AccessLists:
    """A file that is absent is empty. One that cannot be read keeps its `earlier` entries."""
    lists, earlier = AccessLists(findings=reader.findings), earlier or AccessLists()
    for name, kind in DENY_FILES.items():
        if (denied := _entries(reader, name, partial(_denied, kind=kind))) is None:
            denied = [entry for entry in earlier.denied if entry.item.kind == kind]
        lists.denied += denied
    admins = _entries(reader, ADMIN_FILE, _admin)
    lists.admins = earlier.admins if admins is None else admins
    return lists


def _entries(
    reader: Reader, name: str, parse: Callable[[Reader, Line], Iterator[Entry[_Item]]]
) -> list[Entry[_Item]] | None:
    """None if the file cannot be read."""
    try:
        path = find_file(reader.envir, name)
    except FormatError as error:
        reader.note(Line(name, 0), "file_unreadable", str(error))
        return None
    if not path or (raw := reader.read(path)) is None:
        return None if path else []
    lines = [line for line in reader.decode(path, raw) if line.text.strip()]
    if len(lines) > MAX_LINES:
        message = f"Only the first {MAX_LINES:,} lines are read. Shorten the list."
        reader.note(lines[MAX_LINES], "deny_malformed", message)
    is_utf16 = reader.encoding_of(raw).startswith("utf-16")
    other_texts = [] if is_utf16 else [split_lines(decode(raw, it)) for it in ("utf-8", GBK)]
    entries: list[Entry[_Item]] = []
    for line in lines[:MAX_LINES]:
        texts = [line.text, *(it[line.number - 1] for it in other_texts if line.number <= len(it))]
        first, *others = _readings(texts, grants_access=name == ADMIN_FILE)
        if first.strip(",;\t "):
            reader.check_decoded(line := line._replace(text=first))
            entries += parse(reader, line)
            for text in others:  # a reader of their own drops their findings
                entries += parse(Reader(reader.envir), line._replace(text=text))
    return entries


def _readings(texts: list[str], *, grants_access: bool) -> list[str]:
    """Of one line as detected, as UTF-8 and as GBK: those that decoded, without comments."""
    texts = [_COMMENT.sub("", text).strip() for text in texts]
    decoded = [text for text in texts if not UNDECODED.search(text)]
    if grants_access and texts[1:] and texts[1] in decoded and _CHINESE.search(texts[1]):
        return [texts[1]]  # anyone could have created the name that these bytes spell in GBK
    return list(dict.fromkeys(decoded)) or texts[:1]


def _denied(reader: Reader, line: Line, kind: DeniedKind) -> Iterator[Entry[Denied]]:
    value = line.text
    if len(value) > 2 and value[0] == value[-1] == '"':  # as a spreadsheet saves it
        value = value[1:-1]
    if kind == "address":
        try:
            yield Entry(line, Denied(kind, AddressRange.parse(to_ascii(value)).text))
        except UserError as error:
            reader.note(line, "deny_malformed", f"{error} Put one on each line.")
        return
    if _NOT_IN_A_NAME.search(name_key(value)):
        message = f"{excerpt(value)} is taken as one exact name. Put one name on each line."
        reader.note(line, "deny_odd_name", message)
    if name_key(value):
        yield Entry(line, Denied(kind, value))


def _admin(reader: Reader, line: Line) -> Iterator[Entry[Admin]]:
    mark, *rest = [word.strip('"') for word in line.text.partition(";")[0].split()] or [""]
    level, addresses = _LEVELS.get(to_ascii(mark)), AddressRange("", ())
    if level and len(rest) == 2:
        try:
            addresses = AddressRange.parse(to_ascii(rest[1]))
        except UserError as error:
            reader.note(line, "admin_malformed", str(error))
    else:
        kind = "admin_no_address" if level and len(rest) == 1 else "admin_malformed"
        form = "* name address, with 1 to 9 for * to give less, and * for any address"
        reader.note(line, kind, f"{excerpt(line.text)} makes nobody a GM. Write it as: {form}")
    if level and rest:
        yield Entry(line, Admin(level, rest[0], addresses))
