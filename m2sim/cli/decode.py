import json
import sys
from typing import Annotated

import typer

from m2sim.cli.options import JsonOption, new_app
from m2sim.errors import UserError
from m2sim.protocol import DIALECTS
from m2sim.protocol.capture import UNREADABLE, Entry, read_capture

_MAX_CAPTURE_MB = 64

app = new_app()


@app.command()
def decode(
    frames: Annotated[
        list[str] | None,
        typer.Argument(help="Frames or hex, in single quotes. None: read standard input."),
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="classic or openmir2. Unset: guess.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Read captured frames of either link: text frames, raw link bytes, or hex of either.

    Exits 1 if any part is unreadable.
    """
    if dialect is not None and dialect not in DIALECTS:
        raise UserError(f"--dialect {dialect}: choose {' or '.join(DIALECTS)}.")
    data = "\n".join(frames).encode(errors="replace") if frames else _standard_input()
    capture = read_capture(data, DIALECTS.get(dialect or ""))
    entries = list(capture.entries)
    if not entries:
        raise UserError("nothing to decode. Give frames as arguments, or pipe a capture in.")
    if as_json:
        print(json.dumps({"dialect": capture.dialect.name, "messages": entries}, indent=1))
    else:
        print(f"dialect: {capture.dialect.name}", *map(_line, entries), sep="\n")
    if any(entry["message"] == UNREADABLE for entry in entries):
        raise typer.Exit(1)


def _standard_input() -> bytes:
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read((_MAX_CAPTURE_MB << 20) + 1)
    if len(data) > _MAX_CAPTURE_MB << 20:
        raise UserError(f"the capture is larger than {_MAX_CAPTURE_MB} MB. Decode it in parts.")
    return data


def _line(entry: Entry) -> str:
    """repr keeps a player's text from sending control codes to the terminal."""
    hidden = ("message",) if entry["message"] in ("UNKNOWN", UNREADABLE) else ("message", "ident")
    fields = (
        f"{key}={value!r}" for key, value in entry.items() if key not in hidden and value != ""
    )
    return f"{entry['message']:<18} {' '.join(fields)}".rstrip()
