"""Who is kept out and who is a GM: Envir's three Deny*List.txt, and AdminList.txt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from m2sim.addresses import AddressRange
from m2sim.errors import UserError
from m2sim.formats.files import FormatError, find_file
from m2sim.formats.findings import Finding
from m2sim.formats.lines import Entry, Line, Reader, excerpt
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
_NOT_IN_A_NAME = re.compile(r"[\s,;*?/\ufffd]")


class Denied(NamedTuple):
    kind: DeniedKind
    value: str


class Admin(NamedTuple):
    level: int  # 1 to 10
    name: str
    addresses: AddressRange


@dataclass
class AccessLists:
    denied: list[Entry[Denied]] = field(default_factory=list)
    admins: list[Entry[Admin]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_access_lists(reader: Reader, earlier: AccessLists | None = None) -> AccessLists:
    """A file that is absent is empty. One that cannot be read keeps its `earlier` entries."""
    lists, earlier = AccessLists(findings=reader.findings), earlier or AccessLists()
    for name, kind in DENY_FILES.items():
        if (lines := _lines(reader, name)) is None:
            lists.denied += (entry for entry in earlier.denied if entry.item.kind == kind)
        else:
            lists.denied += (entry for line in lines for entry in _denied(reader, line, kind))
    if (lines := _lines(reader, ADMIN_FILE)) is None:
        lists.admins = earlier.admins
    else:
        lists.admins = [entry for line in lines for entry in _admin(reader, line)]
    return lists


def _lines(reader: Reader, name: str) -> list[Line] | None:
    """None if the file cannot be read."""
    earlier_count = len(reader.findings)
    try:
        path = find_file(reader.envir, name)
    except FormatError as error:
        reader.note(Line(name, 0), "file_unreadable", str(error))
        return None
    lines = list(reader.lines_of(path, keep_comments=True)) if path else []
    if any(finding.kind == "file_unreadable" for finding in reader.findings[earlier_count:]):
        return None
    if len(lines) > MAX_LINES:
        message = f"Only the first {MAX_LINES:,} lines are read. Shorten the list."
        reader.note(lines[MAX_LINES], "deny_malformed", message)
    bare = (line._replace(text=_COMMENT.sub("", line.text).strip()) for line in lines[:MAX_LINES])
    return [line for line in bare if line.text.strip(",;\t ")]


def _denied(reader: Reader, line: Line, kind: DeniedKind) -> Iterator[Entry[Denied]]:
    value = line.text
    if len(value) > 2 and value[0] == value[-1] == '"':  # as a spreadsheet saves it
        value = value[1:-1]
    if kind == "address":
        try:
            yield Entry(line, Denied(kind, AddressRange.parse(name_key(value)).text))
        except UserError as error:
            reader.note(line, "deny_malformed", f"{error} Put one on each line.")
        return
    if _NOT_IN_A_NAME.search(name_key(value)):
        message = f"{excerpt(value)} is taken as one exact name. Put one name on each line."
        reader.note(line, "deny_odd_name", message)
    if name_key(value):
        yield Entry(line, Denied(kind, value))


def _admin(reader: Reader, line: Line) -> Iterator[Entry[Admin]]:
    match line.text.partition(";")[0].split():
        case [mark, name, addresses] if level := _LEVELS.get(name_key(mark)):
            try:
                yield Entry(line, Admin(level, name, AddressRange.parse(name_key(addresses))))
            except UserError as error:
                reader.note(line, "admin_malformed", str(error))
        case _:
            form = "* name address, with 1 to 9 for * to give less, and * for any address"
            message = f"{excerpt(line.text)} makes nobody a GM. Write it as: {form}"
            reader.note(line, "admin_malformed", message)
