import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from m2sim.definitions import Place
from m2sim.server.login.access import Access
from m2sim.server.login.accounts import AccountService
from m2sim.server.login.admission import StoredDirectory
from m2sim.server.login.certs import Certs
from m2sim.server.login.requests import CheckPassword, CreateCharacter, LoginFailure
from m2sim.settings.login import LoginSettings, StorageSettings
from m2sim.storage import characters as characters_module
from m2sim.storage import file as file_module
from m2sim.storage.characters import Characters
from m2sim.storage.database import AccountRow, CharacterRow, Database
from m2sim.storage.file import FILE_NAME, StorageError
from m2sim.storage.store import open_store

HERE = Place("town", (3, 4))


@pytest.fixture(autouse=True)
def no_waiting_for_locks(monkeypatch):
    monkeypatch.setattr(file_module, "LOCK_WAIT_S", 0.01)


@pytest.fixture
def file(tmp_path):
    with closing(Database(tmp_path)) as database:
        database.save_places([CharacterRow(f"guest{n}", f"Guest{n}") for n in range(500)], [])
    return tmp_path / FILE_NAME


def run_and_crash(file, script):
    program = (
        "import os, sqlite3, sys; s = sqlite3.connect(sys.argv[1]); s.executescript(sys.argv[2])"
    )
    subprocess.run([sys.executable, "-Ic", f"{program}; os._exit(0)", file, script], check=True)


def assert_refused_untouched(file, message):
    def contents():  # a -shm file is scratch space for every reader
        return {p: p.read_bytes() for p in file.parent.iterdir() if not p.name.endswith("-shm")}

    before = contents()
    with pytest.raises(StorageError, match=message) as refusal:
        Database(file.parent)
    assert str(file) in str(refusal.value)
    assert len(str(refusal.value).splitlines()) == 1
    assert contents() == before


SPILL = "PRAGMA cache_size = 1; BEGIN; UPDATE characters SET name = hex(zeroblob(200))"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 4", "newer m2sim: its schema version is 4"),
        ("PRAGMA journal_mode = WAL; PRAGMA user_version = 4", "newer m2sim"),
        (f"PRAGMA user_version = 4; {SPILL}", "newer m2sim"),
        ("PRAGMA application_id = 0; PRAGMA user_version = 0", "not an m2sim database"),
        ("DROP TABLE accounts", "corrupt .no such table"),
        ("PRAGMA ignore_check_constraints = 1; UPDATE characters SET x = 'far'", "corrupt"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(file, script, message):
    run_and_crash(file, script)
    assert_refused_untouched(file, message)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"x",
        lambda data: b"not a database" * 100,
        lambda data: data[:50],
        lambda data: data[:-4096],
        lambda data: data[:-4096] + b"\xff" * 4096,
        lambda data: data.replace(b"CREATE TABLE", b"CREATE \xff\nBLE"),
    ],
)
def test_a_corrupt_database_is_refused_untouched(file, damage):
    file.write_bytes(damage(file.read_bytes()))
    assert_refused_untouched(file, "corrupt")


def test_an_empty_file_is_not_taken_for_a_new_database(file):
    file.write_bytes(b"")
    assert_refused_untouched(file, "is empty .0 bytes")


def test_the_log_of_a_database_that_was_moved_away_is_not_played_into_a_new_one(file):
    run_and_crash(file, SPILL)
    file.unlink()
    with closing(Database(file.parent)) as database:
        assert database.characters() == []
    assert [path.name for path in file.parent.iterdir()] == [FILE_NAME]


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN"])
def test_a_database_under_any_lock_is_refused_untouched(file, lock):
    with closing(sqlite3.connect(file)) as other:
        other.executescript(f"{lock}; SELECT count(*) FROM accounts")
        assert_refused_untouched(file, "locked by another program")


def test_a_write_that_a_crash_cut_short_is_undone(file):
    before = file.read_bytes()
    run_and_crash(file, SPILL)
    assert file.read_bytes() != before
    with closing(Database(file.parent)) as database:
        assert {row.name for row in database.characters()} == {f"Guest{n}" for n in range(500)}


def test_a_file_in_place_of_the_folder_names_the_option(file):
    with pytest.raises(StorageError, match="--data"):
        Database(file)


def test_a_late_save_of_a_guest_does_not_disown_the_character():
    with closing(Database(None)) as database:
        database.add_account(AccountRow("owner", "Owner", ""))
        database.add_character(CharacterRow("ann", "Ann", "owner", hair=3))
        database.save_places([CharacterRow("ann", "ANN", map="town", x=1, y=2)], ["ann"])
        assert database.characters() == [CharacterRow("ann", "Ann", "owner", 0, 0, 3, "town", 1, 2)]


def test_a_late_save_does_not_restore_a_deleted_character():
    with closing(Database(None)) as database:
        database.add_account(AccountRow("owner", "Owner", ""))
        row = CharacterRow("ann", "Ann", "owner")
        assert database.add_character(row)
        database.delete_character("ann")
        database.save_places([row], [])
        assert database.characters() == []


