"""The lines of Envir's text files, each knowing where it came from."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from m2sim.formats import files
from m2sim.formats.files import BIG5, GBK, FormatError, find_file, naming, read_bounded
from m2sim.formats.findings import Finding
from m2sim.formats.look_alikes import describe_look_alikes, to_ascii

MAX_INCLUDE_DEPTH = 8
MAX_LINE_CHARACTERS = 4096
MAX_SAMPLED_FILES = 100  # to tell Big5 from GBK
MIN_BIG5_CHARACTERS = 4  # with fewer, chardet takes some GBK names for Big5: 僵尸 becomes 蔗坌

# Only spaces and tabs separate: one real merchant's name is a single wide space, U+3000.
_FIELD = re.compile(r'"([^"]+)"|([^ \t]+)')
# Beside a number, a wide space was meant as a separator. Read as text, it would shift the columns.
_FALSE_SPACE = re.compile("[0-9]\u3000|\u3000[0-9]|[\xa0\u200b]")
_FOREIGN_COMMENT_MARKS = ("；", ":", "#", "//")
_COMMENT_OR_NAME = re.compile(rb";[^\r\n]*|((?:[\x81-\xfe][\x40-\xfe])+)")
_HEADING = re.compile(r"\[[^\]]*\]|[-=*]{2}.*")
_CALL = re.compile(r"#call(?:x|ex)?[ \t]*\[([^\]]+)\][ \t]*(@[^ \t]+)", re.IGNORECASE)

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

    def __init__(self, envir: Path, encoding: str = "") -> None:
        self.envir = envir
        self.encoding = encoding  # empty: found for each file
        self.findings: list[Finding] = []
        self._read_as: dict[str, str] = {}  # each file's encoding

    def note(self, line: Line, kind: str, message: str) -> None:
        self.findings.append(line.finding(kind, message))

    def note_unmatched(self, line: Line, kind: str, name: str, message: str) -> None:
        """For a name that matches nothing, which a wrong encoding can cause."""
        if not name.isascii():
            read_as = self._read_as[line.file]
            message += f" This file was read as {read_as}: if that is wrong, set world.encoding."
        self.note(line, kind, message)

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.envir)).as_posix()

    @cached_property
    def code_page(self) -> str:
        """The encoding of the folder's text that is not Unicode. One file is too little to tell."""
        if self.encoding:
            return GBK if self.encoding.startswith("utf") else self.encoding
        names = b" ".join(dict.fromkeys(self._sample_of_names()))
        if not files.is_big5(names):
            return GBK
        if len(set(files.decode(names, BIG5)) - {" "}) < MIN_BIG5_CHARACTERS:
            found, message = GBK, "is read as GBK, but may be Big5. Set world.encoding to say which"
        else:
            found, message = BIG5, "is read as Big5. If it is GBK, set world.encoding=gbk"
        self.note(
            Line(f"../{self.envir.name}", 0), "encoding_doubtful", f"The folder's text {message}."
        )
        return found

    def _sample_of_names(self) -> Iterator[bytes]:
        """Without comments, which in real folders are often garbled Korean."""
        paths = (path for path in self.envir.rglob("*.[tT][xX][tT]") if path.is_file())
        for path in sorted(paths, key=lambda path: (len(path.parts), path))[:MAX_SAMPLED_FILES]:
            with suppress(OSError, FormatError):  # whoever needs the file reports it
                if files.encoding_of(raw := read_bounded(path)) == GBK:
                    yield from filter(None, _COMMENT_OR_NAME.findall(raw))

    def encoding_of(self, raw: bytes) -> str:
        found = files.encoding_of(raw, self.encoding)
        return self.code_page if found == GBK else found

    def read(self, path: Path) -> bytes | None:
        """None, and a finding, if the file cannot be read."""
        try:
            with naming(Path(name := self.name_of(path))):
                return read_bounded(path)
        except FormatError as error:
            self.note(Line(name, 0), "file_unreadable", str(error))
            return None

    def decode(self, path: Path, raw: bytes) -> Iterator[Line]:
        name = self.name_of(path)
        encoding = self._read_as[name] = self.encoding_of(raw)
        for number, text in enumerate(files.split_lines(files.decode(raw, encoding)), 1):
            yield Line(name, number, text)

    def check_decoded(self, line: Line) -> None:
        if files.UNDECODED.search(line.text) and not line.text.startswith(_FOREIGN_COMMENT_MARKS):
            message = (
                f"Part of this line is not {self._read_as[line.file]} text. "
                "Save the whole file in one encoding, or set world.encoding."
            )
            self.note(line, "line_undecodable", message)

    def lines_of(self, path: Path | None) -> Iterator[Line]:
        """The lines that hold something besides a comment."""
        for name, number, text in self.decode(path, self.read(path) or b"") if path else ():
            if content := text.partition(";")[0].strip(" \t"):
                self.check_decoded(line := Line(name, number, content))
                yield line

    def lines(self, name: str, include: str | None = None) -> Iterator[Line]:
        """The lines of a list, if it exists, with those of the files that it includes."""
        if path := find_file(self.envir, name):
            yield from _Includes(self, name, include).expand(path)

    def parse(
        self, line: Line, parser: Callable[[Line], _Item], kind: str, form: str
    ) -> list[Entry[_Item]]:
        """The line's entry, or none and a finding if `parser` raises ValueError."""
        is_comment = line.text.startswith(_FOREIGN_COMMENT_MARKS)
        may_be_data = not is_comment and len(line.text) <= MAX_LINE_CHARACTERS
        if may_be_data and not _FALSE_SPACE.search(line.text):
            with suppress(ValueError):
                return [Entry(line, parser(line))]
        retyped = line._replace(text=to_ascii(line.text).partition(";")[0].strip(" \t"))
        if may_be_data:
            with suppress(ValueError):
                entry = Entry(line, parser(retyped))
                self.note(line, "wide_punctuation", describe_look_alikes(line.text))
                return [entry]
        shown = excerpt(line.text)
        is_heading = kind != "map" and _HEADING.fullmatch(retyped.text)
        if is_comment or is_heading or not re.search("[0-9[>]", retyped.text):
            self.note(line, "stray_line", f"{shown} is skipped. Start a comment with ';'.")
        else:
            self.note(line, f"{kind}_malformed", f"Cannot read {shown}. Write it as: {form}")
        return []

    def last_of_each(
        self, entries: list[Entry[_Item]], name: Callable[[_Item], str]
    ) -> list[Entry[_Item]]:
        """Of entries with one name, in any letter case. Each that is dropped gets a finding."""
        kept: dict[str, Entry[_Item]] = {}
        for entry in entries:
            key = name(entry.item).lower()
            if key in kept:
                message = f"This line is skipped: {entry.line.where} has {name(entry.item)} too."
                self.note(kept[key].line, "stray_line", f"{message} Remove one of the two.")
            kept[key] = entry
        return list(kept.values())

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


