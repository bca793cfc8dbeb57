"""Who gets in, and that whatever takes away access ends the certs and sessions that it gave."""

import json
from contextlib import closing

import pytest

from m2sim.console.bots import Bots
from m2sim.storage.database import CharacterRow, Database
from tests.discipline.rig import command, player
from tests.login.rig import login_ports, wait_until
from tests.login.stock import Account, Game, Line, account_record, try_password
from tests.login.test_restarts import query

CREATED, TAKEN = (521, 0), (522, 2)


def ask_login(server, *message):
    with Line(server.addresses["login"]) as login:
        return login.ask(*message).ident


def is_good(server, account):
    with Line(server.addresses["select"]) as select:
        return select.ask(100, f"{account.name}/{account.cert}").ident == 520


def test_an_owned_character_needs_its_cert_though_guests_may_play(server):
    other = Account(server, "other")
    with player(server, "Owned") as owner:
        for name, account, cert in [
            ("Owned", "guest", 2),
            ("Owned", "owned", 2),
            ("Owned", "other", other.cert),
            ("Owned", "owned", other.cert),
            (" 〇wned", "guest", 2),
        ]:
            with Game(server.addresses["gate"], name, account, cert) as thief:
                assert "needs a cert" in thief.refusal()
        owner.walk(2)


def test_a_name_cannot_be_created_while_a_guest_plays_it(server):
    account = Account(server, "claimant")
    with Game(server.addresses["gate"], "Drifter").enter() as guest:
        assert account.create("DRIFTER") == account.create("Ｄrifter") == TAKEN
        guest.walk(2)
        guest.log_out()
    assert account.create("Drifter") == CREATED


def test_bots_pass_over_owned_names(server, cli):
    account = Account(server, "squatter")
    assert account.create("honest1") == account.create("Walker1") == CREATED
    address = "{}:{}".format(*server.addresses["gate"])
    counts = "--honest=2", "--speed=0", "--teleport=0", "--wall=0"
    bots = json.loads(cli("bot", address, *counts, "--seconds=0", "--json").out)["bots"]
    assert sorted(bot["name"] for bot in bots) == ["honest2", "honest3"]
    is_owned = server.m2.game.sessions.directory.is_owned
    assert Bots(server.m2.world, None, is_owned)._new_name("honest") == "Walker2"


@pytest.mark.parametrize("how", ["Screen", "Update", "Shell", "Delete"])
def test_a_thief_loses_everything_with_the_password(server, shell, how):
    with (
        player(server, how) as game,
        game.account.select() as select,
        Line(server.addresses["login"]) as halfway,
    ):
        thief = game.account
        assert thief.create(f"{how}2") == CREATED
        assert halfway.ask(2001, f"{how}/secret").ident == 529
        match how:
            case "Screen":
                assert ask_login(server, 2003, f"{how}\tsecret\tnewer") == 506
            case "Update":
                with Line(server.addresses["login"]) as owner:
                    owner.ask(2001, f"{how}/secret")
                    assert owner.ask(2004, account_record(how, "newer")).ident == 532
                    assert owner.ask(104, "m2sim").ident == 530
            case "Shell":
                assert shell(server.data, f"account password {how}", "newer").code == 0
            case "Delete":
                assert shell(server.data, f"account delete {how}").code == 0
        assert select.ask(102, f"{how}2").ident == 528
        owner = Account(server, how, "newer")
        assert halfway.ask(2004, account_record(how, "mine")).ident == 533
        assert halfway.ask(104, "m2sim").ident == 526
        assert ("deleted" if how == "Delete" else "password") in game.farewell()
    assert (is_good(server, thief), is_good(server, owner)) == (False, True)
    if how != "Delete":
        with Game(server.addresses["gate"], how, how, thief.cert) as again:
            assert "needs a cert" in again.refusal()
        owner.play(f"{how}2").enter().log_out()


def test_a_reset_ends_a_session_with_nobody_at_the_login_ports_and_no_other(server, shell):
    with player(server, "Quiet") as game, player(server, "Bystander") as bystander:
        shell(server.data, "account password quiet", "newer")
        assert "password" in game.farewell()
        bystander.walk(2)
        assert is_good(server, bystander.account)


def test_a_change_that_was_under_way_does_not_undo_a_reset(tmp_path, shell):
    shell(tmp_path, "account add ann", "secret")
    with closing(Database(tmp_path)) as database:
        as_verified = database.account("ann")
        shell(tmp_path, "account password ann", "newer")
        assert not database.set_password(as_verified, "the thief's")


