"""Each contract in .importlinter catches the import that it is there to stop."""

import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.deploy.image import ROOT

OFFENCES = {
    "m2sim/protocol/sixbit.py": ("numpy", "The gate loads no numpy"),
    "m2sim/cli/config.py": ("gate.cli", "m2sim never imports the gate"),
    "m2sim/formats/ini.py": ("m2sim.maptools", "Packages import downwards"),
    "m2sim/terrain/steps.py": ("time", "What decides does no I/O"),
    "m2sim/storage/history.py": ("m2sim.world.events", "What both hosts share knows nothing"),
    "m2sim/world/timers.py": ("construct", "The world knows nothing of the wire"),
    "m2sim/console/feed.py": ("m2sim.world.map_instance", "Only the world holds its live objects"),
}


@pytest.mark.slow
def test_every_contract_can_be_broken(tmp_path):
    for package in "gate", "m2sim":
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__py*"))
    for file, (module, _) in OFFENCES.items():
        with (tmp_path / file).open("a") as source:
            source.write(f"import {module}\n")
    linter = Path(sysconfig.get_path("scripts"), "lint-imports")
    command = linter, "--no-cache", "--config", ROOT / ".importlinter"
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    # Those that import upwards break the contract against cycles too.
    assert f"0 kept, {len(OFFENCES) + 1} broken" in report
    words = " ".join(report.partition("Broken contracts")[2].split())
    for file, (module, contract) in OFFENCES.items():
        importer = file.removesuffix(".py").replace("/", ".")
        assert re.search(f"{contract}.*{importer} -> {module}", words), report
