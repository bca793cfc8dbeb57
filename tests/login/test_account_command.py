import json
import re
import shutil

import pytest

from tests.login.rig import login_ports, wait_until
from tests.login.stock import Account, Line, try_password
from tests.login.test_game_gate import NOTICE, past_notice
from tests.login.test_restarts import VERSION_1, query


@pytest.fixture
def account(shell, tmp_path):
    return lambda *words, stdin="": shell(tmp_path, " ".join(["account", *words]), stdin)


def test_a_running_server_without_registration_sees_added_accounts_at_once(account, tmp_path):
    with login_ports(f"storage.folder={tmp_path}", "login.registration=false") as rig:
        assert try_password(rig, "ann/secret") == (503, 0)
        assert account("add", "Ann", stdin="secret\r\n").out == "Added Ann.\n"
        Account(rig, "ann").create("Anna")
        assert account("list").out == "Ann: Anna (not yet played)\n"
        assert account("password", "ann", stdin="newer").code == 0
        assert try_password(rig, "ann/secret") == (503, -1)
        assert try_password(rig, "ann/newer") == (529, 0)


@pytest.mark.slow
def test_deleting_an_account_ends_its_session_its_certs_and_its_characters(cli, serve, tmp_path):
    strict = serve("--data", tmp_path, "--set=login.required=true", f"--set={NOTICE}")
    doomed = Account(strict, "doomed")
    doomed.create("Doomed")
    with past_notice(doomed.play("Doomed")) as game, Line(strict.addresses["login"]) as halfway:
        assert halfway.ask(2001, "doomed/secret").ident == 529
        game.walk(2)
        outcome = cli("account", "delete", "DOOMED", "--data", tmp_path)
        assert outcome.out == "Deleted doomed, with Doomed.\n"
        assert game.farewell() == "This account has been deleted."
        assert halfway.ask(104, "m2sim").ident == 526
    wait_until(lambda: re.search("operator shell.*: delete account doomed", strict.log))
    assert Account(strict, "doomed", "another").characters() == ""
    with Line(strict.addresses["select"]) as select:
        assert select.ask(100, f"doomed/{doomed.cert}").ident == 527
    assert query(tmp_path, "SELECT * FROM characters WHERE key = 'doomed'") == []


def test_the_list_shows_where_characters_are(account, tmp_path):
    shutil.copy(VERSION_1, tmp_path / "m2sim.sqlite3")
    assert account("list").out.splitlines()[1] == "玩家: Taoist at town 67,57"
    assert json.loads(account("list", "--json").out)["accounts"][1] == {
        "name": "玩家",
        "characters": [{"name": "Taoist", "map": "town", "cell": [67, 57]}],
    }


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["add", "ANN"], "other", "exists"),
        (["add", "a/b"], "secret", "cannot be an account"),
        (["add", "bob"], "", "a password is 1 to 10 bytes"),
        (["add", "bob"], "elevenbytes", "a password is 1 to 10 bytes"),
        (["password", "bob"], "secret", "no account bob"),
        (["add", "Ａnn"], "other", "exists"),
        (["delete", "bob"], "", "no account bob"),
    ],
)
def test_a_mistake_gets_one_message(account, arguments, stdin, message):
    account("add", "ann", stdin="secret")
    outcome = account(*arguments, stdin=stdin)
    assert outcome.code == 2
    assert message in outcome.err


def test_listing_makes_no_database(account, cli, tmp_path):
    assert "there is no" in account("list").err
    assert not list(tmp_path.iterdir())
    assert "--data" in cli("account", "list").err
