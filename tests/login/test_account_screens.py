"""New account, change password, update account and delete character."""

import pytest

from tests.login.rig import login_ports
from tests.login.stock import Account, Line, account_record, try_password

ACCEPTED = (529, 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("screens")


@pytest.fixture(scope="module")
def ports(folder):
    with login_ports(f"storage.folder={folder}") as rig:
        yield rig


def ask(rig, *message):
    with Line(rig.addresses["login"]) as login:
        return login.ask(*message).code


def test_a_new_account_can_log_in_and_nothing_personal_is_kept(ports, folder):
    assert ask(ports, 2002, account_record("新人", "first")) == (504, 0)
    assert ask(ports, 2002, account_record("新人", "second")) == (505, 0)
    assert [try_password(ports, f"新人/{it}") for it in ("second", "first")] == [
        (503, -1),
        ACCEPTED,
    ]
    stored = (folder / "m2sim.sqlite3").read_bytes()
    assert "新人".encode() in stored
    assert not any(field in stored for field in (b"Real Name", b"650101", b"first"))


@pytest.mark.parametrize(
    "body",
    [
        account_record("", "secret"),
        account_record("a b", "secret"),
        account_record(b"\xff\xff", "secret"),
        account_record("ann", ""),
        account_record("ann", "sec/ret"),
        b"",
        b"\x03ann",
    ],
)
def test_a_bad_record_gets_the_failure_code(ports, body):
    assert ask(ports, 2002, body) == (505, -1)


@pytest.mark.parametrize(
    ("setting", "new_account", "logins"),
    [
        ("login.register_at_first_login=false", (504, 0), [ACCEPTED, (503, 0)]),
        ("login.registration=false", (505, -1), [(503, 0), (503, 0)]),
        ("login.max_accounts=1", (504, 0), [ACCEPTED, (503, 0)]),
        ("login.registrations_per_minute=1", (504, 0), [ACCEPTED, (503, -2)]),
    ],
)
def test_both_ways_to_register_follow_the_settings(setting, new_account, logins):
    with login_ports(setting) as rig:
        assert ask(rig, 2002, account_record("ann", "secret")) == new_account
        assert [try_password(rig, f"{name}/secret") for name in ("ann", "typo")] == logins
        refused = {"max_accounts": -1, "registration": -1, "registrations_per_minute": -2}
        code = refused.get(setting.removeprefix("login.").partition("=")[0])
        assert ask(rig, 2002, account_record("bob", "secret")) == (
            (505, code) if code else (504, 0)
        )


def test_a_password_changes_only_with_the_old_one_and_before_login(ports):
    Account(ports, "changer")
    for text, code in [
        ("nobody\tsecret\tnewer", (507, 0)),
        ("changer\tsecret\tab", (507, 0)),
        ("changer\tsecret", (507, 0)),
        ("changer\twrong\tnewer", (507, -1)),
        ("CHANGER\tsecret\tnewer", (506, 0)),
    ]:
        assert ask(ports, 2003, text) == code
    assert try_password(ports, "changer/secret") == (503, -1)
    with Line(ports.addresses["login"]) as login:
        assert login.ask(2001, "changer/newer").code == ACCEPTED
        assert login.ask(2003, "changer\tnewer\tnewest").code == (507, 0)


def test_guesses_on_the_password_screen_meet_the_same_lock(ports):
    Account(ports, "guessed")
    codes = [ask(ports, 2003, f"guessed\tguess{number}\tmine") for number in range(6)]
    assert codes == [(507, -1)] * 5 + [(507, -2)]
    assert try_password(ports, "guessed/guess") == (503, -2)


def test_only_the_account_that_has_logged_in_can_be_updated(ports):
    Account(ports, "other")
    with Line(ports.addresses["login"]) as login:
        assert login.ask(2004, account_record("other", "stolen")).code == (533, -1)
        assert login.ask(2001, "updater/secret").code == ACCEPTED
        assert login.ask(2004, account_record("other", "stolen")).code == (533, -1)
        for password in ("secret", "newer", "newest"):
            assert login.ask(2004, account_record("updater", password)).code == (532, 0)
        assert login.ask(104, "m2sim").ident == 530
    assert try_password(ports, "updater/newest") == try_password(ports, "other/secret") == ACCEPTED


def test_deleting_a_character_frees_its_seat_and_its_name_for_good(tmp_path):
    with login_ports(f"storage.folder={tmp_path}") as rig:
        ann, bob = Account(rig, "ann"), Account(rig, "bob")
        with ann.select() as select:
            assert select.ask(101, "ann/Anna/0/0/0/").code == (521, 0)  # with a trailing slash
            ann.create("Alba")
            bob.create("Bobby")
            codes = [select.ask(102, name).code for name in ("Bobby", "Nobody", "ANNA", "Anna")]
        assert codes == [(524, 0), (524, 0), (523, 0), (524, 0)]
        assert (ann.create("Third"), bob.create("Anna")) == ((521, 0), (521, 0))
    with login_ports(f"storage.folder={tmp_path}") as rig:
        assert Account(rig, "ann").characters() == "Alba/0/0/1/0/Third/0/0/1/0/"


def test_deleting_needs_a_cert_that_is_still_good(ports):
    account = Account(ports, "lapsed")
    account.create("Lapsed")
    with Line(ports.addresses["select"]) as stranger:
        assert stranger.ask(102, "Lapsed").code == (524, 0)
    with account.select() as select:
        for _ in range(4):
            Account(ports, "lapsed")  # which ends the oldest cert
        assert select.ask(102, "Lapsed").ident == 528


def test_a_character_that_is_playing_is_not_deleted(server):
    account = Account(server, "busy")
    account.create("Busy")
    with account.play("Busy").enter() as game, account.select() as select:
        assert select.ask(102, "Busy").code == (524, 0)
        game.log_out()
        assert select.ask(102, "Busy").code == (523, 0)


def test_the_login_ports_speak_the_set_language():
    with login_ports("protocol.language=zh") as rig, Line(rig.addresses["login"]) as login:
        login.send(None, "**ann/Ann/2/120040918/9")
        assert login.refusal() == "这是登录端口，不是游戏网关。"
