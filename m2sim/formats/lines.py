"""The lines of Envir's text files, each knowing where it came from."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from m2sim.formats.files import FormatError, decode, find_file, naming, read_bounded, split_lines
from m2sim.formats.findings import Finding

MAX_INCLUDE_DEPTH = 8
MAX_LINE_CHARACTERS = 4096

# Only spaces and tabs separate: one real merchant's name is a single wide space, U+3000.
_FIELD = re.compile(r'"([^"]+)"|([^ \t]+)')
_FOREIGN_COMMENT_MARKS = ("；", ":", "#", "//")

_Item = TypeVar("_Item")


class Line(NamedTuple):
    file: str
    number: int
    text: str = ""

    def fields(self) -> list[str]:
        return [quoted or bare for quoted, bare in _FIELD.findall(self.text)]

    def finding(self, kind: str, message: str) -> Finding:
        return Finding(self.file, self.number, kind, message)

    @property
    def where(self) -> str:
        return f"{self.file}:{self.number}"


class Entry(NamedTuple, Generic[_Item]):
    line: Line
    item: _Item


def whole(text: str) -> int:
    """A whole number, in up to nine ASCII digits so that it fits 32 bits."""
    if not (text.isascii() and text.isdigit() and len(text) <= 9):
        raise ValueError(text)
    return int(text)


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


class Reader:
    """Reads the files of one Envir folder and collects the findings."""

    def __init__(self, envir: Path) -> None:
        self.envir = envir
        self.findings: list[Finding] = []

    def note(self, line: Line, kind: str, message: str) -> None:
        self.findings.append(line.finding(kind, message))

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.envir)).as_posix()

    def lines_of(self, path: Path) -> Iterator[Line]:
        """The lines that hold something besides a comment."""
        name = self.name_of(path)
        try:
            with naming(Path(name)):
                text = decode(read_bounded(path))
        except FormatError as error:
            self.note(Line(name, 0), "file_unreadable", str(error))
            return
        for number, raw in enumerate(split_lines(text), 1):
            if content := raw.partition(";")[0].strip(" \t"):
                yield Line(name, number, content)

    def lines(self, name: str, include: str | None = None) -> Iterator[Line]:
        """The lines of a list, if it exists. `include NAME` reads from the list's own folder."""
        seen: set[Path] = set()
        folder = Path(name).stem

        def expand(path: Path, depth: int) -> Iterator[Line]:
            seen.add(path.resolve())
            for line in self.lines_of(path):
                word = line.text.replace("\t", " ").partition(" ")[0]
                if word.lower() != include:
                    yield line
                    continue
                wanted = f"{folder}/" + line.text[len(word) :].strip(' \t"')
                if not (target := find_file(self.envir, wanted)):
                    problem = f"is not a file inside Envir/{folder}. Put it there"
                elif target.resolve() in seen:
                    problem = "has been read already. Include it once"
                elif depth == MAX_INCLUDE_DEPTH:
                    problem = f"is over {MAX_INCLUDE_DEPTH} includes deep. Include it from {name}"
                else:
                    yield from expand(target, depth + 1)
                    continue
                message = f"{excerpt(wanted)} {problem}, or remove this line."
                self.note(line, "include_failed", message)

        if path := find_file(self.envir, name):
            yield from expand(path, 0)

    def parse(
        self, line: Line, parser: Callable[[Line], _Item], kind: str, form: str
    ) -> list[Entry[_Item]]:
        """The line's entry, or none and a finding if `parser` raises ValueError."""
        is_comment = line.text.startswith(_FOREIGN_COMMENT_MARKS)
        if not is_comment and len(line.text) <= MAX_LINE_CHARACTERS:
            try:
                return [Entry(line, parser(line))]
            except ValueError:
                pass
        shown = excerpt(line.text)
        if is_comment or not re.search("[0-9[>]", line.text):
            self.note(line, "stray_line", f"{shown} is skipped. Start a comment with ';'.")
        else:
            self.note(line, f"{kind}_malformed", f"Cannot read {shown}. Write it as: {form}")
        return []

    def entries(
        self,
        name: str,
        parser: Callable[[Line], _Item],
        kind: str,
        form: str,
        include: str | None = None,
    ) -> list[Entry[_Item]]:
        lines = self.lines(name, include)
        return [entry for line in lines for entry in self.parse(line, parser, kind, form)]
