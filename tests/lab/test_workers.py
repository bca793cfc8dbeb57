import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import m2sim
from m2sim.bundled import DEFAULT_WORLD

BEHAVIOUR = """
from m2sim.lab import Behaviour
class Mine(Behaviour):
    made = []  # would tell a trial of those before it
    def play(self, now_ms):
        self.made.append(self.wander())
        return self.step_ms if len(self.made) < 9 else 100
"""


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def dask(tmp_path):
    """dask("worker", ...) starts that command, in a folder that holds none of the lab's files."""
    (folder := tmp_path / "elsewhere").mkdir()
    environ = os.environ | {"PYTHONPATH": str(Path(m2sim.__file__).parents[1])}

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0", "--scheduler-file=scheduler.json"]
        process = subprocess.Popen(command, cwd=folder, env=environ, stderr=subprocess.DEVNULL)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield start


@pytest.mark.slow
def test_one_job_two_jobs_and_a_cluster_that_loses_a_worker_give_the_same_bytes(
    cli, dask, tmp_path, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    dask("scheduler", "--port=0")
    workers = {n: dask("worker", "--no-nanny", "--nthreads=1", f"--name={n}") for n in "ab"}
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DEFAULT_WORLD, "world")
    Path("mine.py").write_text(BEHAVIOUR)
    lab = ["lab", "--world=world", "--behaviour=mine.py", "--hours=0", "--players=2", "--json"]
    lab += ["--profile=lan", "--profile=worst", "--profile=narrow"]
    alone = cli(*lab).out
    assert json.loads(alone)["cheats"]["Mine"]["caught"] == 3
    assert cli(*lab, "--jobs=2").out == alone
    guard = ["lab", "--guard", "--behaviour=mine.py", "--hours=0", "--players=2", "--profile=worst"]
    guard_alone = cli(*guard).out
    assert "Mine" in guard_alone
    assert cli(*guard, "--jobs=2").out == guard_alone

    def kill_a_busy_worker(watcher):
        def busy_after_a_trial():
            if sum(map(len, watcher.who_has().values())) > 2:  # two copies of the world
                return [address for address, tasks in watcher.processing().items() if tasks]
            return []

        address = wait_for(busy_after_a_trial)[0]
        workers[watcher.scheduler_info()["workers"][address]["name"]].kill()

    file = tmp_path / "elsewhere/scheduler.json"
    watcher = distributed.Client(scheduler_file=file, set_as_default=False)
    with watcher, ThreadPoolExecutor() as threads:
        watcher.wait_for_workers(2, timeout=90)
        killing = threads.submit(kill_a_busy_worker, watcher)
        assert cli(*lab, "--scheduler", watcher.scheduler.address).out == alone
        killing.result()
        assert len(watcher.nthreads()) == 1
        assert cli(*guard, "--scheduler", watcher.scheduler.address).out == guard_alone


@pytest.mark.slow
def test_a_mistyped_address_is_named(cli):
    pytest.importorskip("distributed")
    assert "no Dask scheduler answers" in cli("lab", "--scheduler=tpc://127.0.0.1:1").err


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in cli("lab", "--scheduler=tpc://127.0.0.1:1").err
