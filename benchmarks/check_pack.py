"""How long a real pack takes to load and to check: python -m benchmarks.check_pack"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.packs import unpacked
from m2sim.formats.pack import read_pack
from m2sim.formats.world import load_world

TURNS = 3
LOAD_TARGET_S = 1
CHECK_TARGET_S = 10
CLIENT_TARGET_S = 5


def check_s(*arguments: object) -> float:
    def turn() -> float:
        started = time.perf_counter()
        command = [sys.executable, "-m", "m2sim", "check", "--json", *map(str, arguments)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        assert b'"findings"' in output
        return time.perf_counter() - started

    return statistics.median(turn() for _ in range(TURNS))


def main() -> None:
    with unpacked("mirserver-1.76") as folder, tempfile.TemporaryDirectory() as client:
        started = time.process_time()
        maps = load_world(folder).definition.maps
        load_s = time.process_time() - started
        # The worst case: no file is the same byte for byte, so every cell has to be compared.
        for path in set(read_pack(folder).map_files.values()):
            with Path(shutil.copy(path, client)).open("r+b") as copy:
                copy.seek(40)  # in the header's padding
                copy.write(b"?")
        rows = [
            (f"load_world, {len(maps)} maps", load_s, LOAD_TARGET_S),
            ("m2sim check", check_s(folder), CHECK_TARGET_S),
            ("m2sim check --client", check_s(folder, "--client", client), CLIENT_TARGET_S),
        ]
    for name, taken_s, target_s in rows:
        print(f"{name:24}{taken_s:5.2f} s (target {target_s} s)")
    if any(taken_s > target_s for _, taken_s, target_s in rows):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
