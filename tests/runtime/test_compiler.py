"""Kernels that are compiled in a child while their caller goes on."""

import os
import subprocess
import sys
import textwrap

import psutil
import pytest

pytestmark = pytest.mark.slow

KERNELS = """
from m2sim.runtime.jit import jit
SHIFT = 8
@jit
def outer(cells):
    return inner(cells[0]) + 1
@jit
def inner(cell):
    return cell.x << SHIFT
"""

PRELUDE = """
import asyncio, os, numpy as np, psutil, kernels
from m2sim.runtime import compiler
cells = np.array([(200,)], [("x", np.uint8)])
def call():
    with compiler.aside():
        result = kernels.outer(cells)
    how = "python" if not kernels.outer.signatures else "child"
    print(result, "here" if kernels.outer.stats.cache_misses else how)
def wait():
    asyncio.run(compiler.compiled(lambda: None))
def children():
    while not (found := psutil.Process().children()):
        pass
    return found
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program beside the kernels, and returns its lines and what it logged."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    environ = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    environ |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home" / "cache")}

    def run(program):
        command = [sys.executable, "-B", "-c", PRELUDE + textwrap.dedent(program)]
        done = subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), done.stderr

    return run


def test_a_kernel_runs_as_python_until_a_child_has_compiled_it(run):
    assert run("call(); wait(); call()")[0] == ["51201 python", "51201 child"]
    assert run("call()") == (["51201 child"], "")


def test_a_run_that_ends_at_once_still_adds_a_kernel_to_the_cache(run):
    assert run("call()")[0] == ["51201 python"]
    assert run("call()")[0] == ["51201 child"]


@pytest.mark.skipif(sys.platform == "win32", reason="numba would find the user's own folder")
def test_with_nowhere_to_write_the_child_hands_the_code_over(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    lines, log = run("call(); wait(); call()")
    assert lines == ["51201 python", "51201 child"]
    assert "NUMBA_CACHE_DIR" in log


def test_a_kernel_whose_child_dies_is_compiled_without_it(run):
    lines, log = run("call(); children()[0].kill(); wait(); call()")
    assert lines == ["51201 python", "51201 here"]
    assert "has failed" in log


def test_an_upgrade_under_a_running_server_does_not_change_its_kernels(run):
    edit = f"open('kernels.py', 'w').write({KERNELS.replace('= 8', '= 9')!r})"
    assert run(f"{edit}; call(); wait(); call()")[0] == ["51201 python", "51201 here"]


def test_a_child_ends_with_its_parent_even_in_the_middle_of_a_job(run):
    [pid], _ = run("""
        import functools
        compiler.order(functools.partial(exec, "open('begun', 'w'); __import__('time').sleep(99)"))
        while not os.path.exists("begun"):
            pass
        print(children()[0].pid, flush=True)
        os._exit(0)
    """)
    if psutil.pid_exists(int(pid)):
        psutil.wait_procs([psutil.Process(int(pid))], timeout=20)
    assert not psutil.pid_exists(int(pid)) or psutil.Process(int(pid)).status() == "zombie"
