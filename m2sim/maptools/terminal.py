"""Printing for commands that show names and lines from other people's files."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from m2sim.runtime.printing import one_line

_Item = TypeVar("_Item")


def say(text: str = "", style: str | None = None) -> None:
    """Prints one line as it is: no markup, no control codes, nothing that stdout cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    text = one_line(text).encode(encoding, "backslashreplace").decode(encoding)
    if style:
        Console().out(text, style=style, highlight=False)
    else:
        print(text)


def with_progress(items: Sequence[_Item], description: str) -> Iterable[_Item]:
    """Shows a progress bar on stderr, if that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        return items
    return track(items, description, console=console, transient=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
