"""The real server packs that benchmarks run on."""

import os
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DATA = Path(os.environ.get("MIR_TEST_DATA", Path(__file__).parents[2] / "shared")) / "data"


@contextmanager
def unpacked(name: str) -> Iterator[Path]:
    """The folder of the archive `name`, such as "mirserver-1.76". It is removed afterwards."""
    archive_path = DATA / "mir2" / f"{name}.tar.xz"
    if not archive_path.is_file():
        sys.exit(f"{archive_path} is missing. Set MIR_TEST_DATA to the folder of real game data.")
    with tempfile.TemporaryDirectory() as root:
        with tarfile.open(archive_path) as archive:
            archive.extractall(root, filter="data")
        yield Path(root, name)
