"""How long a real pack takes to load and to check: python -m benchmarks.check_pack"""

import json
import os
import subprocess
import sys
import time

from benchmarks.packs import unpacked
from m2sim.formats.world import load_world

LOAD_TARGET_S = 1
CHECK_TARGET_S = 10


def main() -> None:
    with unpacked("mirserver-1.76") as folder:
        started = time.process_time()
        maps = load_world(folder).definition.maps
        load_s = time.process_time() - started

        before, started = os.times(), time.perf_counter()
        command = [sys.executable, "-m", "m2sim", "check", str(folder), "--json"]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        wall_s, after = time.perf_counter() - started, os.times()
    cpu_s = after.children_user + after.children_system
    cpu_s -= before.children_user + before.children_system
    findings = json.loads(output)["findings"]
    print(f"load_world   {len(maps)} maps, {load_s:.2f} s of CPU (target {LOAD_TARGET_S} s)")
    print(
        f"m2sim check  {len(findings)} findings, {wall_s:.1f} s, {cpu_s:.1f} s of CPU "
        f"(target {CHECK_TARGET_S} s)"
    )
    if load_s > LOAD_TARGET_S or wall_s > CHECK_TARGET_S:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