class _Includes:
    """Follows the two ways in which one list takes in other files.

    `KEYWORD NAME` reads a whole file from the list's own folder. `#CALL [NAME] @label`, which later
    engines took over from scripts, reads one section of a file under Envir/QuestDiary.
    """

    def __init__(self, reader: Reader, name: str, keyword: str | None) -> None:
        self._reader = reader
        self._name = name
        self._keyword = keyword
        self._seen: set[tuple[str, str]] = set()
        self._sections: dict[Path, dict[str, list[Line]]] = {}

    def expand(self, path: Path, label: str = "", depth: int = 0) -> Iterator[Line]:
        self._seen.add((os.path.realpath(path), label))
        for line in self._sections_of(path)[label] if label else self._reader.lines_of(path):
            retyped = to_ascii(line.text).partition(";")[0].strip(" \t")
            if wanted := self._wanted_by(line.text):
                yield from self._include(line, *wanted, depth)
            elif retyped != line.text and (wanted := self._wanted_by(retyped)):
                self._reader.note(line, "wide_punctuation", describe_look_alikes(line.text))
                yield from self._include(line, *wanted, depth)
            elif retyped.lower().startswith("#call"):
                message = f"Cannot read {excerpt(line.text)}. Write it as: #CALL [file] @label"
                self._reader.note(line, "include_failed", message)
            else:
                yield line

    def _wanted_by(self, text: str) -> tuple[str, str] | None:
        """The file and the label, if this is an include."""
        word = text.replace("\t", " ").partition(" ")[0]
        if word.lower() == self._keyword:
            return f"{Path(self._name).stem}/" + text[len(word) :].strip(' \t"'), ""
        if call := _CALL.fullmatch(text):
            name = posixpath.normpath("QuestDiary/" + call[1].strip().replace("\\", "/"))
            return name, call[2].lower()
        return None

    def _include(self, line: Line, wanted: str, label: str, depth: int) -> Iterator[Line]:
        if not (path := find_file(self._reader.envir, wanted)):
            problem = "is not a file inside Envir. Put it there"
        elif label and label not in self._sections_of(path):
            problem = f"has no section {excerpt(f'[{label}]')}. Add it"
        elif (os.path.realpath(path), label) in self._seen:
            problem = "has been read already. Include it once"
        elif depth == MAX_INCLUDE_DEPTH:
            problem = f"is over {MAX_INCLUDE_DEPTH} includes deep. Include it from {self._name}"
        else:
            yield from self.expand(path, label, depth + 1)
            return
        message = f"{excerpt(wanted)} {problem}, or remove this line."
        self._reader.note_unmatched(line, "include_failed", wanted + label, message)

    def _sections_of(self, path: Path) -> dict[str, list[Line]]:
        """By label, the lines from `[@label]` and `{` to `}`. Of two alike, the first counts."""
        if path not in self._sections:
            sections = self._sections[path] = {}
            current: list[Line] = []
            for line in self._reader.lines_of(path):
                text = line.text
                if text.startswith("[@"):
                    label, _, text = text[1:].partition("]")
                    current = []
                    sections.setdefault(label.strip().lower(), current)
                if content := text.strip(" \t{}"):
                    current.append(line._replace(text=content))
                if text.endswith("}"):
                    current = []
        return self._sections[path]
