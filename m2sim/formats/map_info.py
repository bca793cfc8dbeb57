"""MapInfo.txt, which declares the maps and the portals between them."""

import re

from m2sim.definitions import MapDef, Place, Portal
from m2sim.formats.lines import Entry, Line, Reader

_MAP = re.compile(r"\[[ \t]*([^ \t,\]]+)([^\]]*)\](.*)")
_SERVER_NUMBER = re.compile(r"(?<=[^ \t,])[ \t,]+[0-9]+$")
_FLAG = re.compile(r"([^ \t,()]+)(?:\(([^)]*)\)?)?")
_PLACE = r"([^ \t,>]+)[ \t,]+([0-9]{1,9})[ \t,]+([0-9]{1,9})"
_PORTAL = re.compile(rf"{_PLACE}[ \t,]*-?>[ \t]*{_PLACE}")


def read_map_info(reader: Reader) -> tuple[list[Entry[MapDef]], list[Entry[Portal]]]:
    maps: list[Entry[MapDef]] = []
    portals: list[Entry[Portal]] = []
    for line in reader.lines("MapInfo.txt", include="loadmapinfo"):
        if line.text.startswith("["):
            maps += reader.parse(line, _map, "map", "[id title] flags")
        else:
            portals += reader.parse(line, _portal, "portal", "map x,y -> map x,y")
    return maps, portals


def _map(line: Line) -> MapDef:
    if not (match := _MAP.fullmatch(line.text)):
        raise ValueError
    name, rest, flags = match.groups()
    if name.startswith("<"):
        file, map_id = name[1:].split(">")
    else:
        map_id, file = name.split("|") if "|" in name else (name, name)
    if not (map_id and file):
        raise ValueError
    title = _SERVER_NUMBER.sub("", rest.strip(" \t,")).strip('"')
    arguments = {flag.upper(): argument for flag, argument in _FLAG.findall(flags)}
    return MapDef(map_id, title or map_id, file, arguments)


def _portal(line: Line) -> Portal:
    if not (match := _PORTAL.fullmatch(line.text)):
        raise ValueError
    source, x, y, target, to_x, to_y = match.groups()
    return Portal(Place(source, (int(x), int(y))), Place(target, (int(to_x), int(to_y))))
