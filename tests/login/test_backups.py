import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from m2sim.storage import backups
from m2sim.storage import file as file_module
from m2sim.storage.database import CharacterRow, Database
from m2sim.storage.file import FILE_NAME, sole_server
from tests.login.test_storage import SPILL, run_and_crash


def add_guests(folder, numbers):
    with closing(Database(folder)) as database:
        database.save_places([CharacterRow(f"guest{n}", f"Guest{n}") for n in numbers], [])


def names_in(path):
    with closing(sqlite3.connect(path)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {name for (name,) in sql.execute("SELECT name FROM characters")}


def guests(count):
    return {f"Guest{n}" for n in range(count)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The default data folder, with 500 guests."""
    monkeypatch.chdir(tmp_path)
    add_guests(tmp_path / "m2sim-data", range(500))
    return tmp_path / "m2sim-data"


@pytest.fixture
def crashed(cli, folder):
    """A backup of 500 guests, and a database of 2,000 whose last write was cut short."""
    assert cli("backup", "good").code == 0
    add_guests(folder, range(500, 2000))
    run_and_crash(folder / FILE_NAME, SPILL)
    assert (folder / f"{FILE_NAME}-journal").stat().st_size
    return folder


@pytest.mark.parametrize("command", ["ban list", "ban log", "account list", "backup new"])
def test_commands_read_a_database_whose_last_write_was_cut_short(cli, crashed, command):
    assert cli(*command.split())[::2] == (0, "")
    assert names_in(crashed / FILE_NAME) == guests(2000)


def test_explain_reads_a_database_whose_last_write_was_cut_short(cli, crashed):
    assert cli("explain") == (0, "m2sim-data records no kick.\n", "")
    assert "records no kick of 'Bob'" in cli("explain", "Bob").err


def test_a_restore_after_a_crash_gives_the_backup_and_keeps_what_was_there(cli, crashed):
    assert cli("restore", "good").code == 0
    assert names_in(crashed / FILE_NAME) == guests(500)
    [kept] = crashed.glob("before-restore-*.sqlite3")
    assert names_in(kept) == guests(2000)


def test_a_backup_copied_into_place_by_hand_is_not_ruined_by_the_old_journal(crashed):
    shutil.copy2("good", crashed / FILE_NAME)
    Database(crashed).close()
    assert names_in(crashed / FILE_NAME) == guests(500)


def test_the_first_write_after_a_restore_is_undone_too_if_it_is_cut_short(cli, crashed):
    cli("restore", "good")
    run_and_crash(crashed / FILE_NAME, SPILL)
    Database(crashed).close()
    assert names_in(crashed / FILE_NAME) == guests(500)


def test_every_backup_made_while_the_server_writes_is_whole(cli, folder):
    stop = threading.Event()

    def write():
        with closing(Database(folder)) as database:
            for first in range(500, 50_000, 10):
                rows = [CharacterRow(f"guest{n}", f"Guest{n}") for n in range(first, first + 10)]
                database.save_places(rows, [])
                if stop.wait(0.002):
                    return

    (writer := threading.Thread(target=write)).start()
    outcomes = [cli("backup", number) for number in range(10)]
    stop.set()
    writer.join()
    assert {outcome.code for outcome in outcomes} == {0}
    for number in range(10):
        names = names_in(str(number))
        assert (names, len(names) % 10) == (guests(len(names)), 0)


def test_a_backup_gives_up_on_a_lock_that_stays(cli, folder, monkeypatch):
    monkeypatch.setattr(backups, "MAX_WAIT_S", 0)
    monkeypatch.setattr(file_module, "LOCK_WAIT_S", 0.01)
    with closing(sqlite3.connect(folder / FILE_NAME)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "locked by another program" in cli("backup", "new").err
    assert [path.name for path in folder.parent.iterdir()] == ["m2sim-data"]


def test_a_backup_replaces_no_file_unasked_and_never_the_database(cli, folder):
    (notes := folder.parent / "notes").write_text("mine")
    assert "--force" in cli("backup", notes).err
    assert notes.read_text() == "mine"
    assert "database itself" in cli("backup", folder / FILE_NAME, "--force").err
    assert "No such file" in cli("backup", "nowhere/new").err
    assert cli("backup", notes, "--force").code == 0
    assert (names_in(notes), notes.stat().st_mode & 0o777) == (guests(500), 0o600)


def test_a_damaged_database_does_not_replace_a_good_backup(cli, folder):
    cli("backup", "good")
    (folder / FILE_NAME).write_bytes((folder / FILE_NAME).read_bytes()[:-4096])
    assert f"{FILE_NAME} is corrupt" in cli("backup", "good", "--force").err
    assert names_in("good") == guests(500)


@pytest.mark.parametrize("size", [None, 0, 50, -4096])
def test_a_missing_or_damaged_backup_is_not_restored(cli, folder, size):
    before = (folder / FILE_NAME).read_bytes()
    if size is not None:
        (folder.parent / "bad").write_bytes(before[:size])
    code, _, error = cli("restore", "bad")
    assert (code, error[:10]) == (2, "error: bad")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {FILE_NAME: before}


def test_nothing_is_restored_under_a_running_server(cli, folder):
    cli("backup", "good")
    add_guests(folder, [500])
    with sole_server(folder):
        assert "Stop that one first" in cli("restore", "good").err
    assert names_in(folder / FILE_NAME) == guests(501)
