"""Databases of each schema version, and the look-alike names that earlier ones let in."""

import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from m2sim.names import name_key
from m2sim.server.login.passwords import hash_password, verify_password
from m2sim.simulation import Simulation
from m2sim.storage import schema
from m2sim.storage.changes import read_changes
from m2sim.storage.database import Database, KickSearch
from m2sim.storage.exemptions import read_exemptions
from m2sim.storage.file import FILE_NAME, StorageError
from tests.discipline.rig import command
from tests.login.rig import login_ports
from tests.login.stock import Account, Game, try_password
from tests.login.test_restarts import VERSION_1, query

# Written by real servers. Never write them again: later versions must open these very files.
VERSION_2 = Path(__file__).with_name("version-2.sqlite3")
VERSION_3 = Path(__file__).with_name("version-3.sqlite3")
LOOK_ALIKES = ["ann", "Ann ", " Ann", "Ａnn", "Ann\u3000", "Аnn", "Αnn", "An\x7fn"]


def test_migrating_keeps_every_row(tmp_path):
    shutil.copy(VERSION_1, tmp_path / FILE_NAME)
    tables = ("accounts", "characters")
    accounts, characters = (query(tmp_path, f"SELECT * FROM {table}") for table in tables)
    Database(tmp_path).close()
    assert query(tmp_path, "PRAGMA user_version") == [(3,)]
    assert query(tmp_path, "SELECT * FROM accounts") == accounts
    assert [row[:-1] for row in query(tmp_path, "SELECT * FROM characters")] == characters
    assert query(tmp_path, "SELECT name FROM characters WHERE reserved_s") == [("Guest",)]


