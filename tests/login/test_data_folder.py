"""Where a server stores, and who may read it."""

import io
import os
import stat

import pytest

from m2sim.cli import m2, serve
from m2sim.runtime.child import running
from m2sim.runtime.files import private


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", [serve, m2], ids=["serve", "m2"])
@pytest.mark.parametrize(
    ("arguments", "folder"),
    [
        ("", "m2sim-data"),
        ("--port 7300", "m2sim-data"),
        ("--set storage.folder=", "m2sim-data"),
        ("--data mine", "mine"),
        ("--port 0 --data mine", "mine"),
        ("--port 0 --set storage.folder=mine", "mine"),
        ("--port 0", ""),
        ("--no-data", ""),
        ("--no-data --set storage.folder=mine", ""),
    ],
)
def test_a_server_stores_unless_it_is_a_throwaway(cli, monkeypatch, command, arguments, folder):
    started = []
    monkeypatch.setattr(command, "launch", lambda settings, *_, **__: started.append(settings))
    assert cli(command.__name__.split(".")[-1], *arguments.split()).code == 0
    assert [settings.storage.folder for settings in started] == [folder]


def test_a_folder_and_no_folder_contradict_each_other(cli):
    assert "contradict" in cli("serve", "--data=mine", "--no-data").err


@pytest.mark.parametrize("command", ["ban list", "account list", "explain", "replay", "backup x"])
def test_a_command_in_the_wrong_directory_names_where_it_looked(cli, tmp_path, command):
    assert f"there is no {tmp_path / 'm2sim-data'}" in cli(*command.split()).err
    assert not list(tmp_path.iterdir())


def test_an_account_added_in_the_wrong_directory_says_where_it_went(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"secret\n")))
    assert f"new database in {tmp_path / 'm2sim-data'}" in cli("account", "add", "ann").err


def test_a_file_that_an_earlier_release_left_open_to_all_is_closed_to_them(tmp_path):
    for before, after in (0o644, 0o600), (0o640, 0o640):
        (path := tmp_path / "record").touch()
        path.chmod(before)
        open(path, "a", opener=private).close()
        assert stat.S_IMODE(path.stat().st_mode) == after


@pytest.mark.slow
def test_a_ban_outlasts_a_restart_in_a_folder_that_only_its_owner_can_read(cli, tmp_path):
    ports = "m2.port", "console.port", "login.port", "login.select_port"
    command = ["m2", *(f"--set={port}=0" for port in ports)]
    umask = os.umask(0)
    try:
        with running(command) as server:
            assert f"storing in {tmp_path / 'm2sim-data'}" in server.log
            assert cli("ban", "add", "--character", "Eve").code == 0
            with pytest.raises(Exception, match=r"another --data folder, or --no-data"):
                running(command).__enter__()
    finally:
        os.umask(umask)
    assert "Eve" in cli("ban", "list").out
    assert cli("replay").code == 0
    stored = list(tmp_path.rglob("*"))
    assert len(stored) == 5  # two folders, the database, the lock and a journal
    assert [path for path in stored if path.stat().st_mode & 0o077] == []
