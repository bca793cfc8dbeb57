import json
import os
import sys
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from m2sim.cli.options import JsonOption, new_app
from m2sim.errors import UserError
from m2sim.protocol.capture import UNKNOWN, UNREADABLE, Entry, read_capture
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.masking import masked

_MAX_CAPTURE_MB = 64

SecretsOption = Annotated[
    bool, typer.Option("--show-secrets", help="Print passwords and certs, instead of ***.")
]

app = new_app()


@app.command()
def decode(
    frames: Annotated[
        list[str] | None,
        typer.Argument(
            help="A file, or frames or hex in single quotes. None: read standard input."
        ),
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="classic or openmir2. Unset: guess.")
    ] = None,
    show_secrets: SecretsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Read traffic of either link: a recording, text frames, raw link bytes, or hex of those two.

    Exits 1 if any part is unreadable.
    """
    if dialect is not None and dialect not in DIALECTS:
        raise UserError(f"--dialect {dialect}: choose {' or '.join(DIALECTS)}.")
    capture = read_capture(_input(frames or []), DIALECTS.get(dialect or ""))
    entries = list(capture.entries if show_secrets else map(masked, capture.entries))
    if not entries:
        raise UserError("nothing to decode. Give frames as arguments, or pipe a capture in.")
    if as_json:
        print(json.dumps({"dialect": capture.dialect.name, "messages": entries}, indent=1))
    else:
        print(f"dialect: {capture.dialect.name}", *map(format_entry, entries), sep="\n")
    if any(entry["message"] == UNREADABLE for entry in entries):
        raise typer.Exit(1)


def _input(arguments: list[str]) -> bytes:
    if not arguments:
        return b"" if sys.stdin.isatty() else _read(sys.stdin.buffer)
    if not any(map(_is_file_name, arguments)):
        return "\n".join(arguments).encode(errors="replace")
    if len(arguments) > 1:
        raise UserError("give one file at a time, with no frames beside it.")
    try:
        with Path(arguments[0]).open("rb") as file:
            return _read(file)
    except OSError as error:
        raise UserError(f"{arguments[0]}: {error.strerror}.") from None


def _is_file_name(argument: str) -> bool:
    """Neither a payload nor hex holds a dot, so a mistyped name is reported as one."""
    return os.access(argument, os.F_OK) or ("." in argument and "#" not in argument)


def _read(file: BinaryIO) -> bytes:
    data = file.read((_MAX_CAPTURE_MB << 20) + 1)
    if len(data) > _MAX_CAPTURE_MB << 20:
        raise UserError(f"the capture is larger than {_MAX_CAPTURE_MB} MB. Decode it in parts.")
    return data


def format_entry(entry: Entry) -> str:
    """repr keeps a player's text from sending control codes to the terminal."""
    hidden = {"message", "t", "conn", "port", "dir"}
    if entry["message"] not in (UNKNOWN, UNREADABLE):
        hidden.add("ident")
    origin = "{t:8.3f} {conn:>3} :{port:<5} {dir} ".format(**entry) if "dir" in entry else ""
    fields = (
        f"{key}={value!r}" for key, value in entry.items() if key not in hidden and value != ""
    )
    return f"{origin}{entry['message']:<18} {' '.join(fields)}".rstrip()