@pytest.mark.parametrize("flood_takes_s", [30, 20 * 86_400])
def test_a_flood_of_new_names_erases_no_earlier_guest_and_leaves_room_for_later(flood_takes_s):
    now_s = 1e9
    characters = Characters([], StorageSettings(), lambda: now_s)
    earlier = [f"Earlier{number}" for number in range(500)]
    for name in earlier:
        characters.move(name, HERE)
    for number in range(25_000):
        now_s += flood_takes_s / 25_000
        characters.move(f"Flood{number}", HERE)
    characters.move("Later", HERE)
    assert all(map(characters.find, [*earlier, "Later"]))
    assert len(characters.take_unsaved()[0]) == 20_000


def test_a_guest_who_comes_between_two_floods_is_kept_too():
    now_s = 1e9
    characters = Characters([], StorageSettings(max_guests=2000), lambda: now_s)
    for name in (*(f"First{n}" for n in range(3000)), "Ann", *(f"Second{n}" for n in range(3000))):
        now_s += 10 * (name == "Ann")
        characters.move(name, HERE)
    assert characters.find("Ann")


def test_a_reserved_slot_goes_to_a_newcomer_only_after_a_month_away():
    now_s = 1e9
    characters = Characters([], StorageSettings(max_guests=2), lambda: now_s)
    for days, name, kept in [(0, "A", "A"), (29, "B", "AB"), (0, "C", "AC"), (2, "D", "CD")]:
        now_s += days * 86_400
        characters.move(name, HERE)
        assert "".join(filter(characters.find, "ABCD")) == kept


def test_new_names_do_not_pile_up_while_nothing_is_saved(monkeypatch):
    monkeypatch.setattr(characters_module, "MAX_UNSAVED_KEYS", 10)
    characters = Characters([], StorageSettings(max_guests=3))
    for number in range(100):
        characters.move(f"guest{number}", HERE)
    assert len(characters.unsaved) <= 13


async def saved_names(store):
    return [row.name for row in await store.call(Database.characters)]


async def eventually(condition):
    async with asyncio.timeout(20):
        while not await condition():
            await asyncio.sleep(0.01)


def account_service(store):
    access = Access(store, Certs(1, int, bool), SimpleNamespace(admitted=list))
    return AccountService(LoginSettings(), store, access, int, {}.get)


async def test_a_new_guest_pushes_out_neither_a_reserved_one_nor_an_accounts_character(tmp_path):
    settings = StorageSettings(folder=str(tmp_path), max_guests=2)
    for names in (["Own", "A", "B"], ["C"]):
        async with open_store(settings, list) as store:
            create = CreateCharacter(CharacterRow("own", "Own", "owner"))
            for request in (CheckPassword("owner", "secret"), create):
                await account_service(store).perform(request, "127.0.0.1")
            for name in names:
                store.characters.move(name, HERE)
    async with open_store(settings, list) as store:
        assert await saved_names(store) == ["Own", "A", "C"]


async def test_a_logout_is_saved_without_waiting_for_the_interval():
    async with open_store(StorageSettings(save_ms=600_000), list) as store:
        await asyncio.sleep(0.01)  # lets the first regular save pass
        directory = StoredDirectory(store, Certs(1, int, bool), required=False)
        directory.remember("Ann", HERE)
        await eventually(lambda: saved_names(store))


async def test_without_a_folder_nothing_touches_the_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with open_store(StorageSettings(), list) as store:
        files = await store.call(lambda db: db._sql.execute("PRAGMA database_list").fetchall())
    assert {file for _, _, file in files} == {""}
    assert not list(tmp_path.iterdir())


async def test_a_full_disk_is_logged_once_and_saving_resumes_after_it(tmp_path, caplog):
    def allow_pages(count):
        return store.call(lambda db: db._sql.execute(f"PRAGMA max_page_count = {count}").fetchall())

    async def has_failed():
        return "disk is full" in caplog.text

    players = []
    async with open_store(StorageSettings(folder=str(tmp_path), save_ms=50), players.copy) as store:
        await allow_pages(1)
        for number in range(500):
            players.append(SimpleNamespace(name=f"Guest{number}", place=HERE))
        await eventually(has_failed)
        players.clear()
        await allow_pages(1000)
        await eventually(lambda: saved_names(store))
        assert len(await saved_names(store)) == 500
    assert caplog.text.count("cannot save places") == 1


async def test_stopping_with_unsaved_places_is_an_error(file):
    with closing(sqlite3.connect(file)) as reader, pytest.raises(StorageError) as failure:
        async with open_store(StorageSettings(folder=str(file.parent)), list) as store:
            reader.executescript("BEGIN; SELECT count(*) FROM accounts")
            store.characters.move("Ann", HERE)
    assert str(failure.value).startswith(f"stopped with places unsaved (1): {file} is lock")


async def test_what_cannot_be_written_is_not_acknowledged(tmp_path):
    requests = [CheckPassword("ann", "secret"), CreateCharacter(CharacterRow("ann", "Ann", "ann"))]
    async with open_store(StorageSettings(folder=str(tmp_path)), list) as store:
        registrar = account_service(store)
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM accounts")
            failures = [await registrar.perform(request, "127.0.0.1") for request in requests]
        assert failures == [LoginFailure.ACCOUNT_STORAGE, LoginFailure.CHARACTER_STORAGE]
        assert await store.call(Database.accounts) == []
        assert [(await registrar.perform(it, "127.0.0.1")).key for it in requests] == ["ann"] * 2
