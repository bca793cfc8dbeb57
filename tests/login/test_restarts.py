"""What lasts when a real server stops, is killed, or finds its world changed."""

import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest

from m2sim.runtime.child import running
from m2sim.storage.database import CharacterRow, Database
from m2sim.storage.file import FILE_NAME
from tests.login.rig import wait_until
from tests.login.stock import Account, Game, try_password

# Written by a real server. Never write it again: later versions must open this very file.
VERSION_1 = Path(__file__).with_name("version-1.sqlite3")


def query(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME)) as sql:
        return sql.execute(statement).fetchall()


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["classic", "openmir2"])
def test_a_character_is_where_it_left_off_after_a_restart(tmp_path, dialect):
    command = ["serve", "--port=0", "--data", tmp_path, f"--set=protocol.dialect={dialect}"]
    command += ["--set=login.required=true", "--set=storage.save_ms=600000"]
    with running(command) as server:
        account = Account(server, "ann", dialect=dialect)
        assert account.create("传奇勇士", hair=2, job=1, sex=1) == (521, 0)
        before = account.play("传奇勇士").enter()
        before.walk(2)
        before.walk(3)
    with before:
        assert "shutting down" in before.farewell()
    assert server.process.returncode == 0
    with running(command) as server:
        account = Account(server, "ann", dialect=dialect)
        assert account.characters() == "*传奇勇士/1/2/1/1/"
        with account.play("传奇勇士").enter() as after:
            assert (after.map, after.cell, after.hair, after.sex) == ("town", before.cell, 2, 1)


@pytest.mark.slow
def test_after_sigkill_all_that_was_acknowledged_is_there(tmp_path, serve):
    server = serve("--data", tmp_path, "--set=storage.save_ms=50")
    accounts, characters = [], []

    def register_until_killed():
        with suppress(OSError, AttributeError):  # the latter for a reply of None
            for number in count():
                account = Account(server, f"user{number}")
                accounts.append(account.name)
                if account.create(f"Hero{number}") == (521, 0):
                    characters.append(f"Hero{number}")

    registering = threading.Thread(target=register_until_killed)
    registering.start()
    with Game(server.addresses["gate"], "Walker").enter() as game:
        game.walk(2)
        saved = "SELECT x, y FROM characters WHERE name = 'Walker'"
        wait_until(lambda: len(characters) > 2 and query(tmp_path, saved) == [game.cell])
        server.process.kill()
        server.process.wait()
    registering.join()

    again = serve("--data", tmp_path)
    assert query(tmp_path, "PRAGMA integrity_check") == [("ok",)]
    assert {(name,) for name in accounts} <= set(query(tmp_path, "SELECT name FROM accounts"))
    assert {(name,) for name in characters} <= set(query(tmp_path, "SELECT name FROM characters"))
    with Game(again.addresses["gate"], "Walker").enter() as back:
        assert back.cell == game.cell


@pytest.mark.slow
def test_a_version_1_database_opens_whole_and_lost_places_are_mended(tmp_path, serve):
    shutil.copy(VERSION_1, tmp_path / FILE_NAME)
    with closing(Database(tmp_path)) as database:
        assert [row.name for row in database.accounts()] == ["Ann", "玩家"]
        assert [row[1:9] for row in database.characters()] == [
            ("Unplayed", "ann", 0, 0, 0, None, 0, 0),
            ("传奇勇士", "ann", 1, 1, 2, "town", 71, 60),
            ("Taoist", "玩家", 2, 0, 1, "town", 67, 57),
            ("Guest", None, 0, 0, 0, "town", 75, 57),
        ]
        lost = [("walled", "pen", 2, 2), ("mapless", "gone", 2, 2), ("outside", "pen", 900, 900)]
        database.save_places([CharacterRow(n, n, map=m, x=x, y=y) for n, m, x, y in lost], [])
    server = serve("--data", tmp_path, "--world", walled_world(tmp_path / "world"))
    assert try_password(server, "ann/other") == (503, -1)
    assert Account(server, "玩家", "密码").characters() == "*Taoist/2/1/1/0/"
    for name, cell in [("walled", (3, 2)), ("mapless", (8, 2)), ("outside", (8, 2))]:
        with Game(server.addresses["gate"], name).enter() as game:
            assert game.cell == cell
            game.log_out()
    with Game(server.addresses["gate"], "Guest").enter() as game:
        game.walk(6)
        game.log_out()
    # This world lacks both their maps. Only the one who walked on has given up the old place.
    saved = "SELECT map FROM characters WHERE key IN ('guest', 'mapless') ORDER BY key"
    wait_until(lambda: query(tmp_path, saved) == [("pen",), ("gone",)])


@pytest.mark.slow
def test_a_second_server_on_one_folder_stops_with_one_message(serve, tmp_path):
    serve("--data", tmp_path)
    command = [sys.executable, "-m", "m2sim", "serve", "--port=0", "--data", tmp_path]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (second.returncode, second.stdout) == (2, "")
    (message,) = second.stderr.splitlines()
    assert f"{FILE_NAME} is locked by another m2sim server" in message


def walled_world(folder):
    rows = ["@" * 10, "@" * 10, "@@@......@", "@" * 10]
    files = {
        "Map/pen.map": "\n".join(["type octile", "height 4", "width 10", "map", *rows]),
        "Envir/MapInfo.txt": "[pen Pen]",
        "Envir/StartPoint.txt": "pen 8 2",
        "Envir/MonGen.txt": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return folder
