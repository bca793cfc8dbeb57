"""The tables of docs/protocol.md, read off the construct layouts. `make docs` runs this."""

import re
from itertools import groupby
from pathlib import Path

from construct import GreedyBytes, SizeofError

from m2sim.protocol import CM, SM, layouts

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "protocol.md"
GENERATED = re.compile(r"(<!-- Written by .*? -->\n).*?(<!-- End -->)", re.S)

HEADER_FIELDS = (range(4), range(6, 8), range(8, 10), range(10, 12))  # all but the ident
RECORDS = {
    "TCharDesc": layouts.CHAR_DESC,
    "TMessageBodyWL": layouts.BODY_WL,
    "`feature` of a player, whose first byte is 0. Each is 2 * shape + sex": layouts.PLAYER_FEATURE,
    "`feature` of anyone else. Race image 50 is an NPC, 98 a castle wall and 99 its gate": (
        layouts.MONSTER_FEATURE
    ),
    "TAbility. A pair is a least and a most": layouts.ABILITY,
    "TAbility, for login versions up to 100000000 with a `tick` of 0": layouts.OLD_ABILITY,
    "TUserEntry. A text is a length byte and room for 10 more": layouts.USER_ENTRY,
}


def size_of(part):
    try:
        return part.sizeof()
    except SizeofError:
        return 4 if part.name == "feature" else GreedyBytes


def placed(layout):
    """Each named part, with its offset and size."""
    offset = 0
    for part in layout.subcons:
        size = size_of(part)
        if part.name:
            yield part, offset, size
        offset += 0 if size is GreedyBytes else size


def message_cells(name):
    layout = layouts.MESSAGES[name]
    parts = list(placed(layout))
    header = [", ".join(p.name for p, at, _ in parts if at in field) for field in HEADER_FIELDS]
    body = ", ".join(part.docs or part.name for part, at, _ in parts if at >= 12)
    return (*header, body, layout.docs)


def messages(side):
    names = [name for name in layouts.MESSAGES if name.startswith(side.__name__)]
    for cells, group in groupby(names, message_cells):
        yield (", ".join(f"{name} {side[name[3:]].value}" for name in group), *cells)


def table(head, rows):
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])


def tables():
    head = ("Message", "`recog`", "`param`", "`tag`", "`series`", "Body", "Meaning")
    records = (
        (
            name,
            str(sum(map(size_of, layout.subcons))),
            ", ".join(f"{part.name}@{at}:{size}" for part, at, size in placed(layout)),
        )
        for name, layout in RECORDS.items()
    )
    return "\n\n".join(
        [
            "\n### From clients",
            table(head, messages(CM)),
            "### From servers",
            table(head, messages(SM)),
            "### Records",
            "A part of a body that is not one of these is text. TCharDesc takes 11 characters "
            "once encoded.",
            table(("Record", "Bytes", "Field@offset:bytes"), records),
            "",
        ]
    )


def fresh_page():
    return GENERATED.sub(lambda found: found[1] + tables() + found[2], PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), "utf-8")