def test_a_migration_that_fails_at_its_end_leaves_version_1_as_it_was(tmp_path, monkeypatch):
    def fill_the_disk(sql, table, precedence):
        sql.execute("PRAGMA max_page_count = 1")
        sql.execute("UPDATE characters SET name = zeroblob(100000)")

    monkeypatch.setattr(schema, "_rekey", fill_the_disk)
    shutil.copy(VERSION_1, tmp_path / FILE_NAME)
    with pytest.raises(StorageError, match="disk is full"):
        Database(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == VERSION_1.read_bytes()


@pytest.mark.parametrize(
    "command", [["account", "list", "--data"], ["ban", "list", "--data"], ["explain"]]
)
def test_only_looking_does_not_migrate(cli, tmp_path, command):
    shutil.copy(VERSION_1, tmp_path / FILE_NAME)
    assert cli(*command, tmp_path).code == 0
    assert (tmp_path / FILE_NAME).read_bytes() == VERSION_1.read_bytes()


def test_a_version_2_database_opens_whole(cli, tmp_path):
    shutil.copy(VERSION_2, tmp_path / FILE_NAME)
    with closing(Database(tmp_path)) as database:
        assert [row.name for row in database.accounts()] == ["Ann", "玩家"]
        assert len(database.characters()) == 5
        assert [(ban.id, ban.kind, ban.value, ban.reason) for ban in database.bans()] == [
            (2, "address", "192.0.2.0/24", ""),
            (1, "character", "Cheat", "加速"),
        ]
        assert [
            (kick.evidence.player, kick.certified) for kick in database.kicks(KickSearch(), 9)
        ] == [
            ("Cheat", False),
            ("Taoist", True),
        ]
        assert [action.action for action in database.actions(9)] == ["ban", "ban"]
    assert "'Taoist' was kicked for distance" in cli("explain", tmp_path, "玩家").out


def test_a_version_3_database_opens_whole(tmp_path):
    shutil.copy(VERSION_3, tmp_path / FILE_NAME)
    with closing(Database(tmp_path)) as database:
        assert [row.name for row in database.accounts()] == ["Gary", "staff", "stranger", "ɡary"]
        assert verify_password("ɡpw", database.account("ɡary").password_hash)
        assert [(row.name, row.account, row.map) for row in database.characters()] == [
            ("Boss", "stranger", None),
            ("Chief", "staff", "a"),
            ("Gary", "gary", "a"),
            ("Guest", None, "a"),
            ("ɡary", "ɡary", "a"),
        ]
        assert database.login_addresses("ɡary") == ["127.0.0.1", "::1"]
        assert [(ban.kind, ban.value) for ban in database.bans()] == [("account", "staff")]
        assert [kick.evidence.player for kick in database.kicks(KickSearch(), 9)] == ["ɡary"]
        assert len(database.actions(9)) == 3
        assert [it.value for it in read_exemptions(database)] == ["Chief"]
        assert read_changes(database)["guard.mode"].value == "kick"


def test_names_that_look_alike_are_one_and_others_are_not():
    assert set(map(name_key, LOOK_ALIKES)) == {name_key("Ann")}
    assert len(set(map(name_key, ["Ann", "A nn", "Anna", "Ann1", "Annl", "Änn", "安"]))) == 7


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_in_a_simulation_a_look_alike_is_the_same_player(name):
    simulation = Simulation("P....")
    ann = simulation.join("Ann")
    ann.walk(2)
    assert (simulation.join(name).cell, ann.is_playing) == ((1, 0), False)


def test_on_a_server_a_look_alike_is_the_same_player_and_cannot_be_created(server):
    account = Account(server, "alike")
    assert account.create("Alike") == (521, 0)
    assert Account(server, "mimic").create("Ａlike") == (522, 2)
    assert try_password(server, "ａlike/other") == (503, -1)
    with account.play("Alike").enter() as first:
        first.walk(2)
        with Game(server.addresses["gate"], "Alike ", "alike", account.cert).enter() as second:
            assert (second.cell, "elsewhere" in first.farewell()) == (first.cell, True)
    with Game(server.addresses["gate"], " \u3000") as blank:
        assert blank.refusal() == "A name cannot be blank."


@pytest.fixture
def stored_server(tmp_path):
    """Starts a server on the database in `tmp_path`."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(login_ports(f"storage.folder={tmp_path}", gate=True))


def test_look_alikes_that_version_1_stored_all_stay_reachable(tmp_path, stored_server):
    places = {"Guest": (75, 57), "Guest ": (70, 60), "Ｇuest": (71, 61), "Ｌone": (72, 60)}
    owners = {"Ｇuest": "ａnn", "Ｌone": "ｂob"}
    shutil.copy(VERSION_1, tmp_path / FILE_NAME)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as sql, sql:
        for account in owners.values():
            sql.execute("INSERT INTO accounts VALUES (?1, ?1, ?2)", [account, hash_password("own")])
        for name, cell in list(places.items())[1:]:
            row = [name.casefold(), name, owners.get(name), *cell]
            sql.execute("INSERT INTO characters VALUES (?, ?, ?, 0, 0, 0, 'town', ?, ?, 9)", row)
    server = stored_server()
    games = {name: Account(server, owners[name], "own").play(name) for name in owners}
    games |= {name: Game(server.addresses["gate"], name) for name in places if name not in owners}
    assert {name: game.enter().cell for name, game in games.items()} == places
    for game in games.values():
        with game:
            game.walk(0)  # so none has replaced another
    assert Account(server, "bob", "own").characters().startswith("*Ｌone/")
    assert try_password(server, "ann/own") == (503, -1)


def test_names_that_version_2_kept_apart_all_stay_with_their_owners(tmp_path, stored_server):
    # By the keys that version 2 gave them. Each is an account with a character of the same name.
    names = {"gary": "Ｇary", "ɡary": "ɡary", "gɑry": "Ｇɑry", "age": "Age", "aɡe": "Ａɡe"}
    names |= {"ian": "Iaν", "iav": "Iav", "b〇b": "B〇b", "bób": "Bób", "ana": "ανα"}
    shutil.copy(VERSION_2, tmp_path / FILE_NAME)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as sql, sql:
        for x, (key, name) in enumerate(names.items()):
            sql.execute("INSERT INTO accounts VALUES (?, ?, ?)", [key, name, hash_password(str(x))])
            row = "?1, ?2, ?1, 0, 0, 0, 'town', ?3, 9, 9, 0"
            sql.execute(f"INSERT INTO characters VALUES ({row})", [key, name, x])
    server = stored_server()
    with ExitStack() as playing:
        games = {
            name: playing.enter_context(Account(server, name, str(x)).play(name).enter())
            for x, name in enumerate(names.values())
        }
        assert [game.cell for game in games.values()] == [(x, 9) for x in range(len(names))]
        for game in games.values():
            game.walk(0)  # so none has replaced another
        games["ɡary"].log_out()
        assert "not online" in command(games["Age"], "/ɡary secret")
    newcomer = Account(server, "newcomer")
    assert [newcomer.create(name)[1] for name in ("Gary", "Bob", "ava", "Ian")] == [2, 2, 2, 0]


def test_kicks_that_version_2_stored_are_found_by_todays_keys(tmp_path):
    shutil.copy(VERSION_2, tmp_path / FILE_NAME)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as sql, sql:
        sql.execute(
            "UPDATE kicks SET evidence = json_set(evidence, '$.player', 'ɡary'), account = 'b〇b',"
            " character_key = 'ɡary', account_key = 'b〇b', address = '::ffff:192.0.2.7'"
        )
        sql.execute("UPDATE kicks SET evidence = '{damaged', address = '' WHERE id = 2")
    searches = [KickSearch(character="ɡary", id=1), KickSearch(account_or_address="b〇b", id=1)]
    with closing(Database(tmp_path)) as database:
        for search in (*searches, KickSearch(account_or_address="192.0.2.7")):
            assert [kick.id for kick in database.kicks(search, 9)] == [1]
