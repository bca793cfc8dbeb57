import io
import subprocess
import sys

import pytest

from gate import cli


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--m2", "5000"], "--m2"),
        (["--m2", "127.0.0.1:99999"], "HOST:PORT"),
        (["--port", "seven"], "--port"),
        (["--port", "70000"], "gate.port"),
        (["--set", "gate.max_conections=5"], "gate.max_connections"),
        (["--set", "gate.proxy_networks=nowhere"], "gate.proxy_networks"),
        (["--set", "gate.host=a..b"], "gate.host"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--child"], "settings JSON"),
        (["--fast"], "--fast"),
        (["--guard", "7200"], "--guard"),
        (["--guard", ""], "--guard"),
        (["--guard", "a:1", "--m2", "b:1"], "not both"),
        (["--guard", "a:1", "--guard", "b:1"], "one --port for each"),
        (["--guard", "a:1", "--guard", "7201", "--port=0"], "guard.gates"),
        (["--set", "guard.gates=[{ prot = 1 }]"], "upstream ="),
        (["--set", "guard.gates=a:1"], "upstream ="),
        (["--guard", "a:1", "--data=d", "--no-data"], "contradict"),
        (["--data=d"], "plain gate"),
        (["--guard", "a:1", "--port=0", "--set", "console.host=a..b"], "console.host"),
        (["--guard", "a:1", "--port=0", "--set", 'console.allowed_hosts=["a"]'], "console.token"),
        (["--guard", "a:1", "--set", "guard.mode=ban"], "guard.mode"),
        (["--guard", "a:1", "--port=0", "--set", "guard.record_file=."], "guard.record_file"),
        (["--guard", "a:1", "--port=0", "--set", "guard.metrics_host=a..b"], "guard.metrics_host"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(arguments, named, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"{oops\n")))
    monkeypatch.setattr(cli, "configure_logging", lambda level, format: None)
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert named in line


def test_the_gate_loads_no_heavy_library():
    code = "import sys, gate.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "m2sim.relay" in loaded
    assert not {"numpy", "numba", "construct", "typer", "aiohttp", "sqlite3"} & set(loaded)