def test_a_creation_that_was_under_way_neither_steals_nor_leaves_an_orphan(tmp_path, shell):
    for line in ("add ann", "add bob", "character ann Anna"):
        shell(tmp_path, f"account {line}", "secret")
    with closing(Database(tmp_path)) as database:
        assert not database.add_character(CharacterRow("anna", "Anna", "bob"))
        assert not database.add_character(CharacterRow("orphan", "Orphan", "deleted"))
        assert database.add_character(CharacterRow("bobby", "Bobby", "bob"))
        assert {row.name: row.account for row in database.characters()} == {
            "Anna": "ann",
            "Bobby": "bob",
        }


def test_a_cert_stays_dead_when_its_ban_is_lifted(server, shell):
    with player(server, "Banned") as game:
        shell(server.data, "ban add --account banned")
        assert "banned" in game.farewell()
    [(ban,)] = query(server.data, "SELECT id FROM bans")
    shell(server.data, f"ban lift {ban}")
    wait_until(lambda: ask_login(server, 2001, "banned/secret") == 529)
    assert not is_good(server, game.account)


def test_a_character_that_is_deleted_or_created_while_its_player_reads_the_notice():
    with login_ports("login.notice=Hello", gate=True) as server:
        account = Account(server, "ann")
        account.create("Anna")
        with account.play("Anna") as game, account.select() as select:
            assert game.read().ident == 658
            assert select.ask(102, "Anna").ident == 523
            assert game.refusal() == "This character has been deleted."
        with Game(server.addresses["gate"], "Anna") as guest:
            assert guest.read().ident == 658
            assert account.create("Anna") == CREATED
            assert "needs a cert" in guest.refusal()


def test_only_the_operator_creates_a_gm_and_a_guest_is_never_one(server, shell):
    staff = Account(server, "staff")
    assert [staff.create(name) for name in ("Boss", "BOSS", "B〇ss", "Bòss")] == [TAKEN] * 4
    with Game(server.addresses["gate"], "Boss").enter() as guest:
        assert "never a GM" in command(guest, "@Move 5 5")
        assert shell(server.data, "account character staff Boss --sex 1").code == 0
        assert "needs a cert" in guest.farewell()
    with staff.play("Boss").enter() as boss:
        assert boss.sex == 1
        for line in ("@Move 5 5", " @Move 5 5", "\u3000＠Move 5 5"):
            assert "Boss is at" in command(boss, line)
        shell(server.data, "account delete staff")
        assert "deleted" in boss.farewell()
    assert Account(server, "staff").create("Boss") == TAKEN


def test_a_stored_look_alike_of_a_listed_name_is_no_gm(server, shell):
    account = Account(server, "mimic")
    shell(server.data, "account character mimic Chíef")
    with account.play("Chíef").enter() as game:
        assert "no command" in command(game, "@Move 5 5")


def test_the_operator_sees_who_owns_each_listed_name(tmp_path, shell):
    (tmp_path / "Envir").mkdir()
    (tmp_path / "Envir/MapInfo.txt").touch()
    (tmp_path / "Envir/AdminList.txt").write_text("* Boss *\n* Chief *\n* Nobody *\n")
    for line in ("add ann", "character ann Boss", "character ann Chíef"):
        assert shell(tmp_path, f"account {line}", "secret").code == 0
    listing = shell(tmp_path, f"account gms --world {tmp_path}").out
    assert [line.partition(": ")[2] for line in listing.splitlines()] == [
        "'Boss' belongs to account 'ann'.",
        "'Chief' is no GM: account 'ann' has the look-alike 'Chíef'.",
        "no account owns 'Nobody'. `m2sim account character` creates it.",
    ]
    for name, cause in [("Ｂoss", "has Boss already"), ("Third", "no room"), ("a-b", "cannot be")]:
        assert cause in shell(tmp_path, f"account character ann {name}").err


def test_a_whisper_for_a_stored_guest_who_is_away_reaches_nobody(server):
    Game(server.addresses["gate"], "Bob Lee").enter().log_out()
    with player(server, "Bob") as bob, player(server, "Teller") as teller:
        assert "may be for Bob Lee" in command(teller, "/Bob Lee secret")
        teller.send(3030, '/"Bob" Lee says hello')
        assert bob.until(103).text == "Teller=> Lee says hello"


def test_a_login_is_served_when_its_address_cannot_be_stored(tmp_path, shell):
    shell(tmp_path, "account add ann", "secret")
    fail = "SELECT RAISE(ABORT, 'database or disk is full')"
    query(tmp_path, f"CREATE TRIGGER full BEFORE INSERT ON logins BEGIN {fail}; END")
    with login_ports(f"storage.folder={tmp_path}") as rig:
        assert try_password(rig, "ann/secret") == (529, 0)
