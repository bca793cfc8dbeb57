"""Files and folders that only their owner may read, since they hold players' words and addresses.

Windows ignores these modes: there a file is as private as the folder that holds it.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path


def private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    descriptor = os.open(path, flags, 0o600)
    make_private(Path(path))
    return descriptor


def make_private(path: Path) -> None:
    """For what an earlier release left open to all. Access given to a group alone is kept."""
    with suppress(OSError):  # it may be missing, or somebody else's
        mode = path.stat().st_mode
        if mode & stat.S_IRWXO and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            path.chmod(mode & stat.S_IRWXU)


def make_private_folder(folder: Path) -> None:
    """With the folders above it that are missing. One that exists already keeps its mode."""
    for each in [*reversed(folder.parents), folder]:
        if not each.is_dir():
            each.mkdir(0o700, exist_ok=True)
