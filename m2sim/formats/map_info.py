"""MapInfo.txt, which declares the maps and the portals between them."""

import difflib
import re
from dataclasses import replace
from functools import lru_cache

from m2sim.definitions import MapDef, Place, Portal
from m2sim.formats.lines import Entry, Line, Reader, excerpt
from m2sim.formats.look_alikes import describe_look_alikes, to_ascii

# The flags that m2sim acts on. Engines have dozens of others, so those are kept unquestioned.
FLAGS = ("RUNHUMAN", "RUNMON", "NORECONNECT", "SAFE", "DARK", "NOCHAT", "QUIZ")
_SIMILAR_FLAGS = ("NORUNHUMAN", "NORUNMON", "RUNNPC", "RUNGUARD")  # real ones, not misspellings
_LIKENESS = 0.75  # one wrong letter in four

_MAP = re.compile(r"\[[ \t]*([^ \t,\]]+)([^\]]*)\](.*)")
_SERVER_NUMBER = re.compile(r"(?<=[^ \t,])[ \t,]+[0-9]+$")
_FLAG = re.compile(r"([^ \t,()]+)(?:\(([^)]*)\)?)?")
# SAFE, DARK and QUIZ can be part of a real title, so they count only after the server's number.
_FLAG_IN_TITLE = re.compile(
    r"\b(RUNHUMAN|RUNMON|NORECONNECT|NOCHAT|(?<=\b0 )(?:SAFE|DARK|QUIZ))\b", re.IGNORECASE
)
_PLACE = r"([^ \t,>]+)[ \t,]+([0-9]{1,9})[ \t,]+([0-9]{1,9})"
_PORTAL = re.compile(rf"{_PLACE}[ \t,]*-?>[ \t]*{_PLACE}")


def read_map_info(reader: Reader) -> tuple[list[Entry[MapDef]], list[Entry[Portal]]]:
    maps: list[Entry[MapDef]] = []
    portals: list[Entry[Portal]] = []
    for line in reader.lines("MapInfo.txt", include="loadmapinfo"):
        if to_ascii(line.text).lstrip().startswith("["):
            for _, (spec, flags) in reader.parse(line, _map, "map", "[id title] flags"):
                _check_title(reader, line, spec.title)
                maps.append(Entry(line, replace(spec, flags=_flags(reader, line, flags))))
        else:
            portals += reader.parse(line, _portal, "portal", "map x,y -> map x,y")
    return maps, portals


def _map(line: Line) -> tuple[MapDef, str]:
    """The map, and the text of its flags."""
    if not (match := _MAP.fullmatch(line.text)):
        raise ValueError
    name, rest, flags = match.groups()
    if name.startswith("<"):
        file, map_id = name[1:].split(">")
    else:
        map_id, file = name.split("|") if "|" in name else (name, name)
    if not (map_id and file) or re.search("[\u3000，]", name):
        raise ValueError
    title = _SERVER_NUMBER.sub("", rest.strip(" \t,")).strip('"')
    return MapDef(map_id, title or map_id, file), flags


def _check_title(reader: Reader, line: Line, title: str) -> None:
    if match := _FLAG_IN_TITLE.search(title):
        message = f"{match[1]} is taken as part of the title. Move it behind the ']'."
        reader.note(line, "map_flag_ignored", message)


def _flags(reader: Reader, line: Line, written: str) -> dict[str, str]:
    text = to_ascii(written).partition(";")[0]
    if portal := _PORTAL.search(text):
        message = f"The portal {excerpt(portal[0])} is ignored here. Give it a line of its own."
        reader.note(line, "portal_malformed", message)
        text = text[: portal.start()]
    flags = {flag.upper(): argument for flag, argument in _FLAG.findall(text)}
    as_written = {flag.upper(): argument for flag, argument in _FLAG.findall(written)}
    if any(flags.get(flag) != as_written.get(flag) for flag in FLAGS):
        reader.note(line, "wide_punctuation", describe_look_alikes(written))
    for flag in flags:
        if advice := _doubt_about(flag):
            reader.note(line, "map_flag_ignored", f"{excerpt(flag)} does nothing. {advice}")
    # Arguments that we do not read may hold Chinese names, whose punctuation is their own.
    return flags | {flag: as_written[flag] for flag in flags if flag in as_written.keys() - FLAGS}


@lru_cache(maxsize=256)
def _doubt_about(flag: str) -> str | None:
    if flag in FLAGS or flag in _SIMILAR_FLAGS:
        return None
    if close := difflib.get_close_matches(flag, FLAGS, n=1, cutoff=_LIKENESS):
        return f"Did you mean {close[0]}?"
    if not (flag.isascii() and flag.isidentifier()):
        return "Only flags follow the ']', and a comment starts with ';'."
    return None


def _portal(line: Line) -> Portal:
    if not (match := _PORTAL.fullmatch(line.text)):
        raise ValueError
    source, x, y, target, to_x, to_y = match.groups()
    return Portal(Place(source, (int(x), int(y))), Place(target, (int(to_x), int(to_y))))
