"""Small world folders and damaged files for tests."""

import csv

from hypothesis import strategies as st


def text_map(rows):
    rows = rows.split()
    header = f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n"
    return header + "\n".join(rows).replace("#", "@") + "\n"


MINIMAL = {
    "Map/a.map": text_map("..... ..... ....."),
    "Map/b.map": text_map("..... ..... ....."),
    "Envir/MapInfo.txt": "[a Alpha]\n[b Beta]\n",
    "Envir/StartPoint.txt": "a 0 0\n",
}


def write_world(folder, files=None, **envir):
    """A minimal world plus `files`. MonGen="..." is short for Envir/MonGen.txt."""
    named = {f"Envir/{name}.txt": content for name, content in envir.items()}
    for name, content in (MINIMAL | (files or {}) | named).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def expected(shared, name):
    with (shared / "data" / "mir2" / f"expected-{name}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def places(findings):
    return [(finding.kind, finding.file, finding.line) for finding in findings]


@st.composite
def damaged(draw, original, within=None):
    """`original` with a few stretches overwritten, and perhaps cut short."""
    data = bytearray(original)
    tokens = [b"9" * 12, b"9" * 5000, b"\xff\xff", b"\0\0", *(bytes([c]) for c in b' \n"[]|<>,-=0')]
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, min(within or len(original), len(original))))
        patch = draw(st.binary(min_size=1, max_size=3) | st.sampled_from(tokens))
        data[start : start + min(len(patch), 3)] = patch
    return bytes(data[: draw(st.none() | st.integers(0, len(data)))])
