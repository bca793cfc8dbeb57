"""Files and folders that only their owner may read, since they hold players' words and addresses.

Windows ignores these modes: there a file is as private as the folder that holds it.
"""

import os
from pathlib import Path


def private(path: str, flags: int) -> int:
    """An `opener` for `open`. A file that exists already keeps its mode."""
    return os.open(path, flags, 0o600)


def make_private_folder(folder: Path) -> None:
    """With the folders above it that are missing. One that exists already keeps its mode."""
    for each in [*reversed(folder.parents), folder]:
        if not each.is_dir():
            each.mkdir(0o700, exist_ok=True)
