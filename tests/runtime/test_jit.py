import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from tests.runtime import every_kernel

SOURCES = {
    "constants.py": """
import enum
import numpy as np
SCALE = 2
OFFSET = 100
TABLE = np.zeros(2000, np.int64)
UNUSED = 1
class Kind(enum.IntEnum):
    WALK = 1000
""",
    "helpers.py": """
import constants
from constants import SCALE, TABLE, Kind
from m2sim.runtime.jit import jit
@jit(inline=True)
def scaled(x):
    return x * SCALE + constants.OFFSET + TABLE[1000] + Kind.WALK.value + inner(x)
@jit(inline=True)
def inner(x):
    return 0
""",
    "kernels.py": """
from helpers import scaled
from m2sim.runtime.jit import jit
@jit
def outer(x):
    return called(x)
@jit
def called(x):
    return scaled(x)
""",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def call():
    """What the kernel of a fresh import returns, and whether it had to be compiled."""
    try:
        kernel = importlib.import_module("kernels").outer
        return kernel(5), bool(kernel.stats.cache_misses)
    finally:
        for name in SOURCES:
            del sys.modules[name.removesuffix(".py")]


def run(project, before=""):
    """What the kernel returns in a new process, and the lines on stderr."""
    environ = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    environ |= {"HOME": str(project / "home"), "XDG_CACHE_HOME": str(project / "home" / ".cache")}
    program = f"import m2sim.runtime.jit\n{before}\nimport kernels\nprint(kernels.outer(5))"
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=project,
        env=environ,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.splitlines()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_the_first_compile_says_so_once_and_unrelated_edits_keep_the_cache(project):
    result, [notice] = run(project)
    assert result == 1110
    assert "compiling" in notice
    edit(project / "constants.py", "UNUSED = 1", "UNUSED = 2")
    edit(project / "kernels.py", "@jit", "# a comment\n@jit")
    assert run(project) == (1110, [])


def test_an_edit_to_anything_that_a_kernel_reaches_takes_effect(project):
    assert call() == (1110, True)
    for name, old, new, expected in [
        ("helpers.py", "return 0", "return 1", 1111),
        ("constants.py", "SCALE = 2", "SCALE = 4", 1121),
        ("constants.py", "OFFSET = 100", "OFFSET = 200", 1221),
        ("constants.py", "WALK = 1000", "WALK = 2000", 2221),
        ("constants.py", "UNUSED = 1", "TABLE[1000] = 5", 2226),
    ]:
        edit(project / name, old, new)
        assert call() == (expected, True), new
    assert len(list(project.rglob("*.nbc"))) == 2  # the outdated files are gone


def test_a_damaged_cache_costs_one_compile(project):
    call()
    for damage in [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: data[:600] + bytes(512) + data[1112:],  # it still unpickles
    ]:
        for path in (project / "__pycache__").iterdir():
            path.write_bytes(damage(path.read_bytes()))
        assert [call(), call()] == [(1110, True), (1110, False)]


@pytest.mark.slow
def test_kernels_give_the_same_results_as_plain_python():
    printed = subprocess.check_output(
        [sys.executable, "-W", "error::RuntimeWarning", "-m", every_kernel.__name__],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONIOENCODING": "utf-8"},
        cwd=Path(__file__).parents[2],
        encoding="utf-8",
    )
    assert printed.splitlines() == every_kernel.results()


@pytest.mark.slow
def test_with_nowhere_to_write_the_kernels_still_run(project):
    # Root ignores permissions, but nobody can make a folder where a file is.
    (project / "__pycache__").touch()
    (project / "home").touch()
    result, [notice] = run(project)
    assert result == 1110
    assert "NUMBA_CACHE_DIR" in notice


@pytest.mark.slow
def test_a_full_disk_costs_only_the_cache(project):
    pytest.importorskip("resource")
    result, notices = run(project, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9, 9))")
    assert result == 1110
    assert "NUMBA_CACHE_DIR" in notices[-1]
